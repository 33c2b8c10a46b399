"""Small scans in every format, written without the library's own code."""

import itertools
import tempfile
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate, generate_frames

from LiverFuzzySegLib import Grid, Volume

LPS = np.array([-1, -1, 1])
SHRINK = 0.625
PATIENT = "Quixote^Alonso"
PATIENT_ID = "MRN-7731905"
ORIENTATIONS = list(itertools.product(itertools.permutations(range(3)), itertools.product((1, -1), repeat=3)))


def noise_scan(slices=10, seed=0):
    """Return HU in which no two slices, rows or columns are alike, so that any misplacement shows."""
    voxels = np.random.default_rng(seed).integers(-1000, 1500, (slices, 32, 36)).astype(np.int16)
    steps = [(0, 0, 2.5), (0, -0.75, 0), (-0.875, 0, 0)]
    return Volume(voxels, Grid.from_steps(voxels.shape, steps, (31.5, -12.25, -140)).ijk_to_ras)


def shrunk(volume):
    """Return a smaller patient. The stages work in millimetres, so this is what makes them quick."""
    return Volume(volume.voxels, np.diag([SHRINK, SHRINK, SHRINK, 1]) @ volume.ijk_to_ras)


def reordered(volume, order, signs):
    """Return the same anatomy, stored in another axis order and with flips."""
    voxels = volume.voxels.transpose(order)[tuple(slice(None, None, sign) for sign in signs)]
    steps = volume.grid.steps[list(order)]
    origin = volume.grid.to_ras([0, 0, 0]) + (np.array(signs) < 0) * (np.array(voxels.shape) - 1) @ steps
    grid = Grid.from_steps(voxels.shape, steps * np.array(signs)[:, None], origin)
    return Volume(np.ascontiguousarray(voxels), grid.ijk_to_ras)


def tilted(volume, rows_a_slice=1, outside=-1000):
    """Return the same anatomy on a sheared grid, without any interpolation."""
    slices, rows, columns = volume.voxels.shape
    voxels = np.full((slices, rows + rows_a_slice * slices, columns), outside, volume.voxels.dtype)
    for k in range(slices):
        voxels[k, rows_a_slice * k : rows_a_slice * k + rows] = volume.voxels[k]
    steps = volume.grid.steps - np.outer([rows_a_slice, 0, 0], volume.grid.steps[1])
    return Volume(voxels, Grid.from_steps(voxels.shape, steps, volume.grid.to_ras([0, 0, 0])).ijk_to_ras)


def assert_same(read, written):
    read, written = read.canonical(), written.canonical()
    np.testing.assert_array_equal(read.voxels, written.voxels)
    np.testing.assert_allclose(read.grid.corners(), written.grid.corners(), atol=0.01)


def write_image(path, volume):
    """Write NIfTI, NRRD or MetaImage, whatever the letter case of the extension."""
    path.parent.mkdir(parents=True, exist_ok=True)
    plain = path.with_name("image" + "".join(path.suffixes).lower())
    voxels = volume.voxels.astype(np.uint8) if volume.voxels.dtype == bool else volume.voxels
    if ".nii" in plain.name:
        nibabel.Nifti1Image(voxels.T, volume.ijk_to_ras, dtype=voxels.dtype).to_filename(plain)
    else:
        sitk.WriteImage(placed(sitk.GetImageFromArray(voxels), volume), str(plain), useCompression=True)
    return plain.rename(path)


def placed(image, volume):
    image.SetSpacing(volume.spacing[::-1].tolist())
    image.SetOrigin((volume.ijk_to_ras[:3, 3] * LPS).tolist())
    image.SetDirection((volume.ijk_to_ras[:3, :3] * LPS[:, None] / volume.spacing[::-1]).ravel().tolist())
    return image


def write_segmentation(path, volume, segments):
    """Write a `.seg.nrrd` from (name, layer, label value, mask, tags)."""
    layers = np.zeros((*volume.voxels.shape, 1 + max(segment[1] for segment in segments)), np.uint8)
    for _, layer, value, mask, _ in segments:
        layers[mask, layer] = value
    is_layered = layers.shape[-1] > 1
    image = placed(sitk.GetImageFromArray(layers if is_layered else layers[..., 0], is_layered), volume)
    for index, (name, layer, value, _, tags) in enumerate(segments):
        fields = {"ID": f"id{index}", "Name": name, "Layer": layer, "LabelValue": value, "Tags": tags}
        for key, text in fields.items():
            image.SetMetaData(f"Segment{index}_{key}", str(text))
    sitk.WriteImage(image, str(path), useCompression=True)
    return path


