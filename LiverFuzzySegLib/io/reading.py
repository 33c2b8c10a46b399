"""The one way in for every format. A decoder is imported only when its format is met."""

import importlib
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ..core.source import Source
from ..core.volume import Volume
from ..errors import InputError
from ..result.codec import Record
from .archives import Unpacked
from .folders import files_under
from .limits import check_size
from .stored import NoImages, Stored, called

AnyPath = str | os.PathLike[str]
_Content = TypeVar("_Content")

PICTURES = (".png", ".jpg", ".jpeg")
_OPENERS = {
    (".nii", ".nii.gz"): ("nifti", "open_nifti"),
    (".seg.nrrd", ".nrrd", ".nhdr"): ("itk", "open_nrrd"),
    (".mha", ".mhd"): ("itk", "open_metaimage"),
    PICTURES: ("pictures", "open_picture"),
}
ARCHIVE = ".zip"
_DICOM = ("dicom.volumes", "open_dicom")


def read_volume(path: AnyPath, *, series: str | int | None = None) -> Volume:
    """Read a scan or a mask.

    Parameters
    ----------
    path
        A NIfTI, NRRD, MetaImage, PNG or JPEG file, a DICOM folder, one file of a DICOM series, or a ZIP
        of one of these. Of a segmentation (`.seg.nrrd`, DICOM SEG or RTSTRUCT), the liver with its lesions
        is returned, and of a DICOM study or a 4D file with several contrast phases, the portal phase.
    series
        The number, UID or description of the DICOM series, where there are several.

    Raises
    ------
    InputError
        If the image cannot be read whole and placed in the patient without a guess.
    """
    return read_study(path, series=series)[0]


def read_study(path: AnyPath, *, series: str | int | None = None) -> list[Volume]:
    """Return what `read_volume` does, and after it the other contrast phases of a study or a 4D file."""
    return study_in(open_image(path, series=series), path)


def study_in(stored: Stored, path: AnyPath) -> list[Volume]:
    """Return what `read_study` does, given the header that `open_image` has read at the path."""
    if stored.study is not None:
        from ..phases.choice import portal_first

        scans = read_scans(stored)
        try:
            return [scans[index] for index in portal_first(scans)]
        except InputError as cause:
            raise InputError(f"{cause} {stored.study.refusal}") from cause
    if isinstance(content := read_stored(stored), Volume):
        return [content]
    from .liver_segment import liver_among  # needs numba, which reading a scan does not

    return [replace(liver_among(content), source=Source(modality="SEG", files=(Path(path).absolute(),)))]


def read_scans(stored: Stored) -> list[Volume]:
    """Read all the scans behind a header, in the order in which they are stored."""
    if stored.study is not None:
        return _within_limits(stored, stored.study.read)
    if not isinstance(scan := read_stored(stored), Volume):
        raise InputError("This is a segmentation mask. Segmentation needs a 3D CT in Hounsfield units.")
    return [scan]


def read_stored(stored: Stored) -> Volume | list[Record]:
    """Read the image behind a header or, if it is a segmentation, its segments on the file's own grid."""
    return _within_limits(stored, stored.read)


def _within_limits(stored: Stored, read: Callable[[], _Content]) -> _Content:
    check_size(stored.shape, stored.itemsize)
    try:
        return read()
    except MemoryError as error:
        raise InputError(
            "The image is too large for the memory at hand. Close other programs, or crop it to the abdomen."
        ) from error


def open_image(path: AnyPath, *, series: str | int | None = None) -> Stored:
    """Read only the header of an image."""
    file = Path(path).absolute()
    subject = called(file) if extension(file) else "The file or folder"
    if not os.access(file, os.F_OK):
        raise InputError(f"{subject} does not exist.")
    if not os.access(file, os.R_OK) or not (file.is_file() or file.is_dir()):
        raise InputError(f"{subject} cannot be read. Check that you may open it.")
    known = extension(file) if file.is_file() else ""
    if known == ARCHIVE:
        return _open_archive(file, series)
    module, name = next((opener for endings, opener in _OPENERS.items() if known in endings), _DICOM)
    opener = getattr(importlib.import_module(f"{__package__}.{module}"), name)
    if not known:
        return opener(file, None if series is None else str(series))
    if series is not None:
        raise InputError(f"{subject} is not DICOM, so it has no series to choose.")
    return opener(file)


def _open_archive(file: Path, series: str | int | None) -> Stored:
    """Open the DICOM in an archive, or else its only image."""
    unpacked = Unpacked(file)
    images = [
        each for each in files_under(unpacked.folder) if extension(each) not in ("", ARCHIVE, *PICTURES)
    ]
    try:
        stored = open_image(unpacked.folder, series=series)
    except NoImages:
        if len(images) != 1:
            raise InputError(
                f"The archive holds no DICOM, and {len(images)} other scans. It must hold one."
            ) from None
        stored = open_image(images[0], series=series)

    def kept(scan: Volume) -> Volume:
        return replace(scan, source=replace(scan.source, unpacked=unpacked))

    def read() -> Volume | list[Record]:
        return kept(content) if isinstance(content := stored.read(), Volume) else content

    if (study := stored.study) is not None:
        return replace(stored, study=replace(study, read=lambda: [kept(scan) for scan in study.read()]))
    return replace(stored, read=read, read_as_mask=None)


def extension(path: Path) -> str:
    """Return the ending that tells a file's format, in lower case; for DICOM and all else, nothing."""
    endings = (ARCHIVE, *(ending for endings in _OPENERS for ending in endings))
    return next((ending for ending in endings if path.name.lower().endswith(ending)), "")
