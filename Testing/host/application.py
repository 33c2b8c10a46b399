"""`slicer.app`."""

import time
from pathlib import Path

import slicer
import vtk
from PyQt5 import QtCore, QtGui, QtWidgets
from PyQt5.QtCore import pyqtProperty, pyqtSignal

from . import hierarchy, problems
from .files import qSlicerCoreIOManager
from .modules import qSlicerModuleManager

_UNANSWERED_DIALOG_S = 20


class qSlicerApplication(QtWidgets.QApplication):
    startupCompleted = pyqtSignal()
    temporaryPath = pyqtProperty(str, lambda self: str(self._home / "temporary"))
    cachePath = pyqtProperty(str, lambda self: str(self._home / "cache"))
    defaultScenePath = pyqtProperty(str, lambda self: str(self._home))
    launcherExecutableFilePath = pyqtProperty(str, lambda self: "")  # as on macOS
    majorVersion = pyqtProperty(int, lambda self: 5)
    minorVersion = pyqtProperty(int, lambda self: 12)

    def __init__(self, home):
        super().__init__(["Slicer"], applicationName="Slicer", organizationName="slicer.org")
        self.setStyle("Fusion")
        self.setFont(QtGui.QFont("DejaVu Sans", 9))  # as high as a desktop's usual font, and a little wider
        self._home, self._window, self._pauses = home, None, 0
        for folder in (self.temporaryPath, self.cachePath):
            Path(folder).mkdir()
        QtCore.QSettings.setDefaultFormat(QtCore.QSettings.IniFormat)
        QtCore.QSettings.setPath(QtCore.QSettings.IniFormat, QtCore.QSettings.UserScope, str(home))
        self._settings = QtCore.QSettings()
        self._modules, self._files = qSlicerModuleManager(), qSlicerCoreIOManager()
        self._makeScene()
        self._lastFree = time.monotonic()
        self._watchdog = QtCore.QTimer(interval=1000, timeout=self._closeUnansweredDialog)
        self._watchdog.start()

    def _makeScene(self):
        self._scene = scene = slicer.vtkMRMLScene()
        cache = slicer.vtkCacheManager()
        cache.SetRemoteCacheDirectory(self.cachePath)
        manager = slicer.vtkDataIOManager()
        manager.SetCacheManager(cache)
        scene.SetCacheManager(cache)
        scene.SetDataIOManager(manager)
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene, True)
        self._logic = logic = slicer.vtkSlicerApplicationLogic()
        logic.SetMRMLScene(scene)
        logic.SetSliceLogics(vtk.vtkCollection())
        logic.SetViewLogics(vtk.vtkCollection())
        logic.SetTemporaryPath(self.temporaryPath)
        scene.AddNode(slicer.vtkMRMLCrosshairNode())
        hierarchy.maintain(scene)

    def _closeUnansweredDialog(self):
        dialog = self.activeModalWidget()
        if not isinstance(dialog, QtWidgets.QDialog) or isinstance(dialog, QtWidgets.QProgressDialog):
            self._lastFree = time.monotonic()
        elif time.monotonic() - self._lastFree > _UNANSWERED_DIALOG_S:
            problems.report(f"Nobody answered the dialog {dialog.windowTitle()!r}")
            dialog.reject()

    def applicationFilePath(self):
        return str(Path(__file__).parent / "bin" / "Slicer")

    def testingEnabled(self):
        return True

    def mrmlScene(self):
        return self._scene

    def applicationLogic(self):
        return self._logic

    def moduleManager(self):
        return self._modules

    def coreIOManager(self):
        return self._files

    def userSettings(self):
        return self._settings

    def layoutManager(self):
        return self._window._layoutManager if self._window else None

    def pauseRender(self):
        self._pauses += 1

    def resumeRender(self):
        self._pauses -= 1
        if self._pauses < 0:
            problems.report("resumeRender was called without pauseRender")
