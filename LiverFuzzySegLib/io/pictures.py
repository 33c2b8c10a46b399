"""One slice as a PNG or JPEG picture, decoded by Pillow."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from ..core.source import Notice, Source
from ..core.volume import Volume
from ..errors import InputError
from .stored import LPS_TO_RAS, Stored, damaged, grey

_GREY_MODES = ("L", "I", "I;16", "F")
_NO_SCALE = Notice("scan-no-scale", "A picture has no scale, so each pixel is taken as 1 mm.")


def open_picture(path: Path) -> Stored:
    """Read the header of a picture. It is taken as an axial slice, seen from the feet."""
    with _opened(path) as picture:
        frames, shape = getattr(picture, "n_frames", 1), (1, picture.height, picture.width)
    if frames > 1:
        raise InputError(f"This is a film of {frames} frames, not one CT slice.")
    return Stored(shape, 4, partial(_read, path, _GREY_MODES), partial(_read, path, (*_GREY_MODES, "P")))


def _read(path: Path, plain_modes: tuple[str, ...]) -> Volume:
    """Read the stored numbers in some modes (for a palette, its indices), and else the colours."""
    with _opened(path) as picture:
        pixels = np.array(picture if picture.mode in plain_modes else picture.convert("RGBA"))
    source = Source(files=(path,), picture_shape=(1, *pixels.shape[:2]), notices=(_NO_SCALE,))
    return Volume(pixels if pixels.ndim == 2 else grey(pixels), LPS_TO_RAS, source)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with (
            warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning),
            Image.open(path, formats=("PNG", "JPEG")) as picture,
        ):
            yield picture
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise InputError("The picture is too large to be one CT slice.") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise damaged(path) from error
