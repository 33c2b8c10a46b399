"""The scans of a command: a CT, and the other phases of its study."""

import argparse
import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..core.volume import Volume


def add_phases(parser: argparse.ArgumentParser) -> None:
    """Add the options that `read_scans` reads, besides `--series`."""
    group = parser.add_argument_group("Contrast phases", "Those of a DICOM study or a 4D file are found.")
    group.add_argument(
        "--with-phase",
        metavar="CT",
        type=Path,
        action="append",
        default=[],
        help="another phase of the same study; can be repeated",
    )
    group.add_argument(
        "--phase",
        metavar="NAME",
        type=lambda text: [name.strip() for name in text.lower().split(",")],
        help="overrule the phase of the CT: unenhanced, arterial, portal or delayed. "
        "For several scans, list the names with the CT first, such as portal,auto,delayed",
    )


def read_scans(args: argparse.Namespace, path: Path) -> tuple["Volume", dict[str, Any]]:
    """Return the CT at a path, and the keywords `phases` and `phase` for `segment`."""
    from ..io.reading import read_study
    from ..io.stored import concerning

    ct, *phases = read_importing(path, args.series, "pipeline", "report.saving")
    with concerning("--with-phase"):
        phases += [scan for other in args.with_phase for scan in read_study(other)]
    return ct, {"phases": phases, "phase": args.phase}


def read_importing(path: Path, series: str | None, *modules: str) -> list["Volume"]:
    """Return what `read_study` does, and meanwhile import some modules of the library."""
    from ..io.reading import open_image, study_in

    def load() -> None:
        for name in modules:
            importlib.import_module(f"..{name}", __package__)
        _start_numba()

    return study_in(open_image(path, series=series).read_beside(load), path)


def _start_numba() -> None:
    """Run any kernel. With its first, numba loads its own parts, which takes a tenth of a second."""
    import numpy as np

    from ..imaging.filters import gaussian

    gaussian(np.zeros((3, 3, 3), np.float32), np.ones(3), 1)
