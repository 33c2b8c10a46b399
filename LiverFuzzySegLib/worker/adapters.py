"""Library calls in the form in which Slicer asks for them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import adoption, pipeline, review
from ..anatomy.scan import prepare_ct
from ..core.progress import Progress, silent
from ..core.volume import Volume
from ..lesions.clicks import outline_across, outline_at
from ..phantom.abdomen import LESIONS, Lesion, make_phantom
from ..report.tables import LESION_COLUMNS, lesion_cells
from ..result import codec
from ..result.findings import Findings, Point, Role, Segment
from ..summary import lesion_rows, measure
from .erased import boxes_of


def segment(ct: Volume, records: list[codec.Record], progress: Progress = silent, **options: Any) -> Findings:
    """Run the main job, keeping the user's work among `records`."""
    previous, ct = None, prepare_ct(ct)
    if roles := {each.role for each in codec.decode_segments(records).values()}:
        if Role.LIVER not in roles:  # the user deleted it, or drew lesions first
            nothing = Segment(Role.LIVER, ct.like(np.zeros((1, 1, 1), bool)))
            records = records + codec.encode(Findings(ct, (nothing,)))
        previous = codec.decode(ct, records)
    return pipeline.segment(ct, progress=progress, previous=previous, **options)


def adopt(ct: Volume, records: list[codec.Record]) -> Findings:
    """Return the findings in a segmentation from elsewhere."""
    return adoption.adopt(prepare_ct(ct), records)


def numbers(findings: Findings) -> dict[str, Any]:
    """Return all that the panel shows: the report, the rows and boxes of all lesions, and the table."""
    report, rows = measure(findings), lesion_rows(findings)
    numbers = [row["number"] for row in rows]
    return {
        "report": report,
        "rows": rows,
        "boxes": dict(zip(numbers, boxes_of(map(findings.lesion, numbers)), strict=True)),
        "columns": LESION_COLUMNS,
        "table": [lesion_cells(row) for row in report["lesions"]],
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


def phantom(lesions: Iterable[tuple[Any, ...]] | None = None, **options: Any) -> dict[str, Volume]:
    """Return the CT and the true masks of `make_phantom` by name. Each lesion is the fields of a `Lesion`."""
    balls = LESIONS if lesions is None else [Lesion(*fields) for fields in lesions]
    return dict(vars(make_phantom(lesions=balls, **options)))
