"""Segment every scan under a folder, and write tables of all cases and lesions.

Run the same command again to resume: finished cases are kept.
"""

import argparse
from pathlib import Path

from ..batch import TIMEOUT_MINUTES
from . import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="FOLDER", type=Path, help="image files and DICOM series, at any depth"
    )
    options.add_output(parser)
    livers = parser.add_argument_group(
        "Liver masks", "By default liver.nii.gz or SCAN_liver.nii.gz beside a scan is used, in any format."
    )
    source = livers.add_mutually_exclusive_group()
    source.add_argument(
        "--masks", metavar="FOLDER", type=Path, help="take masks named like the scans from here"
    )
    source.add_argument("--find-liver", action="store_true", help="ignore all masks")
    livers.add_argument("--liver-label", metavar="LABEL", help="the liver's number or name in every mask")
    work = parser.add_argument_group("Workers")
    work.add_argument("--jobs", metavar="N", type=int, help="the most cases at a time (default: one a core)")
    work.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask cluster, which shares the files"
    )
    work.add_argument(
        "--timeout",
        metavar="MINUTES",
        type=float,
        default=TIMEOUT_MINUTES,
        help="give a case up after this time (default: %(default)s)",
    )
    options.add_exports(parser)
    options.add_settings(parser)


def run(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from ..batch.case import Status
    from ..batch.cohort import run_batch

    bars: list[tqdm] = []

    def show(stage: str, done: float) -> None:
        if not bars:  # not before the work begins, so that a refusal is the only message
            bars.append(
                tqdm(desc=stage, total=1, mininterval=0, bar_format="{desc} |{bar}| {elapsed}<{remaining}")
            )
        bars[0].set_description_str(stage, refresh=False)
        bars[0].update(done - bars[0].n)

    choices = {
        name: getattr(args, name)
        for name in ("masks", "find_liver", "liver_label", "jobs", "scheduler", "timeout")
    }
    choices |= options.chosen_exports(args) | options.chosen_settings(args)
    try:
        rows = run_batch(args.folder, args.output, progress=show, **choices)
    finally:
        for bar in bars:
            bar.close()
    done = [row for row in rows if row["status"] == Status.DONE]
    given, warned = (sum(bool(row[column]) for row in done) for column in ("liver_mask", "warnings"))
    print(f"{len(done)} of {len(rows)} cases done: {given} with a given liver mask, {warned} with warnings.")
    print(f"Check them in {args.output / 'index.html'}")
    if len(done) < len(rows):
        raise ChildProcessError(f"no result for {len(rows) - len(done)} of the cases. cases.csv says why.")
