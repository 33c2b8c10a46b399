import sys
import threading
from pathlib import Path

from numba.core import event

from LiverFuzzySegLib.cli.terminal import terminal_progress
from LiverFuzzySegLib.io.itk import decoding


def test_a_compilation_is_announced_although_a_scan_is_being_decoded_beside_it(capfd, monkeypatch):
    compiling = threading.Thread(target=event.start_event, args=["numba:compile"])
    with open(2, "w", closefd=False) as stderr, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stderr)  # pytest's own goes round the descriptor
        with terminal_progress():
            with decoding(Path("ct.nrrd")):
                compiling.start()
                compiling.join(0.1)
            compiling.join()
    assert "Compiling kernels" in capfd.readouterr().err
