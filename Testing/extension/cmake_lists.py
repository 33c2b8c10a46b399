"""The file lists in the CMake files. Run this script after adding, renaming or removing a file."""

import re
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parents[2]


class FileList(NamedTuple):
    variable: str
    folder: Path
    patterns: tuple[str, ...]
    scripts: bool

    @property
    def _cmake(self):
        return self.folder / "CMakeLists.txt"

    def _entries(self):
        return re.search(rf"set\({self.variable}\n([^)]*)\)", self._cmake.read_text())

    def listed(self):
        return self._entries()[1].split()

    def on_disk(self):
        found = [path.relative_to(self.folder) for each in self.patterns for path in self.folder.glob(each)]
        return sorted(
            path.as_posix()
            for path in found
            if (self.folder / path).is_file()
            and (path.suffix == ".py") == self.scripts
            and not any(part.startswith((".", "__pycache__")) for part in path.parts)
        )

    def rewrite(self):
        entries = self._entries()
        lines = "".join(f"  {name}\n" for name in self.on_disk())
        self._cmake.write_text(
            f"{entries.string[: entries.start(1)]}{lines}  {entries.string[entries.end(1) :]}"
        )


_LIBRARY = ("LiverFuzzySegLib/**/*", "Resources/Icons/*.png")
_MODULE = ("*.py", "LiverFuzzySegUI/**/*")
INSTALLED = [
    FileList("LIBRARY_SCRIPTS", REPOSITORY, _LIBRARY, scripts=True),
    FileList("LIBRARY_RESOURCES", REPOSITORY, _LIBRARY, scripts=False),
    FileList("MODULE_SCRIPTS", REPOSITORY / "LiverFuzzySeg", _MODULE, scripts=True),
    FileList("MODULE_RESOURCES", REPOSITORY / "LiverFuzzySeg", _MODULE, scripts=False),
]

if __name__ == "__main__":
    for each in INSTALLED:
        each.rewrite()
