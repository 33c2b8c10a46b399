"""Replays outcomes observed on real PythonQt. The host may be stricter, never laxer."""

import ast
import json

import pytest
from host import problems
from host.pythonqt import names

_RECORDING = names.RECORDINGS / "pythonqt-cases.json"
_CASES = json.loads(_RECORDING.read_text())["cases"] if _RECORDING.exists() else []


def _same_or_refused(ours, theirs):
    """For a case that lists an outcome for each of several values."""
    return all(a == b or a == "ValueError" for a, b in zip(ours, ast.literal_eval(theirs), strict=True))


@pytest.mark.skipif(not _CASES, reason="the recording of real PythonQt is not beside the repository")
@pytest.mark.parametrize("case", _CASES or [{"id": "absent"}], ids=lambda case: case["id"])
def test_host_is_never_laxer_than_pythonqt(case):
    namespace = {}
    try:
        exec(case["code"], namespace)
        outcome = "ok"
    except Exception as error:
        outcome = type(error).__name__
        if case.get("may_refuse"):
            problems.take()
            return
        if outcome != case["outcome"]:
            raise
    assert bool(problems.take()) == case.get("prints_error", False)
    assert outcome == case["outcome"]
    if outcome == "ok" and repr(namespace["result"]) != case["result"]:
        assert case.get("may_refuse"), f"{namespace['result']!r} is not {case['result']}"
        assert _same_or_refused(namespace["result"], case["result"])
