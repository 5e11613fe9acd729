"""The bars of forest plots, in percent."""

from judge_lib.render.figure import Bar
from judge_lib.render.table import Row, format_value


def percent_bar(label: str, value: float, interval: tuple[float, float], style: str = ".1%") -> Bar:
    """Return a forest plot's row, in percent, for a fraction and its interval."""
    low, high = interval
    return Bar(label, 100 * value, 100 * low, 100 * high, format_value(value, style))


def row_bar(label: str, row: Row, key: str, ci_key: str = "") -> Bar:
    """Return the bar of a rate in a table row. The keys are those of `columns.with_interval`."""
    ci_key = ci_key or key
    return percent_bar(label, row[key], (row[f"{ci_key}_low"], row[f"{ci_key}_high"]))
