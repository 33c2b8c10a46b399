import numpy as np
import pytest
import skfuzzy
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.clustering.methods import percent_above_last
from LiverFuzzySegLib.clustering.solver import Problem
from LiverFuzzySegLib.settings import METHODS

BUTTERFLY = [
    (0, 0), (0, 2), (0, 4), (1, 1), (1, 2), (1, 3), (2, 2), (3, 2),
    (4, 2), (5, 1), (5, 2), (5, 3), (6, 0), (6, 2), (6, 4),
]  # fmt: skip
IRIS_CENTERS = [
    (5.003966, 3.414089, 1.482816, 0.253546),
    (5.888932, 2.761069, 4.363952, 1.397315),
    (6.775011, 3.052382, 5.646782, 2.053547),
]


@pytest.mark.parametrize("method", ["fcm", "GA-FCM"])
def test_iris_gives_the_known_centres(method):
    result = lfs.fuzzy_cmeans(load_iris().data, 3, method, tolerance=1e-9)
    np.testing.assert_allclose(result.centers, IRIS_CENTERS, atol=2e-6)
    assert result.objective == pytest.approx(60.505711, abs=1e-6)
    assert result.converged


@pytest.mark.parametrize(
    ("method", "x", "beta", "objective"),
    [("fcm", 0.854773, 0, 26.328158), ("afcm", 0.953453, 0.15, 2.561489)],
)
def test_butterfly_gives_the_known_centres(method, x, beta, objective):
    result = lfs.fuzzy_cmeans(BUTTERFLY, 2, method, tolerance=1e-9)
    np.testing.assert_allclose(result.centers, [(x, 2), (6 - x, 2)], atol=1e-6)
    assert (result.beta, result.objective) == pytest.approx((beta, objective), abs=1e-6)


def test_afcm_has_the_distances_of_its_paper_from_the_nearest_sample_to_the_farthest():
    samples = np.geomspace(1e-6, 20, 500)
    distance = Problem(samples[None], np.ones(500), 2.0, 0.5).terms(np.zeros((1, 1)))[1][0]
    np.testing.assert_allclose(distance, -np.expm1(-0.5 * samples**2), rtol=1e-14)


@pytest.mark.parametrize(("method", "xs"), [("fcm", (2.989676, 29.948866)), ("afcm", (0.872135, 5.127870))])
def test_an_outlier_captures_fcm_but_not_afcm(method, xs):
    result = lfs.fuzzy_cmeans([*BUTTERFLY, (30, 2)], 2, method, start=[(1, 1), (5, 3)], tolerance=1e-9)
    np.testing.assert_allclose(result.centers[:, 0], xs, atol=1e-5)
    assert result.labels[-1] == 1


def test_the_genetic_search_escapes_a_start_that_traps_fcm():
    rng = np.random.default_rng(0)
    samples = np.concatenate([rng.normal(mean, 2, 200) for mean in (0, 100, 130)])
    trapped, freed = (lfs.fuzzy_cmeans(samples, 3, each, start=[-1, 1, 115]) for each in ("fcm", "ga-fcm"))
    assert trapped.centers[1, 0] < 10
    np.testing.assert_allclose(freed.centers[:, 0], [0, 100, 130], atol=0.5)
    assert freed.objective < trapped.objective / 10


def test_from_one_start_as_published_fcm_is_sometimes_trapped_and_ga_fcm_never():
    rng = np.random.default_rng(0)
    samples = np.concatenate([rng.normal(mean, 4, size) for mean, size in ((0, 900), (100, 50), (160, 50))])

    def trapped(method, **options):
        runs = (lfs.fuzzy_cmeans(samples, 3, method, seed=seed, **options) for seed in range(20))
        return [abs(run.centers[1, 0] - 100) > 5 for run in runs]

    published = trapped("fcm", as_published=True)
    assert published == trapped("fcm", starts=1)
    assert sum(published) > sum(trapped("fcm", starts=50)) == sum(trapped("ga-fcm", as_published=True)) == 0


def test_the_generations_descend_to_where_the_steps_of_fcm_begin():
    found = lfs.fuzzy_cmeans(load_iris().data, 5, "ga-fcm", generations=12)
    assert len(found.generations) == 13
    assert np.all(np.diff(found.generations) <= 0)
    assert found.generations[0] > found.generations[-1] == pytest.approx(found.history[0])
    assert not lfs.fuzzy_cmeans(load_iris().data, 5, "fcm").generations.size


