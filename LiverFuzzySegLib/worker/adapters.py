"""Library calls in the form in which Slicer asks for them."""

import functools
import gc
import threading
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import adoption, pipeline, review
from ..anatomy.scan import prepare_ct
from ..core.progress import Progress, silent
from ..core.volume import Volume
from ..following import follow_up
from ..followup.views import with_prior_views
from ..lesions.clicks import outline_across, outline_at
from ..phantom.abdomen import Lesion, make_phantom
from ..phantom.later import make_later
from ..phases.aligned import with_aligned
from ..phases.names import Stated
from ..phases.scans import records_of, with_records
from ..report import saving, signing
from ..report.tables import LESION_COLUMNS, lesion_cells
from ..result import codec
from ..result.findings import Findings, Point, Role, Segment, State, scan_digest
from ..result.signature import Signature, signature_of
from ..summary import measure_with
from .erased import boxes_of
from .meshes import mesh_of

_warm = threading.Event()


def warm_up(progress: Progress = silent) -> None:
    """Load all that the first Apply needs: the kernels, and VTK for the surfaces."""
    if not _warm.is_set():
        pipeline.warm_up(progress)
        mesh_of(Volume(np.ones((1, 1, 1), bool), np.eye(4)), smoothing=0)
        gc.collect()
        gc.freeze()  # or every full collection stops for a tenth of a second to look at the libraries
        _warm.set()


def hold(ct: Volume) -> None:
    """Do nothing with a scan, which the worker then has for the next request."""


def segment(
    ct: Volume,
    records: list[codec.Record],
    progress: Progress = silent,
    *,
    phases: list[Volume] | None = None,
    aligned: dict[str, Volume] | None = None,
    prior: Findings | None = None,
    afresh: bool = False,
    **options: Any,
) -> Findings:
    """Run the main job or, given a prior, the follow-up, keeping the user's work among `records`.

    Without `phases`, the `aligned` ones of the last run are used again. With `afresh`, for a fair time, the
    caches that the stages keep for the very object `ct` are not.
    """
    previous, ct = None, prepare_ct(replace(ct) if afresh else ct)
    if roles := {each.role for each in codec.decode_segments(records).values()}:
        if Role.LIVER not in roles:  # the user deleted it, or drew lesions first
            nothing = Segment(Role.LIVER, ct.like(np.zeros((1, 1, 1), bool)))
            records = records + codec.encode(Findings(ct, (nothing,)))
        previous = codec.decode(ct, records)
        if phases is None:
            previous = with_aligned(previous, aligned or {})
        else:
            previous = with_records(previous, (each for each in records_of(previous) if each.is_ct))
    job = pipeline.segment if prior is None else functools.partial(follow_up, prior)
    return job(ct, progress=progress, previous=previous, phases=phases or (), **options)


def adopt(
    ct: Volume, records: list[codec.Record], phases: list[Volume] | None = None, phase: Stated = None
) -> Findings:
    """Return the findings in a segmentation from elsewhere."""
    return adoption.adopt(prepare_ct(ct), records, phases=phases or (), phase=phase)


def sign(findings: Findings, prior: Findings | None, reader: str, **options: Any) -> Findings:
    """Sign the findings, with the pictures of the prior that the report will show."""
    return signing.sign(_pictured(findings, prior), reader, **options)


def save(
    findings: Findings, prior: Findings | None, folder: Path, checkpoint: Progress = silent, **options: Any
) -> None:
    """Write the files. Signed findings are written as they are."""
    is_signed = signature_of(findings) is Signature.SIGNED
    saving.save(_pictured(findings, None if is_signed else prior), folder, checkpoint=checkpoint, **options)


def _pictured(findings: Findings, prior: Findings | None) -> Findings:
    """Add the prior's views of the lesions that were added since, unless that is not the prior any more."""
    if prior is None or findings.history.get("prior") != scan_digest(prior.ct):
        return findings
    return with_prior_views(findings, prior)


def numbers(findings: Findings) -> dict[str, Any]:
    """Return all that the panel shows: the report, the rows and boxes of all lesions, and the table."""
    report, rows = measure_with(findings, list(State))
    numbers = [row["number"] for row in rows]
    table = [lesion_cells(row) for row in report["lesions"]]
    filled = [key for key in LESION_COLUMNS if any(cells[key] is not None for cells in table)]
    return {
        "report": report,
        "rows": rows,
        "boxes": dict(zip(numbers, boxes_of(map(findings.lesion, numbers)), strict=True)),
        "columns": {key: LESION_COLUMNS[key] for key in filled or LESION_COLUMNS},
        "table": table,
    }


def add_lesion(findings: Findings, points: list[Point]) -> Findings:
    """Outline the lesion at one point or across two. The reader has seen it, so it is accepted."""
    added = outline_at(findings, *points) if len(points) == 1 else outline_across(findings, *points)
    return review.accept(added, lesion_near(added, np.mean(points, axis=0)))


def lesion_near(findings: Findings, point: np.ndarray) -> int:
    """Return the number of the lesion that holds a point, or else of the one whose box is nearest."""

    def distance(lesion: Segment) -> tuple[bool, float]:
        return not lesion.mask.holds(point), float(np.linalg.norm(lesion.mask.grid.corners().mean(0) - point))

    return min(findings.lesions, key=distance).number


def lesion_holding(findings: Findings, point: Point) -> int | None:
    """Return the number of the lesion that counts and holds a point, if there is one."""
    return next((lesion.number for lesion in findings.lesions if lesion.mask.holds(point)), None)


def phantom(
    lesions: Iterable[tuple[Any, ...]] | None = None, *, later: bool = False, **options: Any
) -> dict[str, Volume]:
    """Return the CT and the true masks of `make_phantom` by name. Each lesion is the fields of a `Lesion`."""
    if lesions is not None:
        options["lesions"] = [Lesion(*fields) for fields in lesions]
    return dict(vars((make_later if later else make_phantom)(**options)))
