"""Layout of text in SVG figures: its estimated size, and labels placed clear of one another.

Lengths are in pixels, and y grows downwards.
"""

import math
import textwrap
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from judge_lib.text import printable

FONT_SIZE = 13
LINE_HEIGHT = 15
ADJACENT = 8  # A label this close to its point needs no leader line.
_MARKER_RADIUS = 5
_DISTANCES = (ADJACENT, 18, 28, 40, 55, 75, 100)
# In degrees, by preference: beside the point, above or below it, and then at a slant.
_DIRECTIONS = (0, 180, 270, 90, 315, 45, 225, 135, 338, 22, 202, 158, 292, 68, 248, 112)

Position = tuple[float, float]


class Box(NamedTuple):
    """A rectangle."""

    left: float
    top: float
    right: float
    bottom: float

    def overlaps(self, other: "Box") -> bool:
        """Return whether the two share any area."""
        horizontally = self.left < other.right and other.left < self.right
        return horizontally and self.top < other.bottom and other.top < self.bottom

    def contains(self, other: "Box") -> bool:
        """Return whether the other box lies wholly inside this one."""
        horizontally = self.left <= other.left and other.right <= self.right
        return horizontally and self.top <= other.top and other.bottom <= self.bottom

    def nearest_to(self, position: Position) -> Position:
        """Return the position in the box that is nearest to the given one."""
        x, y = position
        return min(max(x, self.left), self.right), min(max(y, self.top), self.bottom)


def text_width(text: str) -> float:
    """Return an estimate of a line's width in Helvetica or Arial, which errs on the wide side."""
    return FONT_SIZE * math.fsum(map(_character_width, text))


def _character_width(character: str) -> float:
    if character in " !'(),-./:;I[]fijlrt|":
        return 0.34
    if character in "%@MWmw" or not character.isascii():
        return 1.02
    return 0.78 if character.isupper() else 0.58


def wrapped(text: str, width: float) -> list[str]:
    """Return the text in lines that are no wider than `width`."""
    text = printable(text)
    for characters in range(min(len(text), int(width)), 0, -1):
        lines = textwrap.wrap(text, characters)
        if all(text_width(line) <= width for line in lines):
            return lines or [""]
    return [text]


def label_boxes(
    labels: Sequence[Sequence[str]], points: Sequence[Position], frame: Box, avoid: Sequence[Box]
) -> list[Box] | None:
    """Return a box in `frame` for each point's label, or None if some label finds no room.

    The placement is greedy, with the most crowded points first. No label covers a point or another
    label. Among the free boxes the nearest wins, with a penalty for covering the `avoid` boxes.
    """

    def crowding(index: int) -> float:
        return math.fsum(1 / (1 + math.dist(points[index], other)) for other in points)

    markers = [_box_around(point, _MARKER_RADIUS) for point in points]
    leaders: list[Box] = []
    placed: dict[int, Box] = {}
    for index in sorted(range(len(points)), key=crowding, reverse=True):
        point = points[index]
        taken = [*markers, *placed.values()]
        free = [
            box
            for box in _candidate_boxes(labels[index], point)
            if frame.contains(box) and not any(map(box.overlaps, taken))
        ]
        if not free:
            return None
        costs = [_cost(box, point, points, [*leaders, *avoid], taken) for box in free]
        placed[index] = free[costs.index(min(costs))]
        leaders += _leader_boxes(point, placed[index])
    return [placed[index] for index in range(len(points))]


def grid_boxes(points: Sequence[Position], frame: Box) -> list[Box]:
    """Return the nearest free cell of a grid for each point. A cell has room for one letter."""
    markers = [_box_around(point, _MARKER_RADIUS) for point in points]
    lefts = range(math.ceil(frame.left), int(frame.right) - LINE_HEIGHT, LINE_HEIGHT)
    tops = range(math.ceil(frame.top), int(frame.bottom) - LINE_HEIGHT, LINE_HEIGHT)
    cells = [Box(x, y, x + LINE_HEIGHT, y + LINE_HEIGHT) for x, y in product(lefts, tops)]
    free = [cell for cell in cells if not any(map(cell.overlaps, markers))]
    boxes = []
    for point in points:
        distances = [math.dist(point, cell.nearest_to(point)) for cell in free]
        boxes.append(free.pop(distances.index(min(distances))))
    return boxes


def _box_around(position: Position, radius: float) -> Box:
    x, y = position
    return Box(x - radius, y - radius, x + radius, y + radius)


def _candidate_boxes(lines: Sequence[str], point: Position) -> Iterator[Box]:
    width = max(map(text_width, lines))
    height = LINE_HEIGHT * len(lines)
    for distance in _DISTANCES:
        for angle in map(math.radians, _DIRECTIONS):
            dx, dy = round(math.cos(angle), 6), round(math.sin(angle), 6)
            # The box's near edge, or its near corner, lies at that distance from the point.
            left = point[0] + distance * dx + (_sign(dx) - 1) * width / 2
            top = point[1] + distance * dy + (_sign(dy) - 1) * height / 2
            yield Box(left, top, left + width, top + height)


def _sign(number: float) -> int:
    return (number > 0) - (number < 0)


def _leader_boxes(point: Position, label: Box) -> list[Box]:
    """Return small boxes along the line from a point's marker to its label."""
    x, y = point
    end_x, end_y = label.nearest_to(point)
    length = math.hypot(end_x - x, end_y - y)
    fractions = [distance / length for distance in range(ADJACENT + 1, int(length), 4)]
    return [_box_around((x + f * (end_x - x), y + f * (end_y - y)), 1) for f in fractions]


def _cost(
    box: Box,
    point: Position,
    points: Sequence[Position],
    avoid: Sequence[Box],
    taken: Sequence[Box],
) -> int:
    """Return the label's distance from its point, plus a penalty for each way it could mislead."""
    distance = math.dist(point, box.nearest_to(point))
    nearest = min(math.dist(other, box.nearest_to(other)) for other in points)
    is_ambiguous = nearest < min(distance, 2 * ADJACENT)
    covered = sum(map(box.overlaps, avoid))
    crossed = sum(any(map(part.overlaps, taken)) for part in _leader_boxes(point, box))
    return round(distance) + 20 * is_ambiguous + 4 * covered + 30 * crossed
