"""Fills the private folder of packages: beside its place first, and under its name once it works."""

import errno
import logging
import re
import shutil
import subprocess
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _

from LiverFuzzySegLib.core.progress import Progress

from ..steps import Steps
from . import dependencies
from .dependencies import SetupError
from .watching import share_in, watch

DOWNLOAD_MB, INSTALLED_MB = 160, 510  # rounded up from Linux, whose wheels are the largest
_NEEDED_MB = DOWNLOAD_MB + INSTALLED_MB
_WARM_UP = "LiverFuzzySegLib.worker.warm_up"
_STAGING_PREFIX = "tmp-"
_ABANDONED_SECONDS = 24 * 3600  # anything younger may belong to another Slicer that is installing now
_SCANNER_SECONDS = 10  # how long a virus scanner on Windows may keep new files from being moved
_FETCHED, _UNPACKED = 0.4, 0.5  # shares of the whole set-up

_DISK_FULL = re.compile(r"No space left|not enough space|quota exceeded", re.IGNORECASE)
_NO_CONNECTION = re.compile(r"connection broken|ConnectionError|ProxyError|SSLError|timed out")
_NO_WHEEL = re.compile(r"No matching distribution found for (\S+)")


def install(wheels: str | Path | None = None, progress: Progress | None = None) -> None:
    """Install the packages and compile the kernels, unless that has been done. Blocks.

    Parameters
    ----------
    wheels
        A folder of wheels to install from, without any use of the network.

    Raises
    ------
    SetupError
        If it fails. Nothing is left behind.
    """
    steps = installation(wheels)
    try:
        for status in steps:
            if status is None:
                time.sleep(0.05)
            elif progress is not None:
                progress(*status)
    finally:
        steps.close()


def installation(wheels: str | Path | None = None) -> Steps:
    """Do what `install` does in steps that never block. Closing the generator cancels it."""
    target = dependencies.package_folder()
    if target.is_dir():
        return
    source = _source_options(wheels)
    staging = target.with_name(_STAGING_PREFIX + uuid.uuid4().hex[:6])
    try:
        staging.mkdir(parents=True)
        _remove_abandoned(target.parent)
        if shutil.disk_usage(staging).free < _NEEDED_MB * 10**6:
            raise _disk_full()
        yield from _run_pip(staging, source)
        yield from _compile(staging)
        yield from _rename(staging / "p", target)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise _disk_full() from error
        text = _("The set-up cannot write to {folder} ({cause}). Set {variable} to a folder that it may use.")
        variable = dependencies.FOLDER_VARIABLE
        raise SetupError(
            text.format(folder=target.parent, cause=error.strerror, variable=variable)
        ) from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _source_options(wheels: str | Path | None) -> list[str]:
    if wheels is None:
        return ["--retries", "2"]
    if not any(Path(wheels).glob("*.whl")):
        raise SetupError(_("There are no wheels (.whl files) in {folder}.").format(folder=wheels))
    return ["--no-index", "--find-links", Path(wheels).absolute().as_uri()]


def _remove_abandoned(root: Path) -> None:
    """Remove what a set-up left when Slicer crashed or the power failed."""
    for folder in root.glob(_STAGING_PREFIX + "[0-9a-f]" * 6):
        if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)


def _run_pip(staging: Path, source: list[str]) -> Steps:
    count = len(set(re.findall(r"(?m)^([\w-]+)==", dependencies.PINS.read_text())))

    def status(output: str) -> tuple[str, float]:
        if "Installing collected packages" in output:
            return _("Unpacking the packages"), _FETCHED
        begun = len(re.findall(r"(?m)^(Collecting|Processing) ", output))
        stage = _("Fetching package {number} of {count}").format(number=max(begun, 1), count=count)
        return stage, _FETCHED * begun / (count + 1)

    command = [
        *("pip", "install", "--requirement", str(dependencies.PINS), *source),
        # With --target, pip unpacks in a private folder, and on Windows the files stay their owner's alone.
        *("--prefix", str(staging / "t"), "--ignore-installed", "--no-warn-script-location"),
        *("--no-user", "--no-deps", "--only-binary=:all:", "--no-compile"),
        *("--no-cache-dir", "--no-input", "--disable-pip-version-check", "--progress-bar=off"),
    ]
    failure = yield from _watch(lambda **how: dependencies.start_python(*command, **how), staging, status)
    if failure is not None:
        raise _explain_pip(failure, offline="--no-index" in source)
    (staging / "p").mkdir()
    for site in {found.parent for found in staging.glob("t/**/*-packages/*.dist-info")}:
        for entry in site.iterdir():
            yield from _rename(entry, staging / "p" / entry.name)


def _compile(staging: Path) -> Steps:
    def status(output: str) -> tuple[str, float]:
        stage = _("Compiling for this computer (only once)")
        return stage, _UNPACKED + (1 - _UNPACKED) * share_in(output)

    failure = yield from _watch(
        lambda **how: dependencies.start_with(staging / "p", _WARM_UP, **how), staging, status
    )
    if failure is not None:
        text = _("The packages do not work on this computer, and were removed again: {cause}")
        raise SetupError(text.format(cause=dependencies.last_line(failure)))


def _watch(
    start: Callable[..., subprocess.Popen[Any]], staging: Path, status: Callable[[str], tuple[str, float]]
) -> Steps:
    output = yield from watch(start, staging, status)
    if output is None:
        return None
    logging.warning("The set-up of LiverFuzzySeg failed:\n%s", output)
    # On a full disk the log may lack its last lines.
    if _DISK_FULL.search(output) or shutil.disk_usage(staging).free < 10**6:
        raise _disk_full()
    return output


def _rename(packages: Path, target: Path) -> Steps:
    deadline = time.monotonic() + _SCANNER_SECONDS
    while not target.exists():  # another Slicer may have finished first
        try:
            packages.rename(target)
        except OSError:
            if time.monotonic() > deadline:
                raise
            yield None


def _disk_full() -> SetupError:
    text = _("The set-up needs {size} MB of free disk space in {folder}. Free some and try again.")
    return SetupError(text.format(size=_NEEDED_MB, folder=dependencies.package_folder().parent))


def _explain_pip(output: str, *, offline: bool) -> SetupError:
    missing = _NO_WHEEL.search(output)
    if missing and offline:
        text = _("The folder has no wheel of {package} for this Slicer and this kind of computer.")
    elif _NO_CONNECTION.search(output):
        text = _(
            "The packages could not be downloaded. Check the internet connection and the proxy, "
            "or install from a folder of wheels."
        )
    elif missing:
        text = _("The package index offers no wheel of {package} for this Slicer and this kind of computer.")
    else:
        text = _("The packages could not be installed: {cause}")
    return SetupError(text.format(package=missing and missing[1], cause=dependencies.last_line(output)))
