"""ZIP archives, unpacked into a private temporary folder."""

import math
import os
import platform
import shutil
import tempfile
import weakref
import zipfile
import zlib
from pathlib import Path, PurePosixPath

import psutil

from ..errors import InputError
from .limits import LARGEST_SHAPE
from .stored import damaged

_MOST_BYTES = 4 * math.prod(LARGEST_SHAPE)  # the largest image, as floats
_MOST_FILES = 50_000  # a study of many phases has a tenth as many
_ENCRYPTED = 0x1


class Unpacked:
    """The content of an archive, which is removed when the last reference to this goes, or at exit."""

    def __init__(self, archive: Path) -> None:
        prefix = (
            f"LiverFuzzySeg-zip-{zlib.crc32(platform.node().encode()):x}-"  # computers may share the folder
        )
        for left in Path(tempfile.gettempdir()).glob(f"{prefix}*-*"):  # a killed run leaves a patient's files
            owner = left.name.removeprefix(prefix).partition("-")[0]
            if owner.isdecimal() and not psutil.pid_exists(int(owner)):
                shutil.rmtree(left, ignore_errors=True)
        self.folder = Path(tempfile.mkdtemp(prefix=f"{prefix}{os.getpid()}-"))
        remove = weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        try:
            _unpack(archive, self.folder)
        except BaseException:
            remove()
            raise


def _unpack(path: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [each for each in archive.infolist() if not _is_clutter(each)]
            _check(members, shutil.disk_usage(folder).free)
            # It drops drives and "..", makes no links, and stops at each file's declared size.
            archive.extractall(folder, members)
    except NotImplementedError as error:
        raise InputError("The archive uses a compression that cannot be read. Unpack it first.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeError) as error:
        raise damaged(path) from error
    except OSError as error:  # its text would name a file
        raise InputError(f"The archive cannot be unpacked ({error.strerror}). Unpack it first.") from None


def _is_clutter(member: zipfile.ZipInfo) -> bool:
    return member.is_dir() or "__MACOSX" in PurePosixPath(member.filename).parts


def _check(members: list[zipfile.ZipInfo], free_bytes: int) -> None:
    size = sum(each.file_size for each in members)
    if any(each.flag_bits & _ENCRYPTED for each in members):
        raise InputError("The archive needs a password. Unpack it first.")
    if len(members) > _MOST_FILES or size > min(_MOST_BYTES, free_bytes / 2):
        raise InputError(
            f"The archive is too large to unpack here: {len(members)} files of {size / 1e9:.1f} GB. "
            "Unpack the one series that you need."
        )
