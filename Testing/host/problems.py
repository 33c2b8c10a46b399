"""What Slicer would only print, collected so that a test can fail on it."""

import re
import sys
import threading
import traceback

import vtk
from PyQt5 import QtCore

_found = []
_MAIN_THREAD = threading.main_thread().ident
_QT_MISUSE = re.compile(r"Q(Object|\w*Layout|Timer|BasicTimer|TableWidget|Widget)\b")


def report(text):
    _found.append(text)


def report_exception(kind, error, trace):
    report("".join(traceback.format_exception(kind, error, trace)))


def require_main_thread():
    if threading.get_ident() != _MAIN_THREAD:
        report("Qt was called from another thread:\n" + "".join(traceback.format_stack(limit=6)))
        raise RuntimeError("Qt may be called from the main thread only")


def _on_qt_message(kind, _context, text):
    if kind in (QtCore.QtCriticalMsg, QtCore.QtFatalMsg) or _QT_MISUSE.match(text):
        report(text)


def watch():
    """Collect exceptions of Qt handlers and VTK observers, VTK errors and Qt's complaints."""
    sys.excepthook = report_exception
    vtk.vtkLogger.SetStderrVerbosity(vtk.vtkLogger.VERBOSITY_OFF)
    vtk.vtkOutputWindow.SetInstance(vtk.vtkStringOutputWindow())
    QtCore.qInstallMessageHandler(_on_qt_message)


def take():
    """Everything since the last call."""
    output = vtk.vtkOutputWindow.GetInstance().GetOutput()
    vtk.vtkOutputWindow.SetInstance(vtk.vtkStringOutputWindow())
    messages = re.split(r"(?m)^(?=ERROR:|Warning:|Generic Warning:)", output)
    found = _found + [message for message in messages if message.startswith("ERROR:")]
    _found.clear()
    return found
