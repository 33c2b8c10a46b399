import csv
import html
import json
import os
import shutil
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest
from scanfiles import cut, dicom_slices, shrunk, write_dicom, write_image

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.batch import cohort as batch
from LiverFuzzySegLib.batch.case import Outcome, Status
from LiverFuzzySegLib.batch.dask_cluster import connect, run_on_cluster
from LiverFuzzySegLib.batch.local import CRASHED, HUNG, Task
from LiverFuzzySegLib.cli.main import main
from LiverFuzzySegLib.phantom.abdomen import make_phantom

HOSTILE = "=1+1 & 'x' #1"
GOOD = [HOSTILE, "c", "Quixote"]
COMMAND = "import sys; from LiverFuzzySegLib.cli.main import main; sys.exit(main(sys.argv[1:]))"


def table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def dates(output):
    return {path.parent.name: path.stat().st_mtime_ns for path in output.glob("[!.]*/report.json")}


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    folder, phantom = tmp_path_factory.mktemp("scans"), make_phantom((5, 3, 3))
    write_image(folder / f"{HOSTILE}.nii.gz", shrunk(phantom.ct))
    cut(write_image(folder / "b.nii.gz", shrunk(phantom.ct)), 0.5)
    write_image(folder / "c/ct.nrrd", shrunk(phantom.ct).cropped((slice(0, 32), slice(0, 84), slice(0, 120))))
    write_image(folder / "c/liver.nii", shrunk(phantom.liver))
    write_dicom(folder / "Quixote", dicom_slices(shrunk(make_phantom((5, 3, 3), seed=1).ct)))
    return folder


@pytest.fixture(scope="module")
def single_runs(scans):
    inputs = [(f"{HOSTILE}.nii.gz",), ("c/ct.nrrd", "c/liver.nii"), ("Quixote",)]
    reports = (
        lfs.measure(lfs.segment(*(lfs.read_volume(scans / name) for name in names))) for names in inputs
    )
    return dict(zip(GOOD, json.loads(json.dumps(list(reports))), strict=True))


@pytest.fixture(scope="module")
def killed(tmp_path_factory, scans, single_runs):
    """What a batch leaves that is killed after its first case."""
    output = tmp_path_factory.mktemp("killed") / "out"
    with psutil.Popen(
        [sys.executable, "-c", COMMAND, "batch", scans, "-o", output, "--jobs", "1"],
        stderr=subprocess.DEVNULL,
    ) as process:
        while not dates(output):
            assert process.poll() is None
            time.sleep(0.01)
        workers = process.children(recursive=True)
        process.kill()
    while any(worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE for worker in workers):
        time.sleep(0.01)
    return output


@pytest.fixture(scope="module")
def scheduler():
    distributed = pytest.importorskip("distributed", reason="Dask is an optional extra")
    import dask

    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None, silence_logs=50,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
    ):  # fmt: skip
        yield cluster.scheduler_address


@pytest.fixture
def in_process(monkeypatch):
    """Spare the start of workers where they are not the subject."""

    def run(tasks, **_):
        yield from enumerate(task.call() for task in tasks)

    monkeypatch.setattr(batch, "run_locally", run)


@pytest.mark.parametrize("where", ["here", "cluster"])
def test_a_killed_batch_resumes_to_the_numbers_of_single_runs(
    request, tmp_path, scans, killed, single_runs, capfd, where
):
    output = shutil.copytree(killed, tmp_path / "out")
    before = dates(output)
    assert 0 < len(before) < len(GOOD)
    assert {path.name for path in output.glob("[!.]*")} == set(before)

    extra = ["--scheduler", request.getfixturevalue("scheduler")] if where == "cluster" else ["--jobs", "1"]
    assert main(["batch", str(scans), "-o", str(output), *extra]) == 1
    said = "".join(capfd.readouterr())
    assert "3 of 4 done, 1 without a result" in said
    assert "Quixote" not in said
    assert before.items() < dates(output).items()
    assert {path.name for path in output.iterdir()} == {
        *GOOD,
        "cases.csv",
        "lesions.csv",
        "index.html",
        "batch.json",
    }
    for name, report in single_runs.items():
        assert json.loads((output / name / "report.json").read_text()) == report

    cases = table(output / "cases.csv")
    assert [row["case"] for row in cases] == [f"'{HOSTILE}", "b", "c", "Quixote"]
    assert [row["status"] for row in cases] == ["done", "refused", "done", "done"]
    assert [row["liver_mask"] for row in cases] == ["", "", "liver.nii", ""]
    assert "The .nii.gz file is truncated" in cases[1]["error"]
    assert float(cases[2]["liver_ml"]) == single_runs["c"]["liver"]["volume_ml"]
    volumes = [lesion["volume_ml"] for report in single_runs.values() for lesion in report["lesions"]]
    assert [float(row["volume_ml"]) for row in table(output / "lesions.csv")] == volumes
    page = (output / "index.html").read_text("utf-8")
    assert page.count('src="data:image/jpeg') == len(GOOD)
    assert single_runs["c"]["warnings"][0] in html.unescape(page)
    assert HOSTILE not in page
    assert 'href="./%3D1%2B1%20%26%20%27x%27%20%231/report.html"' in page


def test_a_crash_on_the_cluster_costs_only_its_own_task(scheduler):
    tasks = [Task(partial(os._exit, 1)), Task(partial(Outcome, Status.DONE))]
    with connect(scheduler) as client:
        assert dict(run_on_cluster(tasks, jobs=None, client=client)) == {0: CRASHED, 1: Outcome(Status.DONE)}