@pytest.mark.parametrize(
    ("objective", "percent"), [([111713500, 111713000], [0.0004, 0]), ([3, 2], [50, 0]), ([0, 0], [0, 0])]
)
def test_a_course_is_plotted_as_percent_above_its_end(objective, percent):
    assert percent_above_last(np.array(objective, float)).tolist() == percent


@pytest.mark.parametrize("fuzziness", [1.5, 2, 3])
def test_fcm_agrees_with_scikit_fuzzy(fuzziness):
    samples = np.random.default_rng(1).normal(size=(3, 400, 2)) + np.array([0, 5, 11])[:, None, None]
    samples = samples.reshape(-1, 2)
    centers, memberships, *_ = skfuzzy.cmeans(samples.T, 3, fuzziness, 1e-10, 1000, seed=0)
    order = centers[:, 0].argsort()
    ours = lfs.fuzzy_cmeans(samples, 3, "fcm", fuzziness=fuzziness, tolerance=1e-9)
    np.testing.assert_allclose(ours.centers, centers[order], atol=1e-6)
    np.testing.assert_allclose(ours.memberships, memberships[order].T, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_samples_on_the_centres_belong_to_them_alone(method):
    result = lfs.fuzzy_cmeans([3, 3, 7, 7, 7], 2, method)
    np.testing.assert_allclose(result.centers[:, 0], [3, 7])
    np.testing.assert_allclose(result.memberships[:, 0], [1, 1, 0, 0, 0], atol=1e-12)


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        ([5] * 9, {}, "only 1 different"),
        ([1, 2, 1, 2], {}, "only 2 different"),
        ([1, 2, 3, np.nan], {}, "NaN"),
        ([], {}, "empty"),
        (["a", "b"], {}, "numbers"),
        (range(9), {"classes": 1}, "number of classes"),
        (range(9), {"method": "kmeans"}, "no method"),
        (range(9), {"fuzziness": 1}, "fuzziness"),
        (range(9), {"fuzzyness": 2}, "no setting"),
        (range(9), {"weights": [1]}, "weight"),
        (range(9), {"weights": [1e308] * 9, "method": "ga-fcm"}, "weight"),
        (range(9), {"start": [1, 2]}, "3 centres"),
        (range(9), {"start": [4, 4, 4]}, "ran together"),
        (range(9), {"spatial": True}, "needs an image"),
        (range(9), {"elite": 0.5, "method": "ga-fcm"}, "sum"),
    ],
)
def test_bad_input_is_refused_with_its_cause(samples, options, message):
    with pytest.raises(lfs.InputError, match=message):
        lfs.fuzzy_cmeans(samples, **options)


def test_running_out_of_steps_is_reported():
    result = lfs.fuzzy_cmeans(load_iris().data, max_iterations=2)
    assert not result.converged
    assert len(result.history) == 3


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 999), st.integers(1, 3), st.integers(2, 4), st.sampled_from(METHODS), st.floats(1.2, 3))
def test_partitions_are_sound_and_repeatable(seed, dimensions, classes, method, fuzziness):
    rng = np.random.default_rng(seed)
    samples = rng.normal(size=(60, dimensions)) + 12 * rng.integers(classes, size=(60, 1))
    first, again = (
        lfs.fuzzy_cmeans(samples, classes, method, seed=seed, fuzziness=fuzziness, generations=3)
        for _ in range(2)
    )
    np.testing.assert_array_equal(first.centers, again.centers)
    np.testing.assert_allclose(first.memberships.sum(axis=1), 1)
    assert np.all(np.diff(first.centers[:, 0]) >= 0)
    assert np.all(np.diff(first.history) <= 1e-9 * first.history[0])


def test_a_weight_counts_like_a_repeat():
    values, counts = np.arange(20.0) ** 1.5, np.arange(1, 21)
    weighted = lfs.fuzzy_cmeans(values, weights=counts, start=[5, 40, 70])
    repeated = lfs.fuzzy_cmeans(values.repeat(counts), start=[5, 40, 70])
    np.testing.assert_allclose(weighted.centers, repeated.centers, atol=1e-8)
