"""The panel: its sections from top to bottom."""

from typing import Any

import slicer
from slicer.util import VTKObservationMixin

from ..logic.session import session
from ..setup import dependencies
from ..steps import Steps
from .section import Section
from .sections.classes import ClassesSection
from .sections.comparison import ComparisonSection
from .sections.correction import CorrectionSection
from .sections.export import ExportSection
from .sections.lesion import LesionSection
from .sections.methods import MethodsSection
from .sections.planning import PlanningSection
from .sections.review import ReviewSection
from .sections.segment import SegmentSection
from .sections.settings import SettingsSection
from .sections.setup import SetupSection
from .state import PanelState

_ALL_SPARE_HEIGHT = 1000  # a stretch factor, against 1 for the space below the sections


class Panel(VTKObservationMixin):
    """Lays the sections out, and has them show the `state` whenever that changes."""

    def __init__(self, logic: Any, layout: Any) -> None:
        super().__init__()
        self.sections: list[Section] = []
        self._isEntered, self._sentAhead = False, None
        self.state = state = PanelState(
            logic,
            show=self._show,
            onOtherResult=self._onOtherResult,
            onCalipersRefused=lambda text: self.review.say(text),
        )
        self.setup = SetupSection(self._getReady)
        self.segment = SegmentSection(state, lambda: self.review.begin())
        self.review: ReviewSection = ReviewSection(state)
        self.lesion = LesionSection(state)
        self.correction = CorrectionSection(state)
        self.planning = PlanningSection(state)
        self.export = ExportSection(state)
        self.parameters = SettingsSection(state)
        self.classes = ClassesSection(state)
        self.comparison = ComparisonSection(state)
        self.methods = MethodsSection(state)
        self.sections = [each for each in vars(self).values() if isinstance(each, Section)]
        for widget in (self.setup.widget, *(section.box for section in self.sections)):
            layout.addWidget(widget)
        layout.addStretch(1)
        self._layout = layout
        self.addObserver(slicer.mrmlScene, slicer.mrmlScene.StartCloseEvent, self._stopPlacing)
        state.refresh()

    def enter(self) -> None:
        """Take the keys, and get the worker ready while the user chooses a CT."""
        self.review.keys.enable(True)
        self.state.problem, self._isEntered = "", True
        self._getReady()

    def exit(self) -> None:
        """Give the keys and the mouse back."""
        self._isEntered = False
        self.review.keys.enable(False)
        self._stopPlacing()
        self.state.storeTyping()

    def cleanup(self) -> None:
        """Let go of the scene, and end the worker."""
        self.removeObservers()
        self.state.close()
        for section in self.sections:
            section.cleanup()
        self.setup.cleanup()
        session().stop()

    def _getReady(self) -> None:
        self._sentAhead = None
        self.state.refresh()
        if dependencies.is_installed() and not session().worker.running and not session().queue.jobs:
            self.state.logic.warmUp.start()

    def _sendAhead(self) -> None:
        """Hand the chosen CT to the worker before Apply is clicked. If that fails, Apply will say why."""
        node, logic = self.state.volumeNode, self.state.logic

        def steps() -> Steps:
            yield from logic.warmUp.steps()
            if node is self._sentAhead:  # or Apply would wait for every volume that was chosen meanwhile
                yield from logic.sendAhead.steps(node)

        if self._isEntered and node is not self._sentAhead and not self.state.missingWorker():
            self._sentAhead = node
            if node is not None and self.state.resultNode is None:
                session().queue.start(steps())

    def _show(self) -> None:
        for section in self.sections:
            section.refresh()
        for section in (
            self.review,
            self.lesion,
            self.correction,
            self.planning,
            self.export,
            self.comparison,
        ):
            section.box.setVisible(self.state.resultNode is not None)
        self._layout.setStretchFactor(self.review.box, _ALL_SPARE_HEIGHT if self.review.lesions.grows else 0)
        self._sendAhead()

    def _onOtherResult(self) -> None:
        self._stopPlacing()
        for section in self.sections:
            if section is not self.segment:
                section.say("")  # it was about another result

    def _stopPlacing(self, *_event: object) -> None:
        for section in self.sections:
            section.stopPlacing()
