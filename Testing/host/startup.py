"""Starts and stops the host. The order matters: each step imports what the one before has made."""

import atexit
import os
import shutil
import sys
import tempfile
import types
import unittest
from pathlib import Path

from . import environment

REPOSITORY = Path(__file__).resolve().parents[2]


def _provide(name, module=None, **members):
    import slicer

    module = module or types.ModuleType(name)
    vars(module).update(members)
    sys.modules[name] = module
    if name.startswith("slicer."):
        setattr(slicer, name.removeprefix("slicer."), module)


def _run_unit_test(paths, name):
    sys.path += [paths] if isinstance(paths, str) else paths
    suite = unittest.defaultTestLoader.loadTestsFromName(name)
    if not unittest.TextTestRunner(verbosity=2).run(suite).wasSuccessful():
        raise AssertionError(f"{name} failed")


def _install_packages(home):
    """Put this environment's packages where the extension's set-up would put its own."""
    from LiverFuzzySegUI.setup import dependencies

    if dependencies.FOLDER_VARIABLE not in os.environ:
        os.environ[dependencies.FOLDER_VARIABLE] = str(home / "packages")
        lines = dependencies.PINS.read_text().splitlines()
        names = [line.partition("==")[0] for line in lines if "==" in line and not line.startswith("#")]
        environment.link_packages(names, dependencies.package_folder())


def start(module_paths=(REPOSITORY / "LiverFuzzySeg",), *, main_window=True):
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    os.environ.setdefault("VTK_DEFAULT_OPENGL_WINDOW", "vtkOSOpenGLRenderWindow")
    home = Path(tempfile.mkdtemp(prefix="slicer-host-"))
    # An editable install must not find the library for the module, which has to do that itself.
    sys.path[:] = [entry for entry in sys.path if not Path(entry, "LiverFuzzySegLib").is_dir()]
    environment.restrict(home)

    import slicer

    from . import application, modules, mrml_widgets, problems, views, window
    from .pythonqt import bindings, proxies

    problems.watch()
    app = application.qSlicerApplication(home)
    _provide("qt", bindings.make_qt())
    _provide("ctk", bindings.make_ctk())
    for source in (mrml_widgets, modules, views):
        bindings.publish(source, slicer, "qMRML", "qSlicer")
    slicer.app, slicer.mrmlScene, slicer.selfTests = proxies.wrap(app), app.mrmlScene(), {}

    from . import scripted

    _provide("slicer.modules")
    _provide("slicer.ScriptedLoadableModule", scripted)
    _provide("slicer.i18n", tr=lambda text: text, translate=lambda context, text: text)
    _provide("slicer.testing", runUnitTest=_run_unit_test)
    app.moduleManager()._loadBuiltIn()
    problems.take()  # slicer-core lacks the terminology files, and says so.
    if main_window:
        app._window = window.qSlicerMainWindow()
        app._window.show()
        app.setActiveWindow(app._window)
    for path in module_paths:
        app.moduleManager()._loadFolder(path)
    _install_packages(home)
    app.startupCompleted.emit()


def stop():
    import slicer
    from PyQt5 import QtCore

    app = slicer.app._real
    QtCore.QMetaObject.invokeMethod(app, "aboutToQuit")
    app.moduleManager()._unload()
    shutil.rmtree(app._home)


def leave(status):
    """Exit without destructors: Qt and VTK would take each other's objects apart in any order."""
    atexit.unregister(leave)
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
