import numpy as np
import pytest

from LiverFuzzySegLib.imaging.filters import gaussian
from LiverFuzzySegLib.imaging.tubularity import directions, tubularity

OFFSETS = np.moveaxis(np.indices((33, 33, 33)) - 16.0, 0, -1)
MIDDLE = (16, 16, 16)
ISOTROPIC = np.ones(3)


def bell(squared_distance, sigma):
    return 100 * np.exp(-squared_distance / (2 * sigma**2))


def tube(direction, sigma, offsets=OFFSETS):
    return bell(np.square(np.cross(offsets, direction / np.linalg.norm(direction))).sum(axis=-1), sigma)


@pytest.mark.parametrize("seed", range(4))
def test_a_tube_gets_its_own_height_and_direction_at_any_angle_and_width(seed):
    direction = np.random.default_rng(seed).normal(size=3)
    for sigma in (2, 4):
        image = tube(direction, sigma)
        assert tubularity(image, ISOTROPIC, (2, 4))[MIDDLE] == pytest.approx(100, rel=0.08)
    along = directions(image, np.array([MIDDLE]))[0]
    assert abs(along @ direction) / np.linalg.norm(direction) > 0.999


def test_scales_are_millimetres():
    spacing = np.array([1.5, 0.7, 0.7])
    image = tube(np.array([1.0, 2, 1]), 3, OFFSETS * spacing)
    assert tubularity(image, spacing, [3])[MIDDLE] == pytest.approx(100, rel=0.08)


@pytest.mark.parametrize(
    "image",
    [
        bell(np.square(OFFSETS).sum(axis=-1), 3),
        bell(np.square(OFFSETS @ [0.6, 0.8, 0]), 3),
        -tube(np.array([0.0, 1, 1]), 3),
        np.full(OFFSETS.shape[:3], 70),
    ],
    ids=["ball", "sheet", "dark tube", "constant"],
)
def test_other_shapes_get_nothing(image):
    assert tubularity(image, ISOTROPIC, (2, 3))[MIDDLE] < 2


def test_the_kernel_agrees_with_numpys_eigenvalues_and_keeps_to_the_wanted_voxels():
    rng = np.random.default_rng(0)
    image, wanted = rng.normal(0, 100, (14, 15, 16)), rng.random((14, 15, 16)) < 0.5
    smooth = gaussian(image, ISOTROPIC, 1.5).astype(float)

    def bend(a, b):
        if a == b:
            return np.roll(smooth, 1, a) + np.roll(smooth, -1, a) - 2 * smooth
        return np.gradient(np.gradient(smooth, axis=a), axis=b)

    hessians = np.array([[bend(a, b) for a in range(3)] for b in range(3)]).transpose(2, 3, 4, 0, 1)
    values = np.linalg.eigvalsh(hessians * 1.5**2)
    _, across, along = np.moveaxis(values, -1, 0)
    expected = np.maximum(4 * (-across - np.where(along < 0, -along, along / 4)), 0) * (values.sum(-1) < 0)
    inner = (slice(1, -1),) * 3
    assert expected[inner].max() > 10
    found = tubularity(image, ISOTROPIC, [1.5], wanted)
    np.testing.assert_allclose(found[inner], (expected * wanted)[inner], atol=0.1)
