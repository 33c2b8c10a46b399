"""What Slicer and the worker say to each other. Both import this, so it needs only numpy."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..core.grid import Grid
from ..core.source import Source
from ..core.volume import Volume
from ..result.codec import Record

PLACES_TAG = "LiverFuzzySeg.Places"
"""Of the liver in a scene: where its lesions have been. See `erased`."""

Key = Hashable
"""Names voxels. Equal keys mean equal voxels, so the worker may keep them between requests."""


@dataclass(frozen=True)
class ScanArgument:
    """Arrives as a `Volume`. The voxels are left out when the worker holds them.

    Attributes
    ----------
    checksum
        Of the node's voxels, if it was taken. The worker then holds the pair of `key` and this, too.
    """

    key: Key
    volume: Volume | None
    source: Source
    checksum: Hashable = None


@dataclass(frozen=True)
class MaskArgument:
    """Labels of layers. Arrives as a `Volume` of the first, with those of the others that touch it."""

    parts: list[tuple[Volume, int]]


@dataclass(frozen=True)
class SegmentArgument:
    """A segment of a scene. Several may share one layer, which is left out when the worker holds the mask."""

    id: str
    name: str
    tags: Mapping[str, str]
    key: Key
    layer: Volume | None
    label: int


@dataclass(frozen=True)
class RecordsArgument:
    """Arrives as a list of `Record` on the scan's lattice."""

    scan: ScanArgument
    segments: list[SegmentArgument]


@dataclass(frozen=True)
class LabelsArgument:
    """A label map numbered like `labels.nii.gz`. Arrives as a list of `Record` on the scan's lattice."""

    scan: ScanArgument
    labels: Volume


@dataclass(frozen=True)
class AlignedArgument:
    """The aligned phases by name, each without the voxels that the worker holds. Arrives as `Volume`s."""

    phases: dict[str, tuple[Key, Volume | None]]


@dataclass(frozen=True)
class FindingsArgument:
    """Arrives as `Findings`."""

    records: RecordsArgument
    aligned: AlignedArgument


@dataclass(frozen=True)
class PriorArgument:
    """The findings of another scan, with all their voxels. Arrives as `Findings`."""

    findings: FindingsArgument


@dataclass(frozen=True)
class Request:
    """Call the function that `tasks` has under the name `task`.

    With `as_changes`, the function returns findings, and the reply holds the `Changes` that turn the
    segments among the arguments into them or, with `into_blank`, an empty segmentation.
    """

    task: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    as_changes: bool = False
    into_blank: bool = False


@dataclass(frozen=True)
class Change:
    """A segment as it should be. `key` names its new voxels, and is None if they stay as they are."""

    record: Record
    key: Key | None
    recolor: bool


@dataclass(frozen=True)
class Changes:
    """The difference between a segmentation and new findings, which lie on `grid`.

    Attributes
    ----------
    phases
        The aligned phases by name, unless the findings are an edit of those that were sent.
    """

    grid: Grid
    written: list[Change]
    removed: list[str]
    order: list[str]
    phases: dict[str, Volume] = field(default_factory=dict)


@dataclass(frozen=True)
class Mesh:
    """A closed surface: its points, their outward normals, and the three points of each triangle."""

    points: np.ndarray
    normals: np.ndarray
    triangles: np.ndarray


@dataclass(frozen=True)
class Started:
    """A request follows, whose arrays pass through `folder`."""

    folder: Path


@dataclass(frozen=True)
class Cancel:
    """Give up the current request."""


@dataclass(frozen=True)
class Status:
    """The name of the stage, and the share of the request that is done."""

    stage: str
    done: float


@dataclass(frozen=True)
class Reply:
    """The end of a request. The first one, which nobody asked for, says that the worker is ready.

    Attributes
    ----------
    held
        The voxels that the next request need not send.
    seconds
        How long the task itself took.
    refusal, failure, details
        Why the input was refused, or else what went wrong and the traceback.
    """

    value: Any = None
    held: frozenset[Key] = field(default_factory=frozenset)
    seconds: float = 0.0
    refusal: str = ""
    failure: str = ""
    details: str = ""
