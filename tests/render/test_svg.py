"""The SVG figures: their geometry, and their text as a real browser lays it out."""

import random
import re
import unittest
from itertools import combinations
from xml.etree import ElementTree

from judge_lib.render.figure import (
    Bar,
    Forest,
    LineChart,
    Point,
    Scatter,
    Series,
    Subplot,
    Threshold,
)
from judge_lib.render.files import report_files
from judge_lib.render.svg import as_svg
from tests.render.browser import BrowserCase

SVG = "{http://www.w3.org/2000/svg}"
NAMES = ["gpt-oss-120b", "Qwen/Qwen3-235B-A22B-Thinking@high", "pair", "证明", "WWW MMM " * 5, "x"]
STEPS = LineChart(
    "steps",
    "By step",
    "",
    "Training step",
    [
        Subplot(
            "Reward", [Series("reward", [1, 2, 3], [20, 40, 30], [(10, 30), (30, 50), (20, 40)])]
        ),
        Subplot("Length", [Series("length", [1, 3], [2000, 14000])]),
    ],
)


def parsed(figure):
    return ElementTree.fromstring(as_svg(figure))


def paths(svg, name):
    """The points of each path of that class."""
    found = svg.findall(f"{SVG}path[@class='{name}']")
    pairs = (re.findall(r"[ML]([\d.]+) ([\d.]+)", path.get("d")) for path in found)
    return [[(float(x), float(y)) for x, y in points] for points in pairs]


def texts(svg):
    return [text.text for text in svg.iter(f"{SVG}text")]


def tick(svg, label):
    """The position of the first tick with that label. Its text's baseline is a little lower."""
    text = next(text for text in svg.iter(f"{SVG}text") if text.text == label)
    return float(text.get("x")), float(text.get("y")) - 4.5


def random_figures(rng):
    count = rng.choice([1, 3, 9, 26])
    spread = rng.choice([0, 0.2, 10])
    names = [f"{rng.choice(NAMES)}{n}" for n in range(count)]
    values = [rng.gauss(70, spread) for _ in names]
    bars, points = [], []
    for name, value in zip(names, values, strict=True):
        bars.append(Bar(name, value, value - 5, value + 9, f"{value:.1f}", second_value=value + 1))
        cost = 2 ** rng.gauss(0, spread / 3)
        points.append(Point(name, cost, value, (value - 5, value + 9), rng.choice("AB")))
    steps = range(0, count * 5000, 5000)
    series = [Series(name, steps, values) for name in names[:3]]
    margin = Threshold("Non-inferiority margin", 100 if count > 3 else 40)
    return [
        Forest(
            "f", "", "", "Agreement with human grades (%)", bars, 70, (names[0], "Judge"), margin
        ),
        Scatter("s", "", "", "Cost (US$, log scale)", "Agreement (%)", points, log_x=True),
        LineChart("l", "", "", "Training step", [Subplot("Reward", series)] * 2),
    ]


