import numpy as np
import pytest
from scipy import ndimage

from LiverFuzzySegLib.imaging.interpolation import sampled


@pytest.mark.parametrize("shape", [(4, 5, 6), (1, 3, 2)])
def test_sampling_is_linear_and_repeats_the_border(shape):
    rng = np.random.default_rng(0)
    voxels, index = rng.normal(size=shape).T.copy().T, rng.uniform(-1, 6, (3, 40, 50))
    values, within = sampled(voxels, index)
    assert values == pytest.approx(ndimage.map_coordinates(voxels, index, order=1, mode="nearest"), abs=1e-5)
    assert (within == ndimage.map_coordinates(np.ones(shape), index, order=0, mode="grid-constant")).all()
