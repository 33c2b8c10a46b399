"""A DICOM series as a volume."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np

from ...core.volume import Volume
from ...errors import InputError
from ..folders import files_under
from ..stored import NoImages, Stored, Study, several, stacked
from .headers import Frame, Listing, damaged, list_frames
from .pixels import stored_pixels
from .segments import open_segments
from .series import Series, check_whole, choice_among, choose, list_series
from .stack import Stack, heights, stack_of
from .structure_sets import open_structure_set


def open_dicom(path: Path, wanted: str | None) -> Stored:
    """Read the headers of the series in a folder, or of the series to which a file belongs."""
    if path.is_file() and path.name.upper() != "DICOMDIR":
        listing, found = _around_file(path, whole_series=wanted is not None)
    else:
        listing = list_frames(files_under(path if path.is_dir() else path.parent))
        found = list_series(listing.frames)
    if not found and len(listing.structure_sets) == 1:
        return open_structure_set(listing.structure_sets[0])
    if not found:
        raise _nothing_found(path, listing)
    chosen = choose(found, wanted)
    if len(chosen) > 1:
        return _open_study(chosen, listing)
    check_whole(chosen[0], listing)
    return open_series(chosen[0])


def _open_study(phases: list[Series], listing: Listing) -> Stored:
    headers, refusal = [], choice_among(phases)
    for series in phases:
        try:
            check_whole(series, listing)
            headers.append(open_series(series))
        except InputError as cause:
            raise InputError(f"Series {series.label}: {cause} {refusal}") from cause
    shape = max((each.shape for each in headers), key=math.prod)
    size_bytes = sum(math.prod(each.shape) * each.itemsize for each in headers)
    study = Study(lambda: [cast(Volume, each.read()) for each in headers], refusal)
    return several(shape, math.ceil(size_bytes / math.prod(shape)), study)


def open_files(paths: Iterable[Path], frame_index: int) -> Stored:
    """Read the headers of one series. Of the phases in a multi-frame file, take the one with this frame."""
    listing = list_frames(paths)
    if listing.broken or listing.others:
        raise damaged(next(iter([*listing.broken, *listing.others])))
    found = list_series(listing.frames)
    holding = [series for series in found if any(frame.index == frame_index for frame in series.frames)]
    return open_series(choose(holding, None)[0])


def open_series(series: Series) -> Stored:
    """Put the slices of a series in order, and refuse it if they do not make one volume."""
    frames = [series.frames[index] for index in np.argsort(heights(series.frames), kind="stable")]
    if series.modality == "SEG":
        return open_segments(frames)
    if len(frames) > 1 and frames[0].is_scout:
        raise InputError("These DICOM images are scouts, films or screen captures, not slices of a 3D CT.")
    stack = stack_of(frames)
    is_whole = all(frame.slope.is_integer() and frame.intercept.is_integer() for frame in frames)
    return Stored(stack.grid.shape, 2 if is_whole else 4, partial(_read, frames, stack))


def _around_file(path: Path, *, whole_series: bool) -> tuple[Listing, list[Series]]:
    """List the series of one file: only the phase that holds it, unless the user chooses one."""
    listing = list_frames([path])
    if len(listing.frames) != 1 or listing.frames[0].source.modality == "SEG":
        return listing, list_series(listing.frames)
    own = listing.frames[0]
    listing = list_frames(dict.fromkeys([*files_under(path.parent), path]))
    found = list_series(listing.frames)
    if whole_series:
        return listing, found
    return listing, [
        series for series in found if any(frame.key[1:] == own.key[1:] for frame in series.frames)
    ]


def _nothing_found(path: Path, listing: Listing) -> InputError:
    if listing.broken:
        return damaged(next(iter(listing.broken)))
    if path.is_dir():
        return NoImages(
            "The folder holds no DICOM images. For NIfTI, NRRD or MetaImage, give the file itself."
        )
    return InputError(
        "The file is in none of these formats: NIfTI, NRRD, MetaImage, DICOM, ZIP, PNG or JPEG."
    )


def _read(frames: list[Frame], stack: Stack) -> Volume:
    rescaled = (
        (place, pixels * frames[place].slope + frames[place].intercept)
        for place, pixels in stored_pixels(frames)
    )
    voxels = stack.resampled(stacked((len(frames), *frames[0].shape), rescaled))
    source = replace(frames[0].source, files=tuple(dict.fromkeys(frame.path for frame in frames)))
    return Volume(voxels, stack.grid.ijk_to_ras, stack.described(source, frames))
