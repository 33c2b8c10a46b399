"""Segment the liver, its lesions and its vessels in a CT, and write the report."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError
from . import options, scans
from .terminal import terminal_progress

_POINTS = {
    "lesion_at": "outline the lesion at this point",
    "liver_at": "add the region at this point to the liver",
    "not_liver_at": "remove the region at this point from the liver",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "ct", metavar="CT", type=Path, help="a NIfTI, NRRD or MetaImage file, a DICOM folder, or a ZIP"
    )
    options.add_output(parser)
    options.add_series(parser)
    scans.add_phases(parser)
    parser.add_argument("--liver", metavar="MASK", type=Path, help="use this liver instead of finding one")
    parser.add_argument(
        "--liver-label", metavar="LABEL", help="the liver's number or name, in a mask of many organs"
    )
    points = parser.add_argument_group("Points", "In RAS millimetres. Each option can be repeated.")
    for name, text in _POINTS.items():
        points.add_argument(
            f"--{name.replace('_', '-')}",
            nargs=3,
            type=float,
            metavar=tuple("RAS"),
            action="append",
            default=[],
            help=text,
        )
    options.add_exports(parser)
    options.add_settings(parser)


def run(
    args: argparse.Namespace, job: Callable[..., Any] | None = None, more_inputs: Sequence[Path] = ()
) -> None:
    """Run the main job, or another that takes the same arguments and has read `more_inputs`."""
    from ..core.progress import within
    from ..report.folder import check_free

    settings = options.chosen_settings(args)
    if args.liver_label is not None and not args.liver:
        raise InputError("--liver-label chooses a label of a mask. Give that mask with --liver.")
    inputs = [path for path in (args.ct, args.liver, *args.with_phase, *more_inputs) if path]
    check_free(args.output, args.overwrite, inputs)
    with terminal_progress() as progress:
        progress("Reading the scan", 0)
        ct, phases = scans.read_scans(args, args.ct)
        from ..io.masks import read_liver
        from ..pipeline import segment
        from ..report.saving import check_exports
        from .summary import print_summary

        check_exports(ct, stl=args.stl, dicom_seg=args.dicom_seg or args.dicom_sr)
        liver = read_liver(args.liver, label=args.liver_label, scan=ct) if args.liver else None
        points = {name: getattr(args, name) for name in _POINTS}
        findings = (job or segment)(
            ct, liver, progress=within(progress, 0.15, 0.75), **phases, **points, **settings
        )
        progress("Writing the report", 0.75)
        findings.save(args.output, inputs=inputs, **options.chosen_exports(args))
    print_summary(findings, args.output)
