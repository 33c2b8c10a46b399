"""The top of the panel until the set-up is done: what will be installed, and the user's consent."""

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from LiverFuzzySegLib.errors import Cancelled

from ...jobs.queue import Job, JobQueue
from ...setup import dependencies
from ...setup.installing import DOWNLOAD_MB, INSTALLED_MB, installation
from ..controls import plainLabel

_REFRESH_MS = 200


class SetupSection:
    """Offers the set-up, shows its progress, and hides once it is done, here or in the console.

    Parameters
    ----------
    onChanged
        Called when the packages have arrived.
    """

    def __init__(self, onChanged: Callable[[], None]) -> None:
        self._onChanged = onChanged
        self._queue = JobQueue()  # not the session's, which drops its jobs when the scene is closed
        self._job: Job | None = None
        self.widget = qt.QGroupBox(_("Set up (once)"))
        consent = _(
            "LiverFuzzySeg needs numba and some other free Python packages: up to {download} MB to "
            "download from the Python Package Index and {installed} MB on disk. They go into a folder of "
            "their own. Slicer is not changed, and no scan leaves this computer."
        )
        explanation = plainLabel(consent.format(download=DOWNLOAD_MB, installed=INSTALLED_MB))
        explanation.toolTip = str(dependencies.package_folder())
        self.installButton = qt.QPushButton(_("Download and install"))
        self.folderButton = qt.QPushButton(_("Install from a folder..."))
        self.folderButton.toolTip = _(
            "For a computer without internet: choose a folder that holds the wheels."
        )
        self.cancelButton = qt.QPushButton(_("Cancel"))
        self.progressBar, self.messageLabel = qt.QProgressBar(), plainLabel()
        layout = qt.QGridLayout(self.widget)
        layout.addWidget(explanation, 0, 0, 1, 2)
        layout.addWidget(self.installButton, 1, 0)
        layout.addWidget(self.folderButton, 1, 1)
        layout.addWidget(self.progressBar, 2, 0)
        layout.addWidget(self.cancelButton, 2, 1)
        layout.addWidget(self.messageLabel, 3, 0, 1, 2)
        self.installButton.connect("clicked()", lambda: self._start(None))
        self.folderButton.connect("clicked()", self._chooseFolder)
        self.cancelButton.connect("clicked()", self._cancel)
        self._timer = qt.QTimer(self.widget)
        self._timer.connect("timeout()", self._poll)
        self._showJob()
        if dependencies.is_installed():
            self.widget.hide()
        else:
            self._timer.start(_REFRESH_MS)

    def cleanup(self) -> None:
        """Cancel a set-up that is under way."""
        self._timer.stop()
        self._cancel()

    def _chooseFolder(self) -> None:
        if folder := qt.QFileDialog.getExistingDirectory(self.widget, _("Folder of wheels")):
            self._start(folder)

    def _start(self, wheels: str | None) -> None:
        self._job = self._queue.start(installation(wheels))
        self._job.whenFinished(self._onFinished)
        self._showJob()

    def _cancel(self) -> None:
        if self._job is not None:
            self._job.cancel()

    def _onFinished(self, job: Job) -> None:
        self._job = None
        cancelled = isinstance(job.error, Cancelled)
        self.messageLabel.text = _("Cancelled. Nothing was installed.") if cancelled else str(job.error or "")
        self._showJob()

    def _poll(self) -> None:
        self._showJob()
        if dependencies.is_installed():
            self._timer.stop()
            self.widget.hide()
            self._onChanged()

    def _showJob(self) -> None:
        job = self._job
        self.installButton.enabled = self.folderButton.enabled = job is None
        self.progressBar.visible = self.cancelButton.visible = job is not None
        if job is not None:
            self.progressBar.value = round(100 * job.done)
            self.messageLabel.text = job.stage
        self.messageLabel.visible = bool(self.messageLabel.text)
