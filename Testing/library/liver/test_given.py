import numpy as np
import pytest

from LiverFuzzySegLib import InputError
from LiverFuzzySegLib.adoption import adopt
from LiverFuzzySegLib.liver.given import whole_organ
from LiverFuzzySegLib.result import codec


def with_liver_of(phantom, hu, lowest=-1024):
    noise = np.random.default_rng(0).normal(0, 25, phantom.ct.voxels.shape)
    return phantom.ct.like(np.where(phantom.liver.voxels, hu + noise, phantom.ct.voxels).clip(lowest))


@pytest.mark.parametrize(
    ("hu", "lowest", "said"),
    [
        (-1000, -1024, "100% of it lies on air or fat"),
        (-100, -160, "air or fat"),
        (700, -1024, "bone"),
        (-1000, -40, "lowest value"),
        (-1000, 0, "lowest value"),
    ],
)
def test_a_mask_on_other_tissue_is_refused_however_it_comes(coarse, hu, lowest, said):
    ct = with_liver_of(coarse, hu, lowest)
    with pytest.raises(InputError, match=said):
        whole_organ(ct, coarse.liver)
    for records in ([codec.Record("1", "Liver", coarse.liver)], codec.encode(coarse.findings())):
        with pytest.raises(InputError, match=said):
            adopt(ct, records)


def test_an_inverted_mask_is_refused(coarse):
    with pytest.raises(InputError, match="air or fat"):
        whole_organ(coarse.ct, coarse.liver.like(~coarse.liver.voxels))


@pytest.mark.parametrize(("hu", "lowest"), [(-25, -1024), (-25, -40), (0, 0), (20, -1024), (220, -1024)])
def test_a_fatty_necrotic_or_dense_liver_passes(coarse, hu, lowest):
    organ = whole_organ(with_liver_of(coarse, hu, lowest), coarse.liver)
    assert organ.volume_ml == pytest.approx(coarse.liver.volume_ml, rel=0.05)


def test_a_liver_that_a_wrong_spacing_has_stretched_is_refused(coarse):
    stretch = np.diag([1, 1, 10, 1])
    with pytest.raises(InputError, match="mm long"):
        whole_organ(coarse.ct.moved(stretch), coarse.liver.moved(stretch))
