from dataclasses import asdict

import pytest

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.settings import idle_settings

# They would contradict each other, or change the result, if they could act.
EXTREMES = {
    "population": 4,
    "generations": 1,
    "crossover": 1,
    "mutation": 1,
    "elite": 1,
    "starts": 2,
    "window_mm": 25,
    "own_power": 0,
    "neighbour_power": 0,
    "sensitivity": 0,
    "min_lesion_mm": 100,
}


@pytest.mark.parametrize(
    "choice", [{}, {"method": "ga-fcm"}, {"detect": False}, {"as_published": True, "refine": False}], ids=str
)
def test_settings_that_are_called_idle_neither_change_a_result_nor_cause_a_refusal(coarse, choice):
    extremes = {name: EXTREMES[name] for name in idle_settings(asdict(lfs.Settings(**choice)))}
    usual, other = (lfs.segment(coarse.ct, coarse.liver, **choice, **each) for each in ({}, extremes))
    assert extremes
    assert [each.digest for each in usual.segments] == [each.digest for each in other.segments]
