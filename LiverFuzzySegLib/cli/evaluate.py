"""Compare a result with a reference: one pair, or two folders of cases.

Either side is a result's folder, a .seg.nrrd, a DICOM SEG, a label map, a mask, or a folder of masks
such as liver.nii.gz and lesion.nii.gz. In folders of cases, those of the same name are paired.
"""

import argparse
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..evaluation.figures import FIGURES, STRUCTURES
from .terminal import terminal_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT", type=Path, help="what is to be judged")
    parser.add_argument("reference", metavar="REFERENCE", type=Path, help="what is taken to be true")
    parser.add_argument(
        "--structure", choices=STRUCTURES, help="compare only this, and take a plain mask to show it"
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
    parser.add_argument(
        "-o", "--output", metavar="OUT", type=Path, help="a folder for the figures and the plot of Dice"
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="replace an evaluation that is already there"
    )


def run(args: argparse.Namespace) -> None:
    from ..evaluation.cohort import FILES, evaluate_cases, write_evaluation
    from ..report.folder import check_free, result_folder

    inputs = (args.result, args.reference)
    if args.output:
        check_free(args.output, args.overwrite, inputs, FILES)
    with terminal_progress() as progress:
        evaluation = evaluate_cases(*inputs, structure=args.structure, progress=progress)
    if args.output:
        with result_folder(args.output, args.overwrite, inputs) as staging:
            write_evaluation(staging, evaluation)
    if args.json:
        print(json.dumps(evaluation, indent=2))
    else:
        _print_tables(evaluation)
        print(f"\nTables and plot: {args.output}" if args.output else "\nAdd -o OUT for tables and a plot.")


def _print_tables(evaluation: Mapping[str, Any]) -> None:
    cases, names = evaluation["cases"], list(evaluation["summary"])
    if len(cases) == 1:
        title, columns = next(iter(cases.items()))
    else:
        rows = {case: [scores.get(name, {}).get("dice") for name in names] for case, scores in cases.items()}
        _print_table("Dice", names, [(case, values, 3) for case, values in rows.items()])
        print()
        title = f"Mean of {len(cases)} cases"
        columns = {
            name: {figure: spread["mean"] for figure, spread in figures.items()}
            for name, figures in evaluation["summary"].items()
        }
    figures = [
        (heading, [columns[name].get(key) for name in names], max(digits, int(len(cases) > 1)))
        for key, (heading, digits) in FIGURES.items()
        if any(key in column for column in columns.values())
    ]
    _print_table(title, names, figures)
    for reason in dict.fromkeys(evaluation["skipped"].values()):
        left_out = [case for case, why in evaluation["skipped"].items() if why == reason]
        print(f"Left out, {', '.join(left_out)}: {reason}")


def _print_table(title: str, names: list[str], rows: list[tuple[str, list[float | None], int]]) -> None:
    width = max(len(title), *(len(heading) for heading, _, _ in rows))
    print(title.ljust(width) + "".join(f"{name.capitalize():>13}" for name in names))
    for heading, values, digits in rows:
        cells = ("-" if value is None else f"{value:z.{digits}f}" for value in values)
        print(heading.ljust(width) + "".join(f"{cell:>13}" for cell in cells))
