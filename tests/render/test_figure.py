import itertools
import math
import random
import re
import unittest
from xml.etree import ElementTree

from judge_lib.render.figure import Axis, Bar, Contour, Forest, Point, Scatter, as_ascii, as_svg


def scatter(points, **options):
    return Scatter("s", "Title", "Caption", "x", "y", points, **options)


def plot_of(figure):
    return re.findall(r"^ +[\d.]* ?[+|](?: (.*))?$", as_ascii(figure), re.M)


def place_of(line):
    """The middle of a line of text, whose baseline is four pixels lower."""
    return float(line.get("x")), float(line.get("y")) - 4


class Ascii(unittest.TestCase):
    def test_a_bar_stands_over_its_values_and_equal_runs_are_stacked(self):
        bar = Bar("judge", 0.3, 0.1, 0.5, "note", runs=[("o", 0.2), ("1", 0.2)])
        lines = as_ascii(Forest("f", "Title", "Caption", "x", [bar], 0.4)).splitlines()
        drawn, first, second, guide, axis, numbers = lines[2:8]
        ticks = [n for n, mark in enumerate(axis) if mark == "+"]
        self.assertEqual(numbers.split(), ["0.1", "0.2", "0.3", "0.4", "0.5"])
        marks = [drawn.index("["), first.index("o"), drawn.index("*"), guide.index(":")]
        self.assertEqual([*marks, drawn.index("]")], ticks)
        self.assertEqual(second.index("1"), ticks[1])

    def test_no_point_is_hidden_and_nothing_is_wider_than_a_terminal(self):
        rng = random.Random(0)
        for count in range(1, 27):
            points = [Point("é" * n, rng.randint(0, 3), rng.randint(0, 3)) for n in range(count)]
            text = as_ascii(scatter(points))
            self.assertTrue(text.isascii())
            self.assertLessEqual(max(map(len, text.splitlines())), 100)
            marks = re.findall("[A-Z]", "".join(plot_of(scatter(points))))
            self.assertEqual(sorted(marks), [chr(65 + n) for n in range(count)])

    def test_points_side_by_side_are_named_together(self):
        plot = plot_of(scatter([Point("one", 0, 0), Point("two", 0, 0), Point("far", 1, 1)]))
        self.assertEqual([plot[0].strip(), plot[-1]], ["C far", "AB one, two"])

    def test_a_contour_has_one_dot_a_row_on_its_curve(self):
        ends = [Point("", 0, 0), Point("", 1, 1)]
        plot = plot_of(scatter(ends, contours=[Contour("c", lambda x: 0.4 + x / 5)]))
        dots = [[n for n, mark in enumerate(row) if mark == "."] for row in plot]
        self.assertEqual([row for row in dots if row], [[80], [64], [48], [32], [16], [0]])

    def test_a_logarithmic_axis_has_even_decades(self):
        axis = Axis.decades([0.3, 32])
        self.assertEqual(axis.labels, ["0.1", "1", "10", "100"])
        self.assertAlmostEqual(axis.share(10), 2 / 3)


class Svg(unittest.TestCase):
    def test_a_bar_spans_its_interval(self):
        figure = Forest("f", "Title", "Caption", "x", [Bar("judge", 0.2, 0.1, 0.5, "note")], 0.4)
        svg = ElementTree.fromstring(as_svg(figure, 466))
        self.assertEqual(svg.find("path[@class='bar']").get("d"), "M44.0 55.0L444.0 55.0")
        self.assertEqual(svg.find("circle").get("cx"), "144.0")
        self.assertEqual(svg.find("path[@class='guide']").get("d"), "M344.0 40.0L344.0 79.0")

    def test_points_stand_at_their_values_and_labels_stay_text(self):
        points = [Point("<a>", 0, 0), Point("b", 1, 1), Point("c", 0.5, 0.25), Point("d", 1, 1)]
        svg = ElementTree.fromstring(as_svg(scatter(points), 466))
        spots = [(float(dot.get("cx")), float(dot.get("cy"))) for dot in svg.iter("circle")]
        self.assertEqual(spots, [(44, 420), (444, 40), (244, 325), (444, 40)])
        labels = [[line.text for line in text] for text in svg.iter("text")]
        self.assertEqual(labels[-8:], [["A"], ["<a>"], ["B"], ["b"], ["C"], ["c"], ["D"], ["d"]])

    def test_no_letter_or_line_of_the_key_overprints_anything(self):
        for seed in range(30):
            rng = random.Random(seed)
            count, width = rng.randint(1, 26), rng.choice([350, 720])
            spread = rng.choice([0, 0.01, 1])
            crowd = [
                Point("name " * rng.randint(1, 30), rng.gauss(5, spread), rng.gauss(5, spread))
                for _ in range(count - 1)
            ]
            svg = ElementTree.fromstring(as_svg(scatter([*crowd, Point("far", 0, 0)]), width))
            dots = [(float(dot.get("cx")), float(dot.get("cy"))) for dot in svg.iter("circle")]
            texts = list(svg.iter("text"))
            letters = [place_of(text[0]) for text in texts[-3 * count : -2 * count]]
            for (x, y), (other_x, other_y) in itertools.combinations(letters, 2):
                self.assertGreaterEqual(max(abs(x - other_x), abs(y - other_y)), 14)
            for letter, dot in itertools.product(letters, dots):
                self.assertGreater(math.dist(letter, dot), 10)
            lines = [line for text in texts[-2 * count + 1 :: 2] for line in text]
            heights = [place_of(line)[1] for line in lines] + [float(svg.get("viewBox").split()[3])]
            self.assertGreaterEqual(min(b - a for a, b in itertools.pairwise(heights)), 14)
            self.assertLessEqual(max(44 + 7 * len(line.text) for line in lines), width)
