"""Make the manual's pictures in docs/images/ from the product: `python -m tests.pictures`.

It needs JUDGE_LIB_BROWSER and JUDGE_LIB_KATEX. The chart and the report page show the paper's
recorded scores. The annotator's page shows a proof from the starter set, and no judge's output.
"""

import shutil
from pathlib import Path

from tests import manual_service
from tests.render.browser import Browser
from tests.support import ROOT, Case, run

IMAGES = ROOT / "docs" / "images"
WIDTH = 920


def run_or_exit(*words):
    ran = run(*words)
    if ran.status:
        raise SystemExit(ran.err)


def save_screenshot(browser, name, height):
    browser.resize(WIDTH, height)
    browser.settle()
    (IMAGES / name).write_bytes(browser.screenshot())


def make_report_pictures(browser):
    run_or_exit("report", "--out", "out", "--html", "report.html")
    shutil.copyfile("out/figures/cost.svg", IMAGES / "agreement-vs-cost.svg")
    browser.open("report.html", width=WIDTH)
    # The picture ends under the first few folded sections.
    bottoms = browser.each(".fold", "Math.ceil(e.getBoundingClientRect().bottom)")
    save_screenshot(browser, "report-page.png", bottoms[2])


def make_annotation_picture(browser):
    run_or_exit("call", "--input", "starter", "--model", "gpt-oss-120b", "--out", "run")
    run_or_exit("spotcheck", "run", "--n", 8, "--out", "check")
    browser.open(Path("check/proofs.html"), width=WIDTH)
    browser.press(*"demo", "Enter")
    browser.click("#help > summary")
    save_screenshot(browser, "annotation-page.png", 590)


def main():
    IMAGES.mkdir(exist_ok=True)
    sandbox = Case()
    sandbox.setUp()
    try:
        manual_service.install(sandbox)
        browser = Browser()
        sandbox.addCleanup(browser.close)
        browser.send("Emulation.setScrollbarsHidden", hidden=True)
        make_report_pictures(browser)
        make_annotation_picture(browser)
    finally:
        sandbox.doCleanups()
    for path in sorted(IMAGES.iterdir()):
        print(f"{path.relative_to(ROOT)}: {path.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main()
