"""The one way in which kernels are compiled."""

import inspect
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar, cast

try:
    import numba
    from numba.core import event
    from numba.extending import is_jitted
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "Computing with LiverFuzzySegLib needs numba, which this Python does not have. In Slicer, "
        'compute through slicer.util.getModuleLogic("LiverFuzzySeg").',
        name="numba",
    ) from error

_Function = TypeVar("_Function", bound=Callable[..., object])


def kernel(function: _Function) -> _Function:
    """Compile on first use, cache on disk and release the GIL.

    Sums may be reordered, but NaN and infinity keep their meaning.
    """
    # The cache notices a change only in a kernel's own file, so its name stands for those that it imports.
    for other in filter(is_jitted, function.__globals__.values()):
        if other.__module__ != function.__module__:
            function.__qualname__ += f"-{zlib.crc32(Path(inspect.getfile(other.py_func)).read_bytes()):x}"
    options = {
        "fastmath": {"reassoc", "contract", "nsz", "arcp"},
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
    }
    return cast(_Function, numba.njit(cache=True, nogil=True, **options)(function))


@contextmanager
def on_first_compilation(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` when a kernel first has to be compiled, so that the wait can be explained."""
    pending = [announce]

    class Listener(event.Listener):
        def on_start(self, _: object) -> None:
            if pending:
                pending.pop()()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
