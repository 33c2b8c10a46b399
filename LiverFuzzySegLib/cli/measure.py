"""Measure a segmentation that was edited or made elsewhere, and write the report."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.progress import Progress
from . import options, scans
from .terminal import terminal_progress

if TYPE_CHECKING:
    from ..result.findings import Findings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ct", metavar="CT", type=Path, help="the scan that was segmented")
    parser.add_argument(
        "segmentation",
        metavar="SEGMENTATION",
        type=Path,
        help="a .seg.nrrd, a DICOM SEG, an RTSTRUCT, a folder of masks, "
        "or a label map of 1 for liver, 2 for lesion and 3 for vessel",
    )
    parser.add_argument(
        "--map",
        nargs=2,
        metavar=("SEGMENT", "STRUCTURE"),
        action="append",
        default=[],
        help="say that the segment of this name or number is liver, lesion, cyst, portal-vein, hepatic-vein "
        "or vessels; can be repeated",
    )
    options.add_output(parser)
    options.add_series(parser)
    scans.add_phases(parser)
    options.add_exports(parser)


def run(args: argparse.Namespace) -> None:
    with terminal_progress() as progress:
        findings = read_input(args, progress)
        progress("Writing the report", 0.5)
        findings.save(args.output, **options.chosen_exports(args))
    from .summary import print_summary

    print_summary(findings, args.output)


def read_input(args: argparse.Namespace, progress: Progress) -> "Findings":
    """Return the findings that the arguments name, having refused an output that is not free."""
    from ..report.folder import check_free

    inputs = (args.ct, args.segmentation, *args.with_phase)
    check_free(args.output, args.overwrite, inputs)
    progress("Reading the scan", 0)
    scan, study = scans.read_scans(args, args.ct)
    from ..adoption import adopt
    from ..anatomy.scan import prepare_ct
    from ..io.masks import read_records

    ct = prepare_ct(scan)
    progress("Reading the segmentation", 0.3)
    findings = adopt(ct, read_records(args.segmentation, ct, dict(args.map)), **study)
    return replace(findings, inputs=(*findings.inputs, *inputs))
