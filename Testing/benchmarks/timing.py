"""Clocks and memory gauges for the benchmarks."""

import os
import statistics
import subprocess
import sys
import time
import tracemalloc


def seconds(work, repeats=5):
    """Return the median time of warm calls."""
    work()
    return statistics.median(once(work)[0] for _ in range(repeats))


def once(work):
    """Return the time of one call, and its result."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def extra_megabytes(work):
    """Return the most that a call allocates at one time, beyond what its result keeps."""
    tracemalloc.start()
    result = work()
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del result
    return (peak - kept) / 1e6


# A child inherits the peak memory of the process that forks it, so a small one stands in between.
_GAUGE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def command(*words, **environment):
    """Run `liverfuzzyseg` as a process; return its time and its peak memory in megabytes."""
    line = [sys.executable, "-c", _GAUGE, sys.executable, "-m", "LiverFuzzySegLib", *map(str, words)]
    environment = {"PYTHONDONTWRITEBYTECODE": "", **environment}  # an installed package has its bytecode
    answer = subprocess.run(line, env=os.environ | environment, check=True, stdout=subprocess.PIPE, text=True)
    elapsed, peak = map(float, answer.stdout.split())
    return elapsed, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def heading(*columns):
    print("\n|", " | ".join(columns), "|\n|" + "---|" * len(columns), flush=True)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
