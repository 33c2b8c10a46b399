"""The one way in for every format. A decoder is imported only when its format is met."""

import importlib
import os
from dataclasses import replace
from pathlib import Path

from ..core.source import Source
from ..core.volume import Volume
from ..errors import InputError
from ..result.codec import Record
from .archives import Unpacked
from .folders import files_under
from .limits import check_size
from .stored import NoImages, Stored, called

AnyPath = str | os.PathLike[str]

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
        is returned.
    series
        The number, UID or description of the DICOM series, where there are several.

    Raises
    ------
    InputError
        If the image cannot be read whole and placed in the patient without a guess.
    """
    content = read_content(path, series=series)
    if isinstance(content, Volume):
        return content
    from .liver_segment import liver_among  # needs numba, which reading a scan does not

    return replace(liver_among(content), source=Source(modality="SEG", files=(Path(path).absolute(),)))


def read_content(path: AnyPath, *, series: str | int | None = None) -> Volume | list[Record]:
    """Return the image in a file or, if it is a segmentation, its segments on the file's own grid."""
    return read_stored(open_image(path, series=series))


def read_stored(stored: Stored) -> Volume | list[Record]:
    """Read the voxels behind a header, unless they are past the limits."""
    check_size(stored.shape, stored.itemsize)
    try:
        return stored.read()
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

    def read() -> Volume | list[Record]:
        content = stored.read()
        if not isinstance(content, Volume):
            return content
        return replace(content, source=replace(content.source, unpacked=unpacked))

    return replace(stored, read=read, read_as_mask=None)


def extension(path: Path) -> str:
    """Return the ending that tells a file's format, in lower case; for DICOM and all else, nothing."""
    endings = (ARCHIVE, *(ending for endings in _OPENERS for ending in endings))
    return next((ending for ending in endings if path.name.lower().endswith(ending)), "")
