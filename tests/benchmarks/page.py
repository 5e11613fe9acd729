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
    "unfold the list": "document.querySelector('#cases summary').click()",
    "open a case": "document.querySelectorAll('.case > summary')[round].click()",
    "search": SEARCH % "induction",
    "search again": SEARCH % "prime",
}
ON_AN_ANNOTATORS_PAGE = {
    "grade an item": "chooseAnnotator('a'), scoreBox.value = '0', confirmScore()",
}


def cpu_time(browser):
    """The milliseconds of CPU that the page's main thread has used, which load does not inflate."""
    browser.settle()
    metrics = browser.send("Performance.getMetrics")["metrics"]
    return 1000 * next(each["value"] for each in metrics if each["name"] == "TaskDuration")


def measure(browser, path):
    times = defaultdict(list)
    for number in range(ROUNDS):
        browser.open(path)
        times["open the page"].append(cpu_time(browser))
        is_annotators = browser.value("typeof confirmScore == 'function'")
        for name, action in (ON_AN_ANNOTATORS_PAGE if is_annotators else ON_A_REPORT).items():
            before = cpu_time(browser)
            browser.value(f"{{const round = {number}; {action}}}")
            times[name].append(cpu_time(browser) - before)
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
