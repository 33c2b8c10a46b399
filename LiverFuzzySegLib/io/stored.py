"""What the readers of all formats share."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.threads import together
from ..core.volume import Volume
from ..errors import InputError
from ..phases.names import MOST_SCANS
from ..result.codec import Record

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
LABEL_ID = "Label_"
STDERR_LOCK = threading.Lock()  # while a decoder holds it, what any thread prints there is lost


class NoImages(InputError):
    """A folder holds no DICOM images."""


@dataclass(frozen=True)
class Study:
    """Scans that may be the contrast phases of one study, and what to tell the user if they are not."""

    read: Callable[[], list[Volume]]
    refusal: str


@dataclass(frozen=True)
class Stored:
    """An image whose header has been read, and whose voxels have not.

    Attributes
    ----------
    shape, itemsize
        The size [k, j, i], and the bytes that a voxel will take.
    read
        Returns the image or, if the file is a segmentation, its segments on the file's own grid.
    read_as_mask
        Takes the place of `read` for a mask, where that differs.
    is_drawn
        It holds contours, so its shape is that of no image.
    study
        Takes the place of `read` for a CT, where there are several scans. `itemsize` counts them all.
    """

    shape: tuple[int, ...]
    itemsize: int
    read: Callable[[], Volume | list[Record]]
    read_as_mask: Callable[[], Volume | list[Record]] | None = None
    is_drawn: bool = False
    study: Study | None = None

    def read_beside(self, other: Callable[[], object]) -> "Stored":
        """Return a header whose voxels are read while other work is done, on a second thread."""

        def beside(read: Callable[[], Any]) -> Callable[[], Any]:
            return lambda: together(other, read)[1]

        study = self.study and replace(self.study, read=beside(self.study.read))
        return replace(self, read=beside(self.read), study=study)


def called(path: Path) -> str:
    """Return what a message calls a file. Its name and its folders are often the patient's."""
    ending = re.search(r"(\.seg|\.nii)?\.[a-z]{2,4}$", path.name.lower())
    return f"The {ending[0]} file" if ending else "The file"


def damaged(path: Path) -> InputError:
    """Return the refusal of a broken file."""
    return InputError(f"{called(path)} is truncated or damaged. Copy or export it again.")


@contextmanager
def concerning(role: str) -> Iterator[None]:
    """Say which input a refusal is about, where a command has several."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{role}: {error}") from error


def several(shape: tuple[int, ...], itemsize: int, study: Study) -> Stored:
    """Return the header of several scans, which are refused where one image is needed."""

    def refuse() -> Volume:
        raise InputError(study.refusal)

    return Stored(shape, itemsize, refuse, study=study)


def frames_4d(shape: tuple[int, ...], itemsize: int, count: int, read: Callable[[], list[Volume]]) -> Stored:
    """Return the header of a 4D image, unless its frames are more than the phases of a study."""
    refusal = (
        f"This is a 4D image with {count} frames, not one 3D CT. Save the portal venous phase on its own."
    )
    if count > MOST_SCANS:
        raise InputError(refusal)
    return several(shape, itemsize * count, Study(read, refusal))


def grey(channels: np.ndarray) -> np.ndarray:
    """Return the one channel of RGB or RGBA voxels whose colours are equal, or refuse them."""
    if (channels[..., :3] != channels[..., :1]).any():
        raise InputError("This is a colour image, not a CT. Only grey images can be read.")
    return np.ascontiguousarray(channels[..., 0])


def labelled_records(labels: Volume, names: Mapping[int, str]) -> list[Record]:
    """Return a record for each of the named labels that a label map holds. Its id ends in the label."""
    from scipy import ndimage

    whole = (
        labels.voxels
        if labels.voxels.dtype.kind in "iu"
        else np.rint(np.nan_to_num(labels.voxels)).astype("i4")
    )
    boxes = ndimage.find_objects(whole, max(names))
    parts = {label: labels.like(whole).cropped(box) for label in names if (box := boxes[label - 1])}
    return [
        Record(f"{LABEL_ID}{key}", names[key], part.like(part.voxels == key)) for key, part in parts.items()
    ]


def stacked(shape: tuple[int, ...], parts: Iterable[tuple[int | slice, np.ndarray]]) -> np.ndarray:
    """Gather rescaled slices as int16, or as float32 from the first one that int16 would change."""
    voxels = np.empty(shape, np.int16)
    for where, values in parts:
        with np.errstate(invalid="ignore", over="ignore"):
            voxels[where] = values
            if voxels.dtype == np.int16 and not np.array_equal(voxels[where], values):
                voxels = voxels.astype(np.float32)
                voxels[where] = values
    return voxels
