"""Evaluating many cases, and writing the tables and the plot."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ..core.progress import Progress, silent
from ..errors import InputError
from ..io.reading import extension
from ..io.segmentations import stem
from ..report.tables import write_csv
from .figures import FIGURES, STRUCTURES
from .scores import Figures, evaluate
from .structures import case_files

FILES = ("evaluation.json", "evaluation.csv", "dice.png")


def evaluate_cases(
    result: Path, reference: Path, *, structure: str | None = None, progress: Progress = silent
) -> dict[str, Any]:
    """Evaluate one pair, or the cases of the same name in two folders.

    Returns
    -------
    dict
        ``cases`` has what `evaluate` gives for each name, ``summary`` the distribution of each
        figure of each structure, and ``skipped`` the reason for each case that has no figures.
    """
    if not _holds_cases(result) or not _holds_cases(reference):
        cases = {stem(reference.absolute()): evaluate(result, reference, structure=structure)}
        return {"cases": cases, "summary": _summary(cases), "skipped": {}}
    results, references = _cases_in(result, "results"), _cases_in(reference, "references")
    skipped = dict.fromkeys(sorted(references.keys() - results.keys()), "no result")
    skipped |= dict.fromkeys(sorted(results.keys() - references.keys()), "no reference")
    names, cases = sorted(results.keys() & references.keys()), {}
    if not names:
        raise InputError("The two folders have no case in common. Cases are paired by their names.")
    for done, name in enumerate(names):
        progress(f"Case {done + 1} of {len(names)}", done / len(names))
        try:
            cases[name] = evaluate(results[name], references[name], structure=structure)
        except InputError as refusal:
            skipped[name] = str(refusal)
    if not cases:
        raise InputError(f"No case could be evaluated. {skipped[names[0]]}")
    return {"cases": cases, "summary": _summary(cases), "skipped": skipped}


def write_evaluation(folder: Path, evaluation: dict[str, Any]) -> None:
    """Write `FILES` for what `evaluate_cases` returned."""
    content, table, plot = (folder / name for name in FILES)
    content.write_text(json.dumps(evaluation, indent=2), encoding="utf-8")
    rows = (
        {"case": case, "structure": structure, **figures}
        for case, scores in evaluation["cases"].items()
        for structure, figures in scores.items()
    )
    write_csv(table, ("case", "structure", *FIGURES, "within"), rows)
    _plot_dice(plot, {name: _values(evaluation["cases"], name, "dice") for name in evaluation["summary"]})


def _holds_cases(path: Path) -> bool:
    return path.is_dir() and not case_files(path)


def _cases_in(folder: Path, role: str) -> dict[str, Path]:
    cases: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        is_case = not path.name.startswith(".") and (case_files(path) if path.is_dir() else extension(path))
        if is_case and cases.setdefault(stem(path), path) != path:
            raise InputError(f"Two of the {role} have the same name but for its ending. Keep one.")
    return cases


def _values(cases: dict[str, dict[str, Figures]], structure: str, figure: str) -> list[float]:
    rows = (scores.get(structure, {}) for scores in cases.values())
    return [row[figure] for row in rows if row.get(figure) is not None]


def _summary(cases: dict[str, dict[str, Figures]]) -> dict[str, dict[str, dict[str, float]]]:
    statistics: dict[str, Any] = {
        "mean": np.mean,
        "median": np.median,
        "sd": np.std,
        "min": np.min,
        "max": np.max,
    }
    return {
        structure: {
            figure: {"cases": len(values), **{name: float(of(values)) for name, of in statistics.items()}}
            for figure in FIGURES
            if (values := _values(cases, structure, figure))
        }
        for structure in STRUCTURES
        if any(structure in scores for scores in cases.values())
    }


def _plot_dice(path: Path, dice: dict[str, list[float]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((2.4 + 1.3 * len(dice), 4.2), dpi=150, layout="constrained")
    axes = figure.add_subplot(ylabel="Dice", ylim=(-0.02, 1.02), title="Dice of each case")
    labels = [
        f"{name.capitalize()}\nn = {len(values)}" + (f"\nmean {np.mean(values):.3f}" if values else "")
        for name, values in dice.items()
    ]
    axes.boxplot(
        [*dice.values()], tick_labels=labels, widths=0.55, whis=(0, 100), medianprops={"color": "black"}
    )
    for position, values in enumerate(dice.values(), 1):
        spread = np.linspace(-0.22, 0.22, len(values) + 2)[1:-1]
        axes.plot(position + spread, values, "o", color="#1f4e79", alpha=0.7, markersize=4)
    axes.grid(axis="y", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)
