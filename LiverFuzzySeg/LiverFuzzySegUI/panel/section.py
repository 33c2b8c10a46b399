"""A collapsible part of the panel, which shows the progress and the errors of its own jobs."""

from collections.abc import Callable
from typing import Any

import ctk
import qt
from slicer.i18n import tr as _

from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.result.findings import Point

from ..jobs.queue import Job
from ..scene import display
from .controls import button, plainLabel, row, showText
from .form import Form
from .messages import explain
from .placing import PlaceButton
from .state import PanelState

_PROGRESS_MS = 100
_PATIENCE_TICKS = 3  # a bar that comes and goes at once only makes the panel jump


class Section:
    """Subclasses fill `layout`, a form, and override `refresh`.

    Attributes
    ----------
    box
        The collapsible button that holds it all.
    """

    def __init__(self, state: PanelState, title: str, *, collapsed: bool = True) -> None:
        self.state, self.logic = state, state.logic
        self.box = ctk.ctkCollapsibleButton()
        self.box.text = title
        self.layout = Form()
        self.progressBar = qt.QProgressBar()
        self.cancelButton = button(_("Cancel"), _("Stop, and leave everything as it was."), self.cancel)
        self.cancelButton.setSizePolicy(qt.QSizePolicy.Fixed, qt.QSizePolicy.Fixed)
        self._progressRow, self.messageLabel = row(self.progressBar, self.cancelButton), plainLabel()
        column = qt.QVBoxLayout(self.box)
        for widget, stretch in ((self.layout.widget, 1), (self._progressRow, 0), (self.messageLabel, 0)):
            column.addWidget(widget, stretch)
        self._progressRow.hide()
        self.messageLabel.hide()
        self.box.collapsed = collapsed
        self._jobs: list[Job] = []
        self._placeButtons: list[PlaceButton] = []
        self._ticks = 0
        self._timer = qt.QTimer()
        self._timer.setInterval(_PROGRESS_MS)
        self._timer.connect("timeout()", self._showProgress)

    @property
    def working(self) -> bool:
        """Whether one of this section's jobs has not finished."""
        return bool(self._jobs)

    def refresh(self) -> None:
        """Show the state of the scene. Called after every change, so keep it cheap."""

    def cleanup(self) -> None:
        """Let go of the scene."""
        self.cancel()
        self.stopPlacing()

    def placeButton(
        self,
        text: str,
        tip: str,
        onPlaced: Callable[[list[Point]], object],
        points: int = 1,
        *,
        repeats: bool = False,
    ) -> Any:
        """Return the widget of a `PlaceButton` that stops when the user leaves the module or the result."""
        self._placeButtons.append(PlaceButton(text, tip, onPlaced, points, repeats=repeats))
        widget = self._placeButtons[-1].widget
        # A scan that was loaded since would take the click, and this one the edit.
        widget.connect("clicked()", lambda: display.keepScanInView(self.state.volumeNode))
        return widget

    def stopPlacing(self) -> None:
        """Stop waiting for points."""
        for each in self._placeButtons:
            each.stop()

    def edit(self, operation: Any, *args: Any, then: Callable[[Any], object] | None = None) -> None:
        """Start an operation of the logic on the chosen result, and follow it."""
        self.run(operation.start(self.state.resultNode, *args), then)

    def openInSegmentEditor(self, number: int | None = None) -> None:
        """Open a lesion or the liver in Segment Editor, or say why not."""
        try:
            self.logic.openInSegmentEditor(self.state.resultNode, number)
        except InputError as error:
            self.say(str(error))

    def run(self, job: Job, then: Callable[[Any], object] | None = None, *, exclusive: bool = False) -> None:
        """Follow a job, and hand its result to `then`.

        Parameters
        ----------
        exclusive
            Nothing else can be asked for meanwhile, for example because it may renumber lesions.
        """
        self.say("")
        self._jobs.append(job)
        job.whenFinished(lambda finished: self._onFinished(finished, then))
        self._timer.start()
        if exclusive:
            self.state.exclusiveJob = job
            self._ticks = _PATIENCE_TICKS
            self._showProgress()
        self.state.refreshSoon()

    def cancel(self) -> None:
        """End this section's jobs."""
        for job in reversed(self._jobs.copy()):
            job.cancel()

    def say(self, text: str) -> None:
        """Show a message until the next job starts."""
        showText(self.messageLabel, text)

    def _showProgress(self) -> None:
        self._ticks += 1
        if self._ticks >= _PATIENCE_TICKS and self._jobs:
            job = next((each for each in reversed(self._jobs) if each.stage), self._jobs[0])
            self.progressBar.value = round(100 * job.done)
            self.progressBar.setFormat(job.stage or _("Starting"))
            self._progressRow.show()

    def _onFinished(self, job: Job, then: Callable[[Any], object] | None) -> None:
        self._jobs.remove(job)
        if not self._jobs:
            self._timer.stop()
            self._ticks = 0
            self._progressRow.hide()
        if job.error is not None:
            self.say(explain(job.error))
        elif then is not None:
            then(job.value)
        self.state.refreshSoon()
