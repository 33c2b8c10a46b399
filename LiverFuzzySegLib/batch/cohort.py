"""A whole batch, from a folder of scans to the tables."""

import shutil
from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from ..core.progress import Progress, silent
from ..errors import InputError
from ..io.limits import free_memory
from ..report.folder import REPORT, PathLike, check_free
from ..settings import Settings
from . import TIMEOUT_MINUTES
from .case import (
    STAMP,
    Case,
    Outcome,
    Recipe,
    Status,
    is_done,
    is_identified,
    read_stamp,
    remove_result,
    run_case,
)
from .dask_cluster import connect, run_on_cluster
from .discovery import find_cohort
from .local import Ended, Task, run_locally
from .overview import OVERVIEW_FILES, RECORD, write_overview

_OVERWRITING = ".overwriting"  # its date tells a resumed run which results are new already
_NOT_SHARED = Outcome(Status.FAILED, "The worker's result is not here. The output folder must be shared.")


def run_batch(
    folder: PathLike,
    output: PathLike,
    *,
    masks: PathLike | None = None,
    find_liver: bool = False,
    liver_label: str | int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float = TIMEOUT_MINUTES,
    overwrite: bool = False,
    identified: bool = False,
    stl: bool = False,
    dicom_seg: bool = False,
    dicom_sr: bool = False,
    progress: Progress | None = None,
    **settings: Any,
) -> list[dict[str, Any]]:
    """Segment every scan under a folder, and return the rows of `cases.csv`.

    Cases that an earlier run finished are kept. The workers are new processes, so a script must
    call this under ``if __name__ == "__main__":``.

    Parameters
    ----------
    masks
        A folder of liver masks that are named like the scans. By default they lie beside them.
    find_liver
        Ignore all masks.
    jobs
        The most cases at a time. By default one for each core, or for each worker of the cluster.
    scheduler
        The address of a Dask scheduler.
    timeout
        The minutes after which a case is given up.
    **settings
        Fields of `Settings`.
    """
    folder, output, progress = Path(folder).resolve(), Path(output).resolve(), progress or silent
    masks = None if masks is None else Path(masks).resolve()
    recipe = Recipe(
        settings=asdict(Settings.of(**settings)),
        exports={
            "identified": identified,
            "stl": stl,
            "dicom_seg": dicom_seg or dicom_sr,
            "dicom_sr": dicom_sr,
        },
        liver_label=None if liver_label is None else str(liver_label),
    )
    _check_choices(folder, output, masks, jobs, timeout)
    check_free(output, overwrite or (output / RECORD).exists(), names=OVERVIEW_FILES)
    with nullcontext() if scheduler is None else connect(scheduler) as client:
        cohort = find_cohort(folder, output=output, masks=masks, use_masks=not find_liver)
        if not cohort.cases:
            raise InputError("The folder holds no scans: no NIfTI, NRRD, MetaImage or DICOM series.")
        run = (
            partial(run_locally, jobs=jobs, memory_bytes=free_memory())
            if client is None
            else partial(run_on_cluster, jobs=jobs, client=client)
        )
        outcomes = _work(cohort.cases, recipe, output, overwrite, timeout, run, progress)
    passed_over = [path.relative_to(folder) for path in cohort.passed_over]
    rows = write_overview(output, recipe, outcomes, passed_over)
    _tidy(output)
    return rows


def _check_choices(folder: Path, output: Path, masks: Path | None, jobs: int | None, timeout: float) -> None:
    if not folder.is_dir():
        raise InputError("The cohort must be a folder that exists. For one scan, use 'segment'.")
    if masks and not masks.is_dir():
        raise InputError("--masks must be a folder that exists.")
    if output in (folder, masks):
        raise InputError("The results need a folder of their own. Choose another output, or a subfolder.")
    if jobs is not None and jobs < 1:
        raise InputError(f"The number of jobs must be 1 or more, not {jobs}.")
    if not timeout > 0:
        raise InputError(f"The timeout must be more than 0 minutes, not {timeout:g}.")


def _settled(cases: list[Case], recipe: Recipe, output: Path, overwrite: bool) -> dict[Case, Outcome]:
    """Return the cases that need no work, and refuse to replace a result unasked."""
    outcomes, marker = {}, output / _OVERWRITING
    _check_anonymity(cases if overwrite else [], recipe, output)
    if overwrite and not marker.exists():
        output.mkdir(parents=True, exist_ok=True)
        marker.touch()
    for case in cases:
        folder = output / case.name
        if case.refusal:
            outcomes[case] = Outcome(Status.REFUSED, case.refusal)
        elif is_done(case, recipe, folder):
            if not overwrite or (folder / STAMP).stat().st_mtime_ns > marker.stat().st_mtime_ns:
                outcomes[case] = Outcome(Status.DONE)
        elif not overwrite and (folder / REPORT).exists():
            raise InputError(
                "The output folder holds results of other scans, masks or settings, or of another version. "
                "Choose another folder, or replace them with --overwrite."
            )
    return outcomes


def _check_anonymity(replaced: list[Case], recipe: Recipe, output: Path) -> None:
    """Refuse an anonymous run into a folder in which reports that name a patient would stay."""
    staying = {stamp.parent for stamp in output.glob(f"[!.]*/{STAMP}")} - {
        output / case.name for case in replaced
    }
    if not recipe.exports["identified"] and any(map(is_identified, staying)):
        raise InputError(
            "The output folder holds reports that name patients, and this anonymous run would leave some. "
            "Choose another folder. --overwrite replaces only the cases of this cohort."
        )


def _work(
    cases: list[Case],
    recipe: Recipe,
    output: Path,
    overwrite: bool,
    timeout: float,
    run: Callable[[list[Task]], Ended],
    progress: Progress,
) -> dict[Case, Outcome]:
    outcomes = _settled(cases, recipe, output, overwrite)
    pending = [case for case in cases if case not in outcomes]
    tasks = [
        Task(partial(run_case, case, recipe, output / case.name, overwrite), case.size_bytes, 60 * timeout)
        for case in pending
    ]
    progress(_tally(outcomes, cases), 0 if tasks else 1)
    with closing(run(tasks)) as ended:
        for count, (index, outcome) in enumerate(ended, 1):
            is_lost = outcome.status is Status.DONE and not read_stamp(output / pending[index].name)
            outcomes[pending[index]] = _NOT_SHARED if is_lost else outcome
            progress(_tally(outcomes, cases), count / len(tasks))
    for case in cases:
        folder = output / case.name
        if (
            outcomes[case].status is not Status.DONE
            and not recipe.exports["identified"]
            and is_identified(folder)
        ):
            remove_result(folder)
    return {case: outcomes[case] for case in cases}


def _tally(outcomes: dict[Case, Outcome], cases: list[Case]) -> str:
    """Count, and name no case: folders often bear the patient's name, and this text ends up in logs."""
    done = sum(outcome.status is Status.DONE for outcome in outcomes.values())
    return f"{done} of {len(cases)} done" + f", {len(outcomes) - done} without a result" * (
        done < len(outcomes)
    )


def _tidy(output: Path) -> None:
    """Remove what killed workers left of results that were then never finished."""
    (output / _OVERWRITING).unlink(missing_ok=True)
    for leftover in output.glob(".*.unfinished.*"):
        shutil.rmtree(leftover, ignore_errors=True)
