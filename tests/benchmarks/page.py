"""The CPU time that the pages take in Chromium: to open, and for what a reader does next.

python -m tests.benchmarks.page PAGE.html..., with JUDGE_LIB_BROWSER and JUDGE_LIB_KATEX set.
"""

import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

from tests.render.browser import Browser

ROUNDS = 7
SEARCH = """const box = document.querySelector('[name=search]');
box.value = '%s';
box.dispatchEvent(new Event('input', {bubbles: true}))"""
ON_A_REPORT = {
    "open a case": "document.querySelectorAll('.case > summary')[round].click()",
    "search": SEARCH % "induction",
    "search again": SEARCH % "prime",
}
ON_A_GRADERS_PAGE = {"grade an item": "dispatchEvent(new KeyboardEvent('keydown', {key: '0'}))"}


def busy(browser):
    """The milliseconds of CPU that the page's main thread has used, which load does not inflate."""
    browser.settle()
    metrics = browser.send("Performance.getMetrics")["metrics"]
    return 1000 * next(each["value"] for each in metrics if each["name"] == "TaskDuration")


def measure(browser, path):
    times = defaultdict(list)
    for number in range(ROUNDS):
        browser.open(path)
        times["open the page"].append(busy(browser))
        is_graders = browser.each("#booklet", "1")
        for name, action in (ON_A_GRADERS_PAGE if is_graders else ON_A_REPORT).items():
            before = busy(browser)
            browser.value(f"{{const round = {number}; {action}}}")
            times[name].append(busy(browser) - before)
    browser.value("localStorage.clear()")
    print(f"{path}: {Path(path).stat().st_size / 1e6:.1f} MB")
    for name, own in times.items():
        print(f"  {name}: median {median(own):,.0f} ms, slowest {max(own):,.0f} ms")


def main(paths):
    browser = Browser()
    browser.send("Performance.enable", timeDomain="threadTicks")
    try:
        for path in paths:
            measure(browser, path)
    finally:
        browser.close()


if __name__ == "__main__":
    main(sys.argv[1:])
