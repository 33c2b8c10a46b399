"""Make the pictures in Resources/Screenshots from the phantom: python Testing/screenshots.py"""

import sys
from pathlib import Path

from host import startup

TESTING = Path(__file__).resolve().parent
PICTURES = TESTING.parent / "Resources" / "Screenshots"
# Centre, diameter, and the contrast in the portal and in the arterial phase.
STUDY_LESIONS = [((72, -54, 12), 36, -40, 45), ((60, -4, 21), 20, 0, 55), ((-12, 58, 24), 13, -60)]
BREATHS_MM = {"Unenhanced": (1, -2, 6), "Arterial": (-1, 2, -8)}


def main():
    startup.start()
    sys.path.append(str(TESTING / "extension"))
    import slicer
    from LiverFuzzySegTesting import choose, click, clickRow, pick, screenshot, typeText, waitUntil
    from LiverFuzzySegUI.logic.session import session

    slicer.util.selectModule("LiverFuzzySeg")
    widget = slicer.util.getModuleWidget("LiverFuzzySeg")
    logic, panel, segment, review = widget.logic, widget.panel, widget.panel.segment, widget.panel.review

    def act(action, *arguments):
        value = action(*arguments)
        waitUntil(lambda: not session().queue.jobs and (panel.state.resultNode is None or panel.state.report))
        panel.state.refresh()
        return value

    def load(name, **options):
        act(lambda: logic.loadPhantom(**options).SetName(name))

    load("Phantom")
    act(click, segment.applyButton)
    for _ in range(2):
        act(pick, review.selected.typeBox, "Metastasis")
        act(click, review.selected.targetBox)
        act(click, review.acceptButton)
    act(clickRow, review.table, 0)
    screenshot(PICTURES / "result.png")

    prior = panel.state.resultNode
    act(logic.acceptAll, prior)
    load("Later", later=True)
    act(choose, segment.volumeSelector, "Later")
    act(pick, segment.prior.selector, prior.GetName())
    typeText(segment.prior.priorDateField, "2024-01-10")
    typeText(segment.prior.dateField, "2024-04-03")
    act(click, segment.applyButton)
    screenshot(PICTURES / "follow-up.png")

    act(slicer.mrmlScene.Clear, 0)
    for name in ("Portal", "Unenhanced", "Arterial"):
        load(name, phase=name.lower(), lesions=STUDY_LESIONS, shift_mm=BREATHS_MM.get(name, (0, 0, 0)))
    act(choose, segment.volumeSelector, "Portal")
    for selector, name in zip(segment.phases.selectors, BREATHS_MM, strict=False):
        act(pick, selector, name)
    act(click, segment.applyButton)
    screenshot(PICTURES / "phases.png")
    startup.stop()
    startup.leave(0)


if __name__ == "__main__":
    main()
