"""Stand-ins and product use only names that Slicer has, by a listing made from Slicer's source."""

import re

import ctk
import pytest
import slicer
from cmake_lists import REPOSITORY
from host.pythonqt import names
from PyQt5 import QtCore

_LISTING = names.RECORDINGS / "api.txt"
pytestmark = pytest.mark.skipif(not _LISTING.exists(), reason="the listing is not beside the repository")


def _sections():
    """The lines under each heading of the listing."""
    return dict(re.findall(r"(?ms)^== ([\w.]+)(.*?)(?=^== |\Z)", _LISTING.read_text()))


def _kind(member):
    if isinstance(member, QtCore.pyqtProperty):
        return "prop"
    return (
        "signal"
        if isinstance(member, QtCore.pyqtSignal)
        else "(slot|invokable)"
        if callable(member)
        else "enum .*"
    )


def test_each_name_of_a_widget_stand_in_is_of_the_same_kind_in_slicer():
    stand_ins, checked = vars(slicer) | vars(ctk), 0
    for name, lines in _sections().items():
        if name.startswith(("ctk", "qMRML")) and name in stand_ins:
            cls = stand_ins[name]._class
            inherited = lines + _sections().get(cls.__base__.__name__, "")
            for member, value in vars(cls).items():
                if not member.startswith("_") and not hasattr(cls.__base__, member):
                    assert re.search(rf"(?m)^{_kind(value)} {member}\b", inherited), f"{name}.{member}"
                    checked += 1
            for signature in getattr(cls, "_SIGNALS", ()):
                assert f"signal {signature}" in inherited
    assert checked


def test_the_module_calls_only_helpers_that_both_supported_slicers_have():
    sources = "".join(path.read_text() for path in (REPOSITORY / "LiverFuzzySeg").rglob("*.py"))
    offered = set(re.findall(r"(?m)^(?:def|class) (\w+)(?!.*\[5\.12\+\])", _sections()["slicer.util"]))
    used = set(re.findall(r"slicer\.util\.(\w+)", sources))
    assert used and used <= offered
