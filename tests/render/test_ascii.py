import random
import re
import unittest

from judge_lib.render.ascii import as_ascii
from judge_lib.render.figure import Axis, Bar, Contour, Forest, Point, Scatter


def scatter(points, **options):
    return Scatter("s", "Title", "Caption", "x", "y", points, **options)


def plot_of(figure):
    return re.findall(r"^ +[\d.]* ?[+|](?: (.*))?$", as_ascii(figure), re.M)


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
        axis = Axis.logarithmic([0.3, 32])
        self.assertEqual(axis.labels, ["0.1", "1", "10", "100"])
        self.assertAlmostEqual(axis.fraction(10), 2 / 3)
