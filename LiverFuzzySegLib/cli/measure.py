"""Measure a segmentation that was edited or made elsewhere, and write the report."""

import argparse
from pathlib import Path

from . import options
from .terminal import terminal_progress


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
    options.add_exports(parser)


def run(args: argparse.Namespace) -> None:
    from ..adoption import adopt
    from ..anatomy.scan import prepare_ct
    from ..io.masks import read_records
    from ..io.reading import read_volume
    from ..report.folder import check_free
    from .summary import print_summary

    inputs = (args.ct, args.segmentation)
    check_free(args.output, args.overwrite, inputs)
    with terminal_progress() as progress:
        progress("Reading the scan", 0)
        ct = prepare_ct(read_volume(args.ct, series=args.series))
        progress("Reading the segmentation", 0.3)
        findings = adopt(ct, read_records(args.segmentation, ct, dict(args.map)))
        progress("Writing the report", 0.5)
        findings.save(args.output, inputs=inputs, **options.chosen_exports(args))
    print_summary(findings, args.output)
