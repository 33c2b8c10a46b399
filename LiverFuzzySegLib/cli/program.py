"""The command as a process of its own, which may change what a library must leave alone."""

import gc
import os
import sys
from typing import NoReturn

from .main import main

_OBJECTS_A_COLLECTION = 200_000  # the imports make as many, and none of them is garbage


def run() -> NoReturn:
    """Run the command line, and exit with its status."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin on the kernels' cores
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    status = main()
    gc.freeze()  # or the exit spends a fifth of a second on collecting what the system frees anyway
    sys.exit(status)
