"""Cluster an image as the papers do, and write the classes with a picture and a plot."""

import argparse
from pathlib import Path

from ..errors import InputError
from ..settings import CLUSTERING, GENETIC, SPATIAL
from . import options, scans
from .terminal import terminal_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", metavar="IMAGE", type=Path, help="a volume, a DICOM folder, a PNG or a JPEG")
    options.add_output(parser)
    options.add_series(parser)
    parser.add_argument("--mask", type=Path, help="cluster only the voxels in this mask")
    parser.add_argument("--mask-label", metavar="LABEL", help="a number or a name, in a mask of many organs")
    parser.add_argument("--classes", metavar="N", type=int, default=3, help="how many (default: 3)")
    parser.add_argument(
        "--memberships", action="store_true", help="also write a membership map for each class"
    )
    options.add_settings(parser, [CLUSTERING, SPATIAL, GENETIC])


def run(args: argparse.Namespace) -> None:
    from ..report.folder import CLASS_FILES, check_free

    settings, inputs = options.chosen_settings(args), [path for path in (args.image, args.mask) if path]
    if args.mask_label is not None and not args.mask:
        raise InputError("--mask-label chooses a label of a mask. Give that mask with --mask.")
    check_free(args.output, args.overwrite, inputs, CLASS_FILES)
    with terminal_progress() as progress:
        progress("Reading the image", 0)
        image = scans.read_importing(args.image, args.series, "io.masks", "report.classes")[0]
        from ..clustering.images import cluster
        from ..io.masks import read_liver
        from ..report.classes import save_classes

        mask = read_liver(args.mask, label=args.mask_label, scan=image) if args.mask else None
        classes = cluster(image, mask, classes=args.classes, progress=progress, **settings)
        save_classes(
            image, classes, args.output, inputs, overwrite=args.overwrite, memberships=args.memberships
        )
    print(f"Centres: {', '.join(f'{center:.2f}' for center in classes.centers)}")
    print(f"Classes: {args.output}")
