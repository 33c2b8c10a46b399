"""The set-up, with real pip behind the launcher. A tiny wheel mostly stands for the packages."""

import collections
import errno
import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest
import qt
from LiverFuzzySegTesting import answering, click, runInNewSlicer, waitUntil
from LiverFuzzySegUI.panel.sections.setup import SetupSection
from LiverFuzzySegUI.setup import dependencies, installing
from LiverFuzzySegUI.setup.dependencies import SetupError
from LiverFuzzySegUI.setup.installing import install, installation
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import LiverFuzzySegLib

_PLATFORMS = [("win32", "AMD64"), ("linux", "x86_64"), ("darwin", "arm64"), ("darwin", "x86_64")]
_WAITS = "import os, time; open(os.environ['PID_FILE'], 'w').write(str(os.getpid())); time.sleep(600)"
_WATCHED_PIP = """
import os, runpy, sys
private = []
def watch(event, arguments):
    if event == "tempfile.mkdtemp":
        private.append(str(arguments[0]))
    elif event == "open" and str(arguments[0]).endswith("tiny_start.py") and arguments[2] & os.O_CREAT:
        assert not str(arguments[0]).startswith(tuple(private)), "unpacked in a private folder"
sys.addaudithook(watch)
runpy.run_module("pip", run_name="__main__", alter_sys=True)
"""


