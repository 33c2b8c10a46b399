"""The private folder of packages, and the Python processes that use it.

Nothing here changes Slicer's own packages, and nothing needs Qt.
"""

import contextlib
import functools
import hashlib
import importlib.metadata
import importlib.resources
import importlib.util
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _

PINS = Path(__file__).parents[1] / "dependencies.txt"
FOLDER_VARIABLE = "LIVERFUZZYSEG_PACKAGES"
# The launcher of Slicer 5.10 garbles non-ASCII arguments on Windows, so they travel in the environment.
# PYTHONPATH cannot carry the folders, because the launcher puts Slicer's own packages ahead of it.
_COMMAND_VARIABLE = "LIVERFUZZYSEG_COMMAND"
_BOOTSTRAP = (
    "import json, os, runpy, sys; "
    f"folders, sys.argv = json.loads(os.environ.pop('{_COMMAND_VARIABLE}')); "
    "sys.path[: 0 if sys.flags.safe_path else 1] = folders; "
    "runpy.run_module(sys.argv[0], run_name='__main__', alter_sys=True)"
)


class SetupError(RuntimeError):
    """The packages are missing or could not be installed. The message says what to do."""


def _user_data_folder() -> Path:
    """Local to this computer, and not a cache that Slicer or the system may empty."""
    if sys.platform == "win32":
        return Path(os.environ["LOCALAPPDATA"])
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")


def package_folder() -> Path:
    """Where the packages for this Python, this platform and these pins belong.

    The name is short because Windows limits a whole path to 260 characters.
    """
    root = Path(os.environ.get(FOLDER_VARIABLE) or _user_data_folder() / "LiverFuzzySeg").absolute()
    key = hashlib.sha256(f"{sysconfig.get_platform()}\n{PINS.read_text()}".encode()).hexdigest()
    return root / f"py{sys.version_info.major}{sys.version_info.minor}-{key[:8]}"


def is_installed() -> bool:
    """Whether the packages are there. The folder gets its name only once it is complete."""
    return package_folder().is_dir() or _installed_by_pip()


@functools.cache
def _installed_by_pip() -> bool:
    """Whether this Python has the library from pip, and so its requirements too."""
    has_numba = importlib.util.find_spec("numba") is not None
    return has_numba and any(importlib.metadata.distributions(name="LiverFuzzySeg"))


def require_installed() -> None:
    """Raise `SetupError` unless the set-up has been done."""
    if not is_installed():
        raise SetupError(
            _(
                "LiverFuzzySeg is not set up yet. Use the buttons at the top of its panel, or call "
                "logic.installPackages() in the Python console."
            )
        )


def start_python(
    module: str, *arguments: str | Path, folders: Sequence[Path] = (), **options: Any
) -> subprocess.Popen[Any]:
    """Run `module` as a script in Slicer's interpreter, without a console window.

    `folders` come before Slicer's own packages, and `options` go to `subprocess.Popen`.
    """
    launcher = shutil.which("PythonSlicer") or sys.executable
    if not launcher:
        raise SetupError(_("Slicer's Python (PythonSlicer) was not found. Start Slicer by its own launcher."))
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NO_WINDOW
    else:
        options["start_new_session"] = True
    # A windowed program on Windows has no standard streams for a child to inherit.
    for stream in ("stdin", "stdout", "stderr"):
        options.setdefault(stream, subprocess.DEVNULL)
    command = json.dumps([folders, [module, *arguments]], default=str)
    options["env"] = {**options.get("env", os.environ), _COMMAND_VARIABLE: command}
    return subprocess.Popen([launcher, "-u", "-c", _BOOTSTRAP], **options)


def start_with(packages: Path, module: str, *arguments: str | Path, **options: Any) -> subprocess.Popen[Any]:
    """Run `module` as a script, with `packages` and the library ahead of Slicer's own packages."""
    library = Path(str(importlib.resources.files("LiverFuzzySegLib"))).parent
    return start_python(module, *arguments, folders=[packages, library], **options)


def start_module(module: str, *arguments: str | Path, **options: Any) -> subprocess.Popen[Any]:
    """Run `module` as a script on the installed packages. `options` go to `subprocess.Popen`."""
    require_installed()
    return start_with(package_folder(), module, *arguments, **options)


def kill(process: subprocess.Popen[Any]) -> None:
    """End a process that was started here, together with the interpreter behind its launcher."""
    if sys.platform == "win32":
        if process.poll() is None:
            command = ["taskkill", "/F", "/T", "/PID", str(process.pid)]
            subprocess.run(command, input=b"", capture_output=True, creationflags=subprocess.CREATE_NO_WINDOW)
            process.kill()
    else:
        # macOS refuses to signal a group that holds only finished processes.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def last_line(output: str) -> str:
    """Return the last words of a process, which are its error if it failed."""
    lines = [line for line in output.splitlines() if re.search("[A-Za-z]{2}", line)]
    return lines[-1] if lines else _("the process ended without a message.")
