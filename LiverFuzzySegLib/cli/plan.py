"""Divide a segmented liver into Couinaud segments, and measure what a resection leaves.

What the segmentation already holds (names, landmarks, cut, height, weight) stays unless options replace it.
"""

import argparse
from dataclasses import asdict
from typing import Any

from ..errors import InputError
from ..planning.terms import LANDMARKS, MIDDLE_VEIN, OPERATIONS, WEDGE_MARGIN_MM
from ..vessels.terms import GIVEN_NAMES
from . import measure, options
from .terminal import terminal_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    measure.add_arguments(parser)
    parser.add_argument(
        "--landmark",
        nargs=4,
        metavar=("NAME", *"RAS"),
        action="append",
        default=[],
        help=f"move a landmark, one of {', '.join(LANDMARKS)}; can be repeated",
    )
    parser.add_argument(
        "--vein",
        nargs=4,
        metavar=("NAME", *"RAS"),
        action="append",
        default=[],
        help=f"name the vein at a point: {', '.join(GIVEN_NAMES)} or none; can be repeated",
    )
    add = parser.add_argument_group("Cut", "All that any of these options names is removed.").add_argument
    add("--new-cut", action="store_true", help="discard the stored cut, instead of changing it")
    add("--operation", choices=OPERATIONS, help="a hepatectomy, or the left lateral sectionectomy")
    add(
        "--segments",
        nargs="+",
        action="extend",
        metavar="SEGMENT",
        help="I to VIII, IVa or IVb; no operation includes I",
    )
    add(
        "--plane",
        nargs=6,
        type=float,
        metavar=(*"RAS", "NR", "NA", "NS"),
        help="a point, and a normal that points to the side that is removed",
    )
    add("--wedge", dest="wedges", nargs="+", action="extend", type=int, metavar="N", help="lesion numbers")
    add(
        "--wedge-margin",
        dest="wedge_margin_mm",
        type=float,
        metavar="MM",
        help=f"default: {WEDGE_MARGIN_MM:g}",
    )
    add("--middle-vein", choices=MIDDLE_VEIN, help="cut beside the middle hepatic vein, to keep or take it")
    add = parser.add_argument_group("Remnant").add_argument
    add("--height", type=float, metavar="CM", help="of an adult, for the standardised share")
    add("--weight", type=float, metavar="KG", help="of an adult, for the standardised share")
    add("--confirm", action="store_true", help="state that you checked this segmentation's outline and cut")


def run(args: argparse.Namespace) -> None:
    cut = _chosen_cut(args)
    with terminal_progress() as progress:
        findings = measure.read_input(args, progress)
        from ..planning import couinaud, resection, summary
        from ..vessels.editing import rename_vein
        from .summary import print_summary

        progress("Planning", 0.4)
        for name, *point in args.vein:
            findings = rename_vein(findings, point, None if name == "none" else name)
        findings = couinaud.divide(findings, {name: point for name, *point in args.landmark})
        if args.new_cut:
            findings = resection.clear_resection(findings)
        if cut:
            findings = resection.change_cut(findings, **cut)
        if args.height is not None or args.weight is not None:
            findings = resection.with_body(findings, args.height, args.weight)
        if args.confirm:
            findings = resection.confirm(findings, outline=True, cut=True)
        findings = summary.refresh(findings)
        progress("Writing the report", 0.6)
        findings.save(args.output, **options.chosen_exports(args))
    print(*summary.summarise(findings)["lines"], sep="\n")
    print_summary(findings, args.output)


def _chosen_cut(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords for `plan_resection`, having refused what can be refused before reading."""
    from ..planning.choices import Cut

    cut = {name: getattr(args, name) for name in asdict(Cut()) if getattr(args, name) is not None}
    Cut(**cut)
    if args.confirm and (cut or args.landmark or args.vein):
        raise InputError(
            "A cut cannot be confirmed before it is seen. Plan it, look at it, then use --confirm."
        )
    return cut
