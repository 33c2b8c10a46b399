"""Make the pictures in Resources/Screenshots from the phantom: python Testing/screenshots.py"""

import sys
from pathlib import Path

from host import startup

TESTING = Path(__file__).resolve().parent
PICTURES = TESTING.parent / "Resources" / "Screenshots"


def main():
    startup.start()
    sys.path.append(str(TESTING / "extension"))
    import slicer
    from LiverFuzzySegTesting import click, clickRow, expand, screenshot, waitUntil
    from LiverFuzzySegUI.logic.session import session

    slicer.util.selectModule("LiverFuzzySeg")
    panel = slicer.util.getModuleWidget("LiverFuzzySeg").panel

    def settle():
        waitUntil(lambda: not session().queue.jobs and (panel.state.resultNode is None or panel.state.report))

    for button in (panel.segment.phantomButton, panel.segment.applyButton):
        click(button)
        settle()
    screenshot(PICTURES / "result.png")
    for row in (1, 0):
        clickRow(panel.review.table, row)
        click(panel.review.selected.targetBox)
        settle()
    panel.segment.box.collapsed = True
    expand(panel.lesion.box)
    expand(panel.correction.box)
    expand(panel.export.box)
    screenshot(PICTURES / "review.png")
    startup.stop()
    startup.leave(0)


if __name__ == "__main__":
    main()