class Geometry(unittest.TestCase):
    def assertAt(self, position, expected):
        for found, wanted in zip(position, expected, strict=True):
            self.assertAlmostEqual(found, wanted, delta=0.11)

    def test_a_forest_plot_draws_each_value_over_its_tick(self):
        bar = Bar("judge", 20, 10, 50, "note", second_value=30)
        svg = parsed(Forest("f", "Title", "Caption", "x", [bar], reference=70))
        [(low, high)] = paths(svg, "interval")
        [[estimate], [second]] = paths(svg, "marker")
        [[reference, _]] = paths(svg, "guide")
        found = [x for x, _ in (low, estimate, second, high, reference)]
        self.assertAt(found, [tick(svg, label)[0] for label in ("10", "20", "30", "50", "70")])

    def test_a_threshold_extends_the_axis_and_is_labelled(self):
        bars = [Bar("judge", 20, 10, 50, "note")]
        svg = parsed(Forest("f", "", "", "x", bars, threshold=Threshold("Margin", -10)))
        [[(x, _), _]] = paths(svg, "threshold")
        self.assertAt([x, tick(svg, "Margin")[0]], [tick(svg, "-10")[0]] * 2)

    def test_a_scatter_plot_draws_points_and_intervals_at_their_ticks(self):
        points = [Point("a", 0.1, 60), Point("b", 10, 80, (70, 90))]
        svg = parsed(Scatter("s", "Title", "Caption", "x", "y", points, log_x=True))
        [[a], [b]] = paths(svg, "marker")
        [(low, high)] = paths(svg, "interval")
        self.assertAt(a, (tick(svg, "0.1")[0], tick(svg, "60")[1]))
        self.assertAt(b, (tick(svg, "10")[0], tick(svg, "80")[1]))
        self.assertAt((low[1], high[1]), (tick(svg, "70")[1], tick(svg, "90")[1]))

    def test_subplots_share_whole_number_steps_and_have_their_own_y_axes(self):
        svg = parsed(STEPS)
        reward, length = paths(svg, "curve")
        [band] = paths(svg, "band")
        self.assertEqual(texts(svg)[-4:], ["1", "2", "3", "Training step"])
        self.assertAt(reward[1], (tick(svg, "2")[0], tick(svg, "40")[1]))
        self.assertAt(length[1], (tick(svg, "3")[0], tick(svg, "14,000")[1]))
        self.assertAt((band[1][1], band[-2][1]), (tick(svg, "30")[1], tick(svg, "50")[1]))

    def test_the_axis_of_a_constant_rate_stays_between_0_and_100(self):
        for rate, expected in ((0, ["0", "1"]), (100, ["99", "100"])):
            svg = parsed(Forest("f", "", "", "x", [Bar("a", rate, rate, rate, "n")]))
            self.assertEqual(texts(svg)[2:-1], expected)

    def test_points_are_named_in_the_plot_or_else_in_a_key(self):
        few = [Point(f"judge-{n}", n, n % 3) for n in range(9)]
        self.assertNotIn("A", texts(parsed(Scatter("s", "", "", "x", "y", few))))
        crowd = [Point(f"a-judge-with-a-long-name-{n}", 1, 1) for n in range(26)]
        found = texts(parsed(Scatter("s", "", "", "x", "y", crowd)))
        self.assertEqual(found[found.index("Z") + 1], crowd[-1].label)
        self.assertEqual(found.count("Z"), 2)

    def test_untrusted_names_stay_text(self):
        name = "<g>&\x00\ud800"
        points = [Point(name, 1, 1, group=name), Point("b", 2, 2)]
        svg = ElementTree.fromstring(as_svg(Scatter("s", name, name, name, name, points)).encode())
        self.assertEqual(texts(svg).count(r"<g>&\x00\ud800"), 4)
        self.assertEqual(svg.findall(f".//{SVG}g"), [])

    def test_every_figure_gets_an_svg_file(self):
        forest = Forest("ranking", "", "", "x", [Bar("a", 2, 1, 3, "")])
        expected = ["figures/ranking.svg", "figures_ascii/ranking.txt", "figures/steps.svg"]
        self.assertEqual(list(report_files([], [forest, STEPS])), expected)


class InBrowser(BrowserCase):
    def test_no_text_overlaps_another_or_a_marker_or_leaves_the_image(self):
        path = self.path.with_suffix(".svg")
        for seed in range(12):
            rng = random.Random(seed)
            for figure in random_figures(rng):
                path.write_text(as_svg(figure, rng.choice([350, 600])), encoding="utf-8")
                self.browser.open(path)
                box = "e.getBoundingClientRect().toJSON()"
                [image] = self.browser.each("svg", box)
                labels = self.browser.each("text", box)
                markers = self.browser.each(".marker", box)
                for label in labels:
                    self.assertGreaterEqual(min(label["left"], label["top"]), 0, seed)
                    self.assertLessEqual(label["right"], image["right"], seed)
                    self.assertLessEqual(label["bottom"], image["bottom"], seed)
                pairs = [*combinations(labels, 2), *((a, b) for a in labels for b in markers)]
                for a, b in pairs:
                    across = min(a["right"], b["right"]) - max(a["left"], b["left"])
                    down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
                    self.assertLess(min(across, down), 1.5, (seed, figure.name, a, b))
