"""The stored pixel values of a DICOM file, whatever its compression."""

import itertools
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.pixels import iter_pixels, pixel_array

from ...errors import InputError
from ..stored import grey
from .headers import Frame, damaged, parsing, read_dataset

_PIXEL_FORMAT = (
    "Rows", "Columns", "SamplesPerPixel", "PlanarConfiguration", "PhotometricInterpretation",
    "NumberOfFrames", "BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation", "PixelData",
)  # fmt: skip


def stored_pixels(frames: Sequence[Frame]) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the index in `frames` and the grey, unscaled pixels of each, reading every file once."""
    wanted: dict[Path, dict[int, int]] = {}
    for place, frame in enumerate(frames):
        wanted.setdefault(frame.path, {})[frame.index] = place
    for path, places in wanted.items():
        with parsing(path):
            images = _decoded(path, read_dataset(path, pixels=True))
        for index in range(max(places) + 1):
            with parsing(path):
                pixels = next(images)
            if index in places:
                yield places[index], pixels if pixels.ndim == 2 else grey(pixels)


def _decoded(path: Path, dataset: Dataset) -> Iterator[np.ndarray]:
    if "PixelData" not in dataset:
        raise damaged(path)
    images = iter_pixels(dataset)
    if dataset.file_meta.TransferSyntaxUID in uid.JPEG2000TransferSyntaxes:
        # The iterator fails where it has to correct the sign.
        images = (pixel_array(dataset, index=index) for index in itertools.count())
    try:
        first = next(images)
    except (RuntimeError, NotImplementedError):  # pydicom has no plug-in that can decode it
        return iter(_decoded_by_gdcm(path, dataset))
    return itertools.chain([first], images)


def are_alike(first: Frame, second: Frame) -> bool:
    """Tell whether two frames hold the same values. One that cannot be read is refused when it is needed."""
    try:
        values = [next(stored_pixels([each]))[1] * each.slope + each.intercept for each in (first, second)]
    except InputError:
        return False
    return np.array_equal(*values)


def _decoded_by_gdcm(path: Path, dataset: Dataset) -> np.ndarray:
    """Decode what pydicom has no plug-in for.

    SimpleITK reads only files, and would apply the first frame's slope to all frames. So it gets a
    copy that holds the pixels and nothing else, which also leaves no identifier on the disk.
    """
    import SimpleITK as sitk

    from ..itk import decoding

    bare = Dataset(
        {dataset[keyword].tag: dataset[keyword] for keyword in _PIXEL_FORMAT if keyword in dataset}
    )
    if bare.SamplesPerPixel == 1:
        bare.PhotometricInterpretation = "MONOCHROME2"  # or GDCM would invert MONOCHROME1
    bare.SOPClassUID = uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    bare.SOPInstanceUID = uid.generate_uid()
    bare.file_meta = FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = dataset.file_meta.TransferSyntaxUID
    with tempfile.TemporaryDirectory() as folder, decoding(path):
        bare.save_as(Path(folder, "pixels.dcm"), enforce_file_format=True)
        return sitk.GetArrayFromImage(sitk.ReadImage(str(Path(folder, "pixels.dcm")), imageIO="GDCMImageIO"))
