"""The Slicer module. Its parts are in LiverFuzzySegUI, and the computation is in LiverFuzzySegLib."""

import sys
import unittest
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

# In a checkout the library lies one folder up; in an installed extension, beside this file.
_HERE = Path(__file__).resolve().parent
_ROOT = _HERE.parent if (_HERE.parent / "LiverFuzzySegLib" / "__init__.py").exists() else _HERE
if str(_ROOT) not in sys.path:
    sys.path.append(str(_ROOT))

from LiverFuzzySegUI.logic.classes import ClassesLogic  # noqa: E402
from LiverFuzzySegUI.logic.comparison import ComparisonLogic  # noqa: E402
from LiverFuzzySegUI.logic.follow_up import FollowUpLogic  # noqa: E402
from LiverFuzzySegUI.logic.lesions import LesionLogic  # noqa: E402
from LiverFuzzySegUI.logic.planning import PlanningLogic  # noqa: E402
from LiverFuzzySegUI.logic.review import ReviewLogic  # noqa: E402
from LiverFuzzySegUI.logic.session import session  # noqa: E402
from LiverFuzzySegUI.setup import dependencies  # noqa: E402


class LiverFuzzySeg(ScriptedLoadableModule):
    """The entry in Slicer's list of modules."""

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("Liver Fuzzy Segmentation")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Segmentation")]
        parent.dependencies = ["Markups", "Plots", "Segmentations", "SegmentEditor", "Tables"]
        parent.contributors = ["The LiverFuzzySeg authors"]
        parent.helpText = _(
            "Segments the liver, its lesions and its veins in CT by fuzzy clustering. "
            "Choose a CT and click Apply, then review each lesion and save the report. "
            "Keys: A accepts, X rejects, N adds by clicks and D by diameter until Escape, "
            "J and K step through the lesions, H hides the outlines, Z undoes and Y redoes."
        )
        parent.acknowledgementText = _("Research software, not a medical device.")
        parent.icon = qt.QIcon(str(_ROOT / "Resources" / "Icons" / "LiverFuzzySeg.png"))
        # A saved result may go into Segment Editor before this module is ever opened.
        slicer.app.connect("startupCompleted()", lambda: session())


class LiverFuzzySegLogic(
    ScriptedLoadableModuleLogic,
    FollowUpLogic,
    ReviewLogic,
    LesionLogic,
    ClassesLogic,
    ComparisonLogic,
    PlanningLogic,
):
    """Whatever the panel does. Calls block and need no main window; `logic.name.start(...)` does not."""


class LiverFuzzySegWidget(ScriptedLoadableModuleWidget):
    """Holds the logic and the panel."""

    def setup(self) -> None:
        from LiverFuzzySegUI.panel.panel import Panel

        super().setup()
        self.logic = LiverFuzzySegLogic()
        self.panel = Panel(self.logic, self.layout)
        if self.parent.isEntered:  # after Reload
            self.enter()

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.cleanup()


class LiverFuzzySegTest(ScriptedLoadableModuleTest):
    """Behind Reload and Test."""

    def runTest(self) -> None:
        """Segment the phantom, and in a checkout run the extension's other tests too."""
        self.test_phantom()
        tests = _ROOT / "Testing" / "extension"
        if tests.is_dir():
            suite = unittest.defaultTestLoader.discover(str(tests), "LiverFuzzySegTests.py", str(tests))
            self.assertTrue(unittest.TextTestRunner(verbosity=2).run(suite).wasSuccessful())

    def test_phantom(self) -> None:
        slicer.mrmlScene.Clear(0)
        logic = LiverFuzzySegLogic()
        if not dependencies.is_installed():
            logic.installPackages()
        report = logic.measure(logic.segment(logic.loadPhantom()))
        self.assertAlmostEqual(report["lesions"][0]["long_axis_mm"], 36, delta=4)
