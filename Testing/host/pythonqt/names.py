"""Which of PyQt's names PythonQt has too."""

import functools
import json
from pathlib import Path

# Observations of real PythonQt and Slicer. They are not part of the project; the host uses them when present.
RECORDINGS = Path(__file__).resolve().parents[4] / "shared" / "slicer"

_PYQT_ONLY = {
    *("pyqtConfigure", "staticMetaObject", "qApp", "QVariant", "QTest", "QSignalSpy"),
    *("getRgb", "getRgbF", "getHsv", "getHsvF", "getHsl", "getHslF", "getCmyk", "getCmykF"),
    *("getContentsMargins", "getTextMargins", "getItemPosition", "getWidgetPosition", "getLayoutPosition"),
    *("getRect", "getCoords", "getSaveFileContent"),
}


@functools.cache
def _recorded_classes():
    path = RECORDINGS / "pythonqt-names.json"
    return json.loads(path.read_text())["classes"] if path.exists() else {}


@functools.cache
def _recorded_names(class_name):
    entry = _recorded_classes()[class_name]
    inherited = _recorded_names(entry["base"]) if entry["base"] else set()
    return inherited | {*entry["properties"], *entry["other"]}


def is_stand_in(cls):
    return cls.__module__.startswith("host.")


def is_hidden(name):
    return name.startswith(("_", "pyqt")) or name in _PYQT_ONLY


@functools.cache
def exists(cls, name):
    """Whether Python code in Slicer finds `name` on the PyQt class or stand-in `cls`."""
    if is_hidden(name) or not hasattr(cls, name):
        return False
    for base in cls.__mro__:
        if not is_stand_in(base) and base.__name__ in _recorded_classes():
            return bool({name, name.removesuffix("_")} & _recorded_names(base.__name__))
        if name in vars(base):
            return True
    return False