def _write_wheel(folder, code):
    """The package `tiny`, whose module `tiny_start` runs `code`, and whose `numpy` hides Slicer's."""
    files = {
        "tiny_start.py": code,
        "numpy.py": "__version__ = 'private'",
        "tiny-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
        "tiny-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "tiny-1.0.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(folder / "tiny-1.0-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = tmp_path / "José's 肝 packages"
    monkeypatch.setenv(dependencies.FOLDER_VARIABLE, str(root))
    return root


@pytest.fixture
def wheels(root, tmp_path, monkeypatch):
    folder = tmp_path / "wheels #1 é"
    folder.mkdir()
    _write_wheel(folder, "import numpy; print(numpy.__version__)")
    (tmp_path / "pins.txt").write_text("tiny==1.0\n")
    monkeypatch.setattr(dependencies, "PINS", tmp_path / "pins.txt")
    monkeypatch.setattr(installing, "_WARM_UP", "tiny_start")
    monkeypatch.setenv("PID_FILE", str(tmp_path / "pid"))
    return folder


def _pins(platform, machine):
    lines = [line for line in dependencies.PINS.read_text().splitlines() if line and not line.startswith("#")]
    where = {"sys_platform": platform, "platform_machine": machine}
    return [pin for pin in map(Requirement, lines) if not pin.marker or pin.marker.evaluate(where)]


def _is_running(pid):
    status = Path(f"/proc/{pid}/status")
    return status.exists() and "zombie" not in status.read_text()


@pytest.mark.parametrize(("platform", "machine"), _PLATFORMS)
def test_each_platform_gets_one_exact_version_of_the_same_packages(platform, machine):
    pins = _pins(platform, machine)
    assert sorted(pin.name for pin in pins) == sorted({pin.name for pin in _pins("linux", "x86_64")})
    assert all(re.fullmatch(r"==[\d.]+", str(pin.specifier)) for pin in pins)
    assert not {pin.name for pin in pins} & {"vtk", "simpleitk", "slicer-core"}


def test_the_pins_hold_what_the_pinned_versions_require():
    pins = {pin.name: pin.specifier for pin in _pins("linux", "x86_64")}
    installed = importlib.metadata.distributions(path=[str(dependencies.package_folder())])
    pinned = [each for each in installed if each.version in pins.get(canonicalize_name(each.name), ())]
    needs = [Requirement(line) for each in pinned for line in each.requires or ()]
    if not needs:
        pytest.skip("this environment has none of the pinned versions")
    for need in needs:
        if not need.marker or need.marker.evaluate({"extra": "", "python_version": "3.12"}):
            assert next(iter(pins[canonicalize_name(need.name)])).version in need.specifier


def test_the_worker_has_every_package_that_the_library_imports():
    """Besides those for progress bars, clusters and plots, which only the command line uses."""
    imported = set()
    for path in Path(LiverFuzzySegLib.__file__).parent.rglob("*.py"):
        imported |= set(
            re.findall(r"(?m)^ *(?:import (\w+)[\w. ]*$|from (\w+)\S* import )", path.read_text())
        )
    names = {"".join(pair) for pair in imported} - {
        *sys.stdlib_module_names,
        "tqdm",
        "distributed",
        "matplotlib",
    }
    assert "numba" in names
    missing = names - {path.name.partition(".")[0] for path in dependencies.package_folder().iterdir()}
    assert missing <= {"SimpleITK", "vtk", "vtkmodules"}


def test_the_folder_changes_with_the_pins(wheels):
    before = dependencies.package_folder()
    dependencies.PINS.write_text("tiny==2.0\n")
    assert dependencies.package_folder() != before


def test_installed_packages_come_before_slicers_own_in_the_child_only(wheels, root):
    with pytest.raises(SetupError, match="installPackages"):
        dependencies.start_module("tiny_start")
    abandoned, recent = root / "tmp-0a1b2c", root / "tmp-0a1b2d"
    abandoned.mkdir(parents=True)
    recent.mkdir()
    os.utime(abandoned, (0, 0))
    shares = []
    install(wheels, lambda _stage, done: shares.append(done))
    assert set(root.iterdir()) == {dependencies.package_folder(), recent}
    assert shares == sorted(shares) and 0 <= shares[0] < shares[-1] <= 1
    assert dependencies.start_module("tiny_start", stdout=subprocess.PIPE).communicate()[0] == b"private\n"
    assert subprocess.run(["PythonSlicer", "-c", "import numpy; numpy.zeros(1)"]).returncode == 0


def test_no_installed_file_comes_out_of_a_private_folder(wheels, tmp_path, monkeypatch):
    """On Windows it would keep that folder's permissions, and no other user could read it."""
    (tmp_path / "watched_pip.py").write_text(_WATCHED_PIP)
    start = dependencies.start_python

    def watched(module, *arguments, **options):
        if module == "pip":
            module, options["folders"] = "watched_pip", [tmp_path]
        return start(module, *arguments, **options)

    monkeypatch.setattr(dependencies, "start_python", watched)
    install(wheels)
    assert (dependencies.package_folder() / "tiny_start.py").is_file()


def _assert_refused(root, message, wheels):
    with pytest.raises(SetupError, match=message):
        install(wheels)
    assert not dependencies.is_installed()
    assert not list(root.glob("*"))


def test_a_folder_without_wheels_is_refused(wheels, root, tmp_path):
    _assert_refused(root, "no wheels", tmp_path)


def test_a_missing_wheel_is_named(wheels, root):
    dependencies.PINS.write_text("tiny==1.0\nabsent==2.0\n")
    _assert_refused(root, "no wheel of absent==2.0", wheels)


def test_packages_that_do_not_work_are_removed_again(wheels, root):
    _write_wheel(wheels, "raise ImportError('DLL load failed')")
    _assert_refused(root, "do not work.*DLL load failed", wheels)


def test_a_disk_that_is_full_or_fills_up_is_explained(wheels, root, monkeypatch):
    _write_wheel(wheels, f"raise OSError({errno.ENOSPC}, {os.strerror(errno.ENOSPC)!r})")
    _assert_refused(root, "MB of free disk space", wheels)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: collections.namedtuple("Usage", "free")(10**8))
    monkeypatch.setattr(dependencies, "start_python", None)
    _assert_refused(root, "MB of free disk space", wheels)


def test_a_folder_that_cannot_be_made_is_explained(wheels, root):
    root.write_text("a file is in the way")
    _assert_refused(root, dependencies.FOLDER_VARIABLE, wheels)


def test_a_lost_connection_suggests_the_folder_of_wheels():
    output = "WARNING: Retrying after connection broken\nERROR: No matching distribution found for a==1"
    assert "folder of wheels" in str(installing._explain_pip(output, offline=False))


def test_a_cancel_ends_the_interpreter_behind_the_launcher_and_leaves_nothing(wheels, root, tmp_path):
    _write_wheel(wheels, _WAITS)
    steps, pid = installation(wheels), tmp_path / "pid"
    while not (pid.exists() and pid.read_text()):
        next(steps)
        time.sleep(0.01)
    assert _is_running(pid.read_text())
    steps.close()
    waitUntil(lambda: not _is_running(pid.read_text()), 30)
    assert not list(root.iterdir())


def test_on_windows_children_get_no_console_and_the_folder_is_not_roaming(monkeypatch, tmp_path):
    started = {}
    monkeypatch.delenv(dependencies.FOLDER_VARIABLE)
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path))
    monkeypatch.setattr(
        dependencies,
        "sys",
        collections.namedtuple("Sys", "platform version_info")("win32", sys.version_info),
    )
    monkeypatch.setattr(subprocess, "CREATE_NO_WINDOW", 0x08000000, raising=False)
    monkeypatch.setattr(subprocess, "Popen", lambda _command, **options: started.update(options))
    dependencies.start_python("pip")
    del started["env"]
    assert started == {
        "creationflags": 0x08000000,
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL),
    }
    assert dependencies.package_folder().parent == tmp_path / "LiverFuzzySeg"


