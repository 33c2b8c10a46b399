import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from LiverFuzzySegLib.imaging.marching import arrival_times


@pytest.mark.parametrize("seed", range(3))
def test_fronts_arrive_when_those_of_itk_do(seed):
    rng, limit_mm = np.random.default_rng(seed), 6
    field, spacing = ndimage.gaussian_filter(rng.normal(size=(12, 20, 16)), 2), rng.uniform(0.5, 3, 3)
    core = field > np.quantile(field, 0.9)
    speed = rng.uniform(0.2, 1, field.shape) * (rng.random(field.shape) > 0.1)
    image = sitk.GetImageFromArray(np.pad(np.where(core, 0, speed), 1))
    image.SetSpacing(spacing[::-1].tolist())
    marched = sitk.FastMarching(image, (np.argwhere(core) + 1)[:, ::-1].tolist(), stoppingValue=limit_mm)
    expected = sitk.GetArrayFromImage(marched)[1:-1, 1:-1, 1:-1]
    assert 0.1 < np.mean(expected <= limit_mm) < 0.95
    np.testing.assert_allclose(
        arrival_times(core, speed, spacing, limit_mm),
        np.where(expected <= limit_mm, expected, np.inf),
        rtol=1e-4,
    )