def test_a_hung_task_on_the_cluster_costs_only_itself(scheduler):
    tasks = [Task(partial(time.sleep, 10**6), limit_seconds=0.1), Task(partial(Outcome, Status.DONE))]
    with connect(scheduler) as client:
        assert dict(run_on_cluster(tasks, jobs=None, client=client)) == {0: HUNG, 1: Outcome(Status.DONE)}
        assert not any(client.run(lambda dask_worker: dask_worker.state.executing_count).values())


def test_the_timeout_is_in_minutes_and_a_hung_case_is_listed(tmp_path, scans, monkeypatch):
    limits = []

    def run(tasks, **_):
        limits.extend(task.limit_seconds for task in tasks)
        yield 0, HUNG

    monkeypatch.setattr(batch, "run_locally", run)
    assert main(["batch", str(scans / "c"), "-o", str(tmp_path), "--timeout", "2"]) == 1
    assert limits == [120]
    assert [(row["status"], row["error"]) for row in table(tmp_path / "cases.csv")] == [
        ("failed", HUNG.message)
    ]


def test_a_result_is_kept_for_the_same_inputs_and_replaced_only_on_request(tmp_path, scans, in_process):
    folder, output = shutil.copytree(scans / "c", tmp_path / "scans"), tmp_path / "scans/out"
    run = partial(batch.run_batch, folder, output, detect=False)
    run()
    first = dates(output)
    (folder / "ct.nrrd").touch()
    assert [row["status"] for row in run()] == ["done"]
    with pytest.raises(lfs.InputError, match="--overwrite"):
        run(method="fcm")
    mask = lfs.read_volume(folder / "liver.nii")
    mask.voxels[:20] = 0
    write_image(folder / "liver.nii", mask)
    with pytest.raises(lfs.InputError, match="--overwrite"):
        run()
    assert dates(output) == first

    def stop(stage, done):
        if done:
            raise lfs.Cancelled

    with pytest.raises(lfs.Cancelled):
        run(overwrite=True, progress=stop)
    second = dates(output)
    assert run(overwrite=True)[0]["liver_ml"] == pytest.approx(
        mask.voxels[:32].sum() * mask.grid.voxel_ml, rel=0.01
    )
    assert first != second == dates(output)


@pytest.mark.parametrize("mix_up", ["scans", "folders", "saved over"])
def test_the_result_of_another_scan_is_not_resumed(tmp_path, coarse, in_process, mix_up):
    folder, output = tmp_path / "scans", tmp_path / "out"
    for name, brighter in (("a", 0), ("b", 9)):
        scan = write_image(folder / f"{name}.nii", coarse.ct.like(coarse.ct.voxels + brighter))
        for path in (scan, write_image(folder / f"{name}_liver.nii", coarse.liver)):
            os.utime(path, (10**9, 10**9))
    run = partial(batch.run_batch, folder, output, detect=False)
    first, second = (row["parenchyma_hu"] for row in run())
    if mix_up == "saved over":
        coarse.findings().save(output / "b", overwrite=True)
    else:
        one, other = (
            (folder / "a.nii", folder / "b.nii") if mix_up == "scans" else (output / "a", output / "b")
        )
        for source, target in ((one, tmp_path / "aside"), (other, one), (tmp_path / "aside", other)):
            source.rename(target)
    with pytest.raises(lfs.InputError, match="results of other scans"):
        run()
    expected = [second, first] if mix_up == "scans" else [first, second]
    assert [row["parenchyma_hu"] for row in run(overwrite=True)] == expected
    assert second == pytest.approx(first + 9, abs=1)


def test_an_anonymous_rerun_leaves_no_report_that_names_a_patient(tmp_path, scans, in_process):
    folder, output = tmp_path / "scans", tmp_path / "out"
    paths = sorted(shutil.copytree(scans / "Quixote", folder / "p1").iterdir())
    run = partial(batch.run_batch, folder, output, detect=False)
    run(identified=True)
    assert "Quixote" in (output / "p1/report.txt").read_text("utf-8")
    (output / "p1/notes.txt").write_text("mine")
    cut(paths[0], 0.5)
    with pytest.raises(lfs.InputError, match="name patients"):
        run()
    (folder / "p1").rename(folder / "p2")
    with pytest.raises(lfs.InputError, match="name patients"):
        run(overwrite=True)
    (folder / "p2").rename(folder / "p1")
    assert [row["status"] for row in run(overwrite=True)] == ["refused"]
    assert [path.name for path in (output / "p1").iterdir()] == ["notes.txt"]


def test_an_unexpected_error_fails_one_case_without_quoting_it(tmp_path, scans, in_process, monkeypatch):
    monkeypatch.setattr("LiverFuzzySegLib.pipeline.segment", lambda *_, **__: {}["Quixote"])
    (row,) = batch.run_batch(scans / "c", tmp_path / "out")
    assert row["status"] == "failed"
    assert "KeyError" in row["error"]
    assert "Quixote" not in row["error"]


def test_what_cannot_be_a_batch_is_refused_before_any_work(tmp_path, scans, capfd):
    (tmp_path / "lesions.csv").write_text("mine")
    (tmp_path / "empty").mkdir()
    out = tmp_path / "out"
    for words, said in (
        ([tmp_path / "empty", "-o", out], "no scans"),
        ([scans / "b.nii.gz", "-o", out], "must be a folder"),
        ([scans, "-o", scans], "folder of their own"),
        ([scans, "-o", tmp_path], "already holds lesions.csv"),
        ([scans, "-o", out, "--jobs", 0], "1 or more"),
        ([scans, "-o", out, "--timeout", 0], "more than 0 minutes"),
        ([scans, "-o", out, "--scheduler", ""], "is empty"),
    ):
        assert main(["batch", *map(str, words)]) == 2
        assert said in capfd.readouterr().err
    assert not out.exists()
    assert (tmp_path / "lesions.csv").read_text() == "mine"
