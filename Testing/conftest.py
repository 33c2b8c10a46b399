"""Fixtures that many subjects share. They import lazily, because the Slicer tests have no numba."""

import pytest


@pytest.fixture(scope="session")
def phantom():
    from LiverFuzzySegLib.phantom.abdomen import make_phantom

    return make_phantom((2.5, 1.5, 1.5))


@pytest.fixture(scope="session")
def true_findings(phantom):
    return phantom.findings()


@pytest.fixture(scope="session")
def findings(phantom):
    """What the pipeline finds in the phantom when it is given the liver."""
    from LiverFuzzySegLib.pipeline import segment

    return segment(phantom.ct, phantom.liver)


@pytest.fixture(scope="session")
def phantom_files(tmp_path_factory, phantom):
    """A folder with ct.nii.gz and liver.nii.gz."""
    import nibabel

    folder = tmp_path_factory.mktemp("phantom")
    for name, volume in (("ct", phantom.ct), ("liver", phantom.liver)):
        image = nibabel.Nifti1Image(volume.voxels.T.astype("int16"), volume.ijk_to_ras)
        image.to_filename(folder / f"{name}.nii.gz")
    return folder


@pytest.fixture(scope="session")
def study():
    """The phantom in the portal phase, and its arterial and unenhanced scans."""
    from LiverFuzzySegLib.phantom.study import make_study

    return make_study((3, 2, 2))


@pytest.fixture(scope="session")
def study_findings(study):
    """What the pipeline finds in three phases when it is given the liver."""
    from LiverFuzzySegLib.pipeline import segment

    phantom, phases = study
    return segment(phantom.ct, phantom.liver, phases=phases)
