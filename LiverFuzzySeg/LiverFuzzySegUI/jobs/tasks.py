"""The worker's table of tasks, for a process that cannot import it for lack of numba.

mypy sees the library's functions, and checks every name and argument. At run time a task is its name.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from LiverFuzzySegLib.worker import tasks
else:

    class _Names:
        def __getattr__(self, name: str) -> str:
            return name

    tasks = _Names()

__all__ = ["tasks"]
