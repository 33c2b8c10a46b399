import errno
import json
import subprocess
import sys
from pathlib import Path

import pytest

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib import InputError
from LiverFuzzySegLib.adoption import adopt
from LiverFuzzySegLib.io.masks import read_records
from LiverFuzzySegLib.report.folder import ExportError, WriteError, check_free, result_folder

NAMES = ("labels.nii.gz", "report.json", "surfaces/liver.stl")
OLD, NEW, KILLED = (
    json.dumps({"format": 1, "version": version, "lesions": [], "exports": NAMES[2:]})
    for version in ("old", "new", "killed")
)


def write(folder, text, *, overwrite=False, then=lambda: None, **options):
    with result_folder(folder, overwrite, **options) as staging:
        (staging / "surfaces").mkdir()
        for name in NAMES:
            (staging / name).write_text(text)
        then()


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()
    }


def fail(error):
    raise error


def test_a_result_appears_only_when_it_is_whole(tmp_path):
    out, seen = tmp_path / "deep" / "out", []
    write(out, NEW, then=lambda: seen.append(out.exists()))
    assert seen == [False]
    assert contents(out) == dict.fromkeys(NAMES, NEW)
    assert [*out.parent.iterdir()] == [out]


def test_a_result_is_replaced_only_on_request_and_other_files_stay(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write(tmp_path, OLD)
    (tmp_path / "surfaces" / "mine.stl").write_text("mine")
    for attempt in (lambda: check_free(tmp_path, False), lambda: write(tmp_path, NEW)):
        with pytest.raises(InputError, match="--overwrite"):
            attempt()
    assert contents(tmp_path)["report.json"] == OLD
    write(tmp_path, NEW, overwrite=True)
    assert contents(tmp_path) == {"notes.txt": "mine", "surfaces/mine.stl": "mine"} | dict.fromkeys(
        NAMES, NEW
    )


def test_an_input_is_never_replaced_even_under_another_name(tmp_path):
    write(tmp_path / "out", OLD)
    (tmp_path / "link").symlink_to(tmp_path / "out" / "labels.nii.gz")
    with pytest.raises(InputError, match="is an input"):
        write(tmp_path / "out", NEW, overwrite=True, inputs=[tmp_path / "link"])
    assert set(contents(tmp_path / "out").values()) == {OLD}


def test_files_and_folders_in_the_way_are_refused(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "report.json").mkdir()
    for out in (tmp_path / "file", tmp_path / "file" / "below", tmp_path):
        with pytest.raises(InputError):
            check_free(out, True)


@pytest.mark.parametrize("error", [KeyboardInterrupt(), ValueError(), OSError(errno.ENOSPC, "No space")])
def test_a_failure_leaves_nothing_and_spoils_nothing(tmp_path, error):
    write(tmp_path / "earlier", OLD)
    before = sorted(tmp_path.rglob("*")), contents(tmp_path)
    for out in ("earlier", "later"):
        with pytest.raises(type(error)) as caught:
            write(tmp_path / out, NEW, overwrite=True, then=lambda: fail(error))
    assert (sorted(tmp_path.rglob("*")), contents(tmp_path)) == before
    assert isinstance(error, OSError) == ("The disk is full" in str(caught.value))


@pytest.mark.parametrize("failing", range(6))
def test_a_file_that_cannot_be_moved_puts_the_earlier_result_back(tmp_path, monkeypatch, failing):
    write(tmp_path, OLD)
    calls, replace = iter(range(99)), Path.replace
    monkeypatch.setattr(
        Path,
        "replace",
        lambda *paths: fail(PermissionError(13, "In use")) if next(calls) == failing else replace(*paths),
    )
    with pytest.raises(WriteError, match="In use"):
        write(tmp_path, NEW, overwrite=True)
    assert contents(tmp_path) == dict.fromkeys(NAMES, OLD)


@pytest.mark.parametrize(("moves", "survivor"), [(-1, OLD), (1, KILLED), (3, KILLED)])
def test_the_next_run_clears_up_after_a_killed_one(tmp_path, moves, survivor):
    names = NAMES[:2]
    for name in names:
        (tmp_path / name).write_text(OLD)
    script = f"""if True:
        import os, sys, pathlib
        from LiverFuzzySegLib.report.folder import result_folder
        calls, replace = iter(range(99)), pathlib.Path.replace
        pathlib.Path.replace = lambda *paths: os._exit(9) if next(calls) == {moves} else replace(*paths)
        with result_folder(sys.argv[1], True) as staging:
            for name in {names}:
                (staging / name).write_text({KILLED!r})
            if {moves} < 0:
                os._exit(9)
    """
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 9
    assert (tmp_path / "report.json").exists() == (survivor == OLD)
    check_free(tmp_path, True)
    with pytest.raises(ValueError, match="gives up"):
        write(tmp_path, NEW, overwrite=True, then=lambda: fail(ValueError("gives up")))
    assert contents(tmp_path) == dict.fromkeys(names, survivor)


def test_files_are_not_made_in_a_private_folder_whose_permissions_they_would_keep_on_windows(tmp_path):
    (tmp_path / "usual").mkdir()
    with result_folder(tmp_path / "out", overwrite=False) as staging:
        assert {each.stat().st_mode for each in (staging, staging.parent)} == {
            (tmp_path / "usual").stat().st_mode
        }


def test_a_failing_export_costs_only_its_own_file(tmp_path, coarse, monkeypatch):
    def write(path, _mask):
        path.write_text("half")
        if path.stem == "portal":
            raise ValueError("Quixote")

    monkeypatch.setattr("LiverFuzzySegLib.report.surfaces.write_stl", write)
    with pytest.raises(
        ExportError, match=r"was saved.*portal.stl could not be made: an unexpected ValueError\.$"
    ):
        coarse.findings().save(tmp_path, stl=True)
    report = json.loads((tmp_path / "report.json").read_text())
    assert "surfaces/liver.stl" in report["exports"]
    assert set(report["exports"]) == {f"surfaces/{path.name}" for path in tmp_path.glob("surfaces/*")}
    assert "portal.stl could not be made" in (tmp_path / "report.txt").read_text("utf-8")


@pytest.mark.parametrize("name", ["report.txt", "report.json", "labels.nii.gz"])
def test_a_file_in_a_folder_without_a_result_is_never_replaced(tmp_path, coarse, name):
    (tmp_path / name).write_text('{"version": "mine"}')
    for overwrite in (False, True):
        with pytest.raises(InputError, match=f"holds {name}, which no earlier result"):
            coarse.findings().save(tmp_path, overwrite=overwrite)
    assert contents(tmp_path) == {name: '{"version": "mine"}'}


def test_a_surface_that_the_earlier_result_did_not_export_is_never_replaced(tmp_path, coarse):
    coarse.findings().save(tmp_path)
    (tmp_path / "surfaces").mkdir()
    (tmp_path / "surfaces/liver.stl").write_text("mine")
    with pytest.raises(InputError, match="no earlier result"):
        coarse.findings().save(tmp_path, overwrite=True, stl=True)
    assert (tmp_path / "surfaces/liver.stl").read_text() == "mine"


@pytest.mark.parametrize("name", ["labels.nii.gz", "segmentation.seg.nrrd", ""])
def test_findings_never_replace_the_mask_from_which_they_were_made(tmp_path, coarse, monkeypatch, name):
    out, ct = tmp_path / "out", coarse.ct
    coarse.findings().save(out)
    before = {path: path.read_bytes() for path in out.iterdir()}
    monkeypatch.chdir(out)
    first = lfs.segment(ct, lfs.read_liver(Path(name)), detect=False)
    adopted = adopt(ct, read_records(Path(name), ct))
    monkeypatch.chdir(tmp_path)
    second = lfs.segment(ct, previous=lfs.review.confirm_liver(first), detect=False)
    for findings in (first, lfs.update(first), second, lfs.review.accept_all(adopted)):
        with pytest.raises(InputError, match="is an input"):
            findings.save(out, overwrite=True)
    assert {path: path.read_bytes() for path in out.iterdir()} == before


@pytest.mark.parametrize("earlier", [False, True])
def test_of_two_runs_into_one_folder_one_is_saved_and_the_other_says_why_not(tmp_path, earlier):
    out = tmp_path / "out"
    if earlier:
        write(out, OLD)
    with pytest.raises(WriteError, match="Another run is writing to the same output folder"):
        write(out, KILLED, overwrite=True, then=lambda: write(out, NEW, overwrite=True))
    assert contents(tmp_path) == {f"out/{name}": NEW for name in NAMES}