def dicom_slices(volume, *, number=3, slopes=None, **attributes):
    """Return a CT dataset for each slice, stored as uint16 with an intercept."""
    grid, datasets = volume.grid, []
    series_uid = uid.generate_uid(entropy_srcs=[str(number)])
    for k, pixels in enumerate(volume.voxels):
        slope = 1 if slopes is None else slopes[k]
        dataset = _dataset(
            SOPClassUID=uid.CTImageStorage,
            SOPInstanceUID=uid.generate_uid(),
            StudyInstanceUID="1.2.826.0.1.3680043.8.498.1",
            FrameOfReferenceUID="1.2.826.0.1.3680043.8.498.2",
            SeriesInstanceUID=series_uid,
            SeriesNumber=number,
            SeriesDescription="Abdomen",
            Modality="CT",
            ImageType=["ORIGINAL", "PRIMARY", "AXIAL"],
            PatientName=PATIENT,
            PatientID=PATIENT_ID,
            StudyDate="20190304",
            AcquisitionTime="101500",
            InstanceNumber=k + 1,
            ImagePositionPatient=_decimals(grid.to_ras((k, 0, 0)) * LPS),
            ImageOrientationPatient=_decimals((grid.steps / grid.spacing[:, None] * LPS)[:0:-1].ravel()),
            PixelSpacing=_decimals(grid.spacing[1:]),
            SliceThickness=f"{grid.spacing[0]:.4f}",
            RescaleSlope=slope,
            RescaleIntercept=-1100,
            **dict.fromkeys(
                ["PatientBirthDate", "PatientSex", "StudyTime", "StudyID", "AccessionNumber"], ""
            ),
        )
        dataset.set_pixel_data(np.rint((pixels + 1100) / slope).astype(np.uint16), "MONOCHROME2", 16)
        dataset.update(_dataset(**attributes))
        datasets.append(dataset)
    return datasets


def write_dicom(folder, datasets, prefix="IM"):
    """Write files without extensions whose names are in no useful order."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{prefix}{name}" for name in np.random.default_rng(1).permutation(len(datasets))]
    for dataset, path in zip(datasets, paths, strict=True):
        dataset.save_as(path, enforce_file_format=True)
    return paths


def enhanced(datasets):
    """Return one multi-frame dataset of these slices, in the order given."""
    result = _dataset()
    result.update(datasets[0])
    result.file_meta = FileMetaDataset()
    result.SOPClassUID = uid.EnhancedCTImageStorage
    groups = {
        "PlanePositionSequence": ["ImagePositionPatient"],
        "PixelValueTransformationSequence": ["RescaleSlope", "RescaleIntercept"],
        "PlaneOrientationSequence": ["ImageOrientationPatient"],
        "PixelMeasuresSequence": ["PixelSpacing", "SliceThickness"],
    }

    def macros(dataset, names):
        return _dataset(
            **{name: [_dataset(**{key: dataset.get(key) for key in groups[name]})] for name in names}
        )

    result.PerFrameFunctionalGroupsSequence = [macros(dataset, list(groups)[:2]) for dataset in datasets]
    result.SharedFunctionalGroupsSequence = [macros(datasets[0], list(groups)[2:])]
    for keyword in itertools.chain(*groups.values()):
        del result[keyword]
    result.set_pixel_data(np.array([dataset.pixel_array for dataset in datasets]), "MONOCHROME2", 16)
    return result


def compressed(dataset, syntax):
    """Compress in place. GDCM encodes what pydicom cannot."""
    compressor = {uid.JPEGLosslessSV1: "JPEG", uid.JPEG2000Lossless: "JPEG2000"}.get(syntax)
    if not syntax.is_compressed:
        dataset.file_meta.TransferSyntaxUID = syntax
        return dataset
    if not compressor:
        dataset.compress(syntax)
        return dataset
    frames = []
    with tempfile.TemporaryDirectory() as folder:
        for pixels in dataset.pixel_array.reshape(-1, dataset.Rows, dataset.Columns):
            sitk.WriteImage(sitk.GetImageFromArray(pixels), f"{folder}/a.dcm", True, compressor=compressor)
            encoded = pydicom.dcmread(Path(folder, "a.dcm"))
            assert encoded.file_meta.TransferSyntaxUID == syntax
            frames += generate_frames(encoded.PixelData, number_of_frames=1)
    dataset.PixelData, dataset.file_meta.TransferSyntaxUID = encapsulate(frames), syntax
    dataset["PixelData"].VR, dataset["PixelData"].is_undefined_length = "OB", True
    return dataset


def cut(path, keep):
    """Truncate a file to a share of its bytes, or to a number of them."""
    content = path.read_bytes()
    path.write_bytes(content[: int(keep * len(content)) if isinstance(keep, float) else keep])
    return path


def _dataset(**attributes):
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def _decimals(values):
    return [f"{value:.6f}" for value in values]
