"""Slicer's Python: only the packages that Slicer ships, here and behind the `PythonSlicer` launcher."""

import importlib.machinery
import importlib.metadata
import os
import sys
import sysconfig
from pathlib import Path

from packaging.requirements import Requirement

SHIPPED = ["highdicom", "numpy", "packaging", "pillow", "pip", "pydicom", "scipy", "simpleitk", "vtk"]
_HOST_NEEDS = ["PyQt5", "pytest", "slicer-core"]


def _with_requirements(names):
    """The installed distributions among `names`, and what they need. Slicer's VTK needs nothing."""
    found, waiting = {}, list(names)
    while waiting:
        distribution = next(importlib.metadata.distributions(name=waiting.pop()), None)
        if distribution and distribution.name not in found:
            found[distribution.name] = distribution
            needs = map(Requirement, distribution.requires or ()) if distribution.name != "vtk" else ()
            waiting += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
    return found.values()


def _top_level_entries(names):
    entries = set()
    for distribution in _with_requirements(names):
        tops = {line.partition(",")[0].partition("/")[0] for line in distribution.read_text("RECORD").split()}
        entries |= {Path(distribution.locate_file(top)) for top in tops - {"..", "__pycache__"}}
    return entries


def link_packages(names, folder):
    """Make `folder` look as if pip had installed `names` there."""
    folder.mkdir(parents=True)
    for entry in _top_level_entries(names):
        (folder / entry.name).symlink_to(entry)


class _ShippedOnly(importlib.machinery.PathFinder):
    allowed = frozenset()
    sites = (sysconfig.get_path("purelib"), sysconfig.get_path("platlib"))

    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if path is None and name not in cls.allowed:
            path = [entry for entry in sys.path if entry not in cls.sites]
        return super().find_spec(name, path, target)


def restrict(home):
    """From now on, this process and `PythonSlicer` find no package that Slicer lacks."""
    link_packages(SHIPPED, home / "site-packages")
    os.environ["SLICER_HOST_PACKAGES"] = str(home / "site-packages")
    os.environ["SLICER_HOST_PYTHON"] = sys.executable
    os.environ["PATH"] = f"{Path(__file__).parent / 'bin'}{os.pathsep}{os.environ['PATH']}"
    entries = _top_level_entries(SHIPPED + _HOST_NEEDS)
    _ShippedOnly.allowed = {entry.name.partition(".")[0] for entry in entries}
    sys.meta_path[sys.meta_path.index(importlib.machinery.PathFinder)] = _ShippedOnly
    if "numba" in sys.modules:
        raise RuntimeError("The Slicer tests need a process of their own: run Testing/host/run")