@pytest.fixture
def section(wheels):
    changes = []
    section = SetupSection(lambda: changes.append(dependencies.is_installed()))
    section.changes = changes
    window = qt.QWidget()
    qt.QVBoxLayout(window).addWidget(section.widget)
    window.show()
    yield section
    section.cleanup()
    window.close()


def test_the_panel_installs_only_when_asked_and_then_steps_aside(section, wheels, root):
    with answering(None):
        click(section.folderButton)
    assert not root.exists()
    with answering(wheels):
        click(section.folderButton)
    assert section.progressBar.visible and not section.installButton.enabled
    waitUntil(lambda: section.changes)
    assert section.changes == [True]
    assert not section.widget.visible


def test_the_panel_can_cancel_and_says_why_it_failed(section, wheels, root, tmp_path):
    with answering(wheels):
        click(section.folderButton)
    click(section.cancelButton)
    assert "Nothing was installed" in section.messageLabel.text
    with answering(tmp_path):
        click(section.folderButton)
    waitUntil(lambda: section.installButton.enabled)
    assert "no wheels" in section.messageLabel.text
    assert not list(root.glob("*"))


_DECLINE_THE_SET_UP = """
slicer.util.selectModule("LiverFuzzySeg")
slicer.app.processEvents()
widget = slicer.modules.LiverFuzzySegWidget
assert widget.panel.setup.installButton.visible
assert not widget.panel.segment.applyButton.enabled
assert "Set up" in widget.panel.segment.applyButton.toolTip
widget.logic.loadPhantom()
"""


def test_without_consent_nothing_is_installed_and_panel_and_console_say_what_to_do(root):
    last_line = runInNewSlicer("--python-code", _DECLINE_THE_SET_UP).stderr.splitlines()[-1]
    assert "SetupError" in last_line and "installPackages" in last_line
    assert not root.exists()


_SEGMENT_THE_PHANTOM = """
logic = slicer.util.getModuleLogic("LiverFuzzySeg")
logic.installPackages()
assert logic.segment(logic.loadPhantom()).GetSegmentation().GetSegmentIdBySegmentName("Lesion 1")
"""


@pytest.mark.skipif(
    not os.environ.get("LIVERFUZZYSEG_TEST_INSTALL"), reason="downloads: set LIVERFUZZYSEG_TEST_INSTALL"
)
def test_the_real_packages_install_beside_only_what_slicer_ships(root):
    finished = runInNewSlicer("--no-main-window", "--python-code", _SEGMENT_THE_PHANTOM)
    assert finished.returncode == 0, finished.stderr
    assert (dependencies.package_folder() / "numba").is_dir()
