"""A segmentation that the first release saved opens whole."""

import json
import shutil

import pytest
from released import FOLDER, REPORT, readers_work

from LiverFuzzySegLib import InputError
from LiverFuzzySegLib.cli.main import main
from LiverFuzzySegLib.report.folder import check_free
from LiverFuzzySegLib.report.tables import lesion_cells


def measured(segmentation, output):
    assert main(["measure", str(FOLDER / "ct.nrrd"), str(segmentation), "-o", str(output)]) == 0
    return json.loads((output / "report.json").read_text(encoding="utf-8"))


def test_decisions_calipers_and_the_confirmed_plan_survive_opening_and_saving_again(tmp_path):
    opened = measured(FOLDER / "segmentation.seg.nrrd", tmp_path / "first")
    again = measured(tmp_path / "first" / "segmentation.seg.nrrd", tmp_path / "second")
    assert readers_work(opened) == readers_work(again) == readers_work(REPORT)
    assert not opened["foreign"]
    assert opened["settings"]["starts"] == 12, "as many as the release drew"


def test_the_report_keeps_every_key_that_it_had(tmp_path):
    def keys(value, path=""):
        if isinstance(value, list) and value:
            yield from keys(value[0], path)
        elif isinstance(value, dict):
            for key, inner in value.items():
                yield f"{path}/{key}"
                yield from keys(inner, f"{path}/{key}")

    assert set(keys(REPORT)) <= set(keys(measured(FOLDER / "segmentation.seg.nrrd", tmp_path / "out")))


def test_a_report_of_the_first_format_is_still_tabled_and_known_as_a_result(tmp_path):
    cells = lesion_cells(REPORT["lesions"][0])
    assert (cells["long_axis_mm"], cells["type"]) == (REPORT["lesions"][0]["long_axis_mm"], None)
    shutil.copy(FOLDER / "report.json", tmp_path)
    with pytest.raises(InputError, match="--overwrite"):
        check_free(tmp_path, overwrite=False)
    check_free(tmp_path, overwrite=True)
