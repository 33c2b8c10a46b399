"""Measure the times of docs/speed.md in one run, against the faster peer's plain FCM on the same liver.

CASE is a folder with ct.nii.gz and liver.nii.gz. Run nothing else on the machine meanwhile.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from peers import PEERS, cluster_with
from timing import command, extra_megabytes, heading, once, row, seconds

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.core.threads import thread_count
from LiverFuzzySegLib.liver.extraction import find_liver
from LiverFuzzySegLib.settings import METHODS


def verdict(goal, met):
    return f"{goal}: {'met' if met else 'MISSED'}"


def time_peers(ct, liver):
    """Return the time and the centres of the faster peer."""
    heading("Peer", "Seconds", "Centres (HU)")
    results = []
    for name, peer in PEERS.items():
        peer(np.arange(9.0))  # so that its import is not timed
        elapsed, (centers, _) = once(partial(cluster_with, peer, ct.voxels, liver.voxels > 0))
        results.append((elapsed, centers))
        row(name, f"{elapsed:.1f}", centers.round(4))
    return min(results, key=lambda result: result[0])


def time_clustering(ct, liver, peer, peer_centers):
    heading("Clustering", "Milliseconds", "Times faster than P", "Extra memory (MB)", "Goal")
    floor = seconds(lambda: (ct.voxels.max(), liver.voxels.max()), 15)
    row("One pass over CT and mask, one thread", f"{1000 * floor:.1f}", f"{peer / floor:.0f}", "", "")
    for name, options, goal in (
        ("FCM", {"method": "fcm"}, 1000),
        ("AFCM", {"method": "afcm"}, 1000),
        ("GA-FCM, 3 classes", {"method": "ga-fcm"}, 100),
        ("GA-FCM, 6 classes", {"method": "ga-fcm", "classes": 6}, 100),
        ("Spatial FCM", {"method": "fcm", "spatial": True}, 80),
    ):
        work = partial(lfs.cluster, ct, liver, smoothing_mm=0, **options)
        elapsed, memory = seconds(work, 5 if "spatial" in options else 15), extra_megabytes(work)
        met = verdict(f"{goal} times, 100 MB", peer / elapsed >= goal and memory < 100)
        row(name, f"{1000 * elapsed:.1f}", f"{peer / elapsed:.0f}", f"{memory:.0f}", met)
    gap = abs(lfs.cluster(ct, liver, "fcm", smoothing_mm=0).centers - peer_centers).max()
    print(f"\nFCM's centres are within {gap:.4f} HU of the peer's.", verdict("0.01 HU", gap <= 0.01))


def time_job(path, ct, peer):
    def show(name, elapsed, limit, goal):
        row(name, f"{elapsed:.2f}", f"P / {peer / elapsed:.1f}", verdict(goal, elapsed <= limit))

    heading("Work", "Seconds", "Ratio", "Goal")
    whole = {method: seconds(partial(lfs.segment, ct, method=method)) for method in METHODS}
    for method, elapsed in whole.items():
        show(f"`lfs.segment`, {method}", elapsed, peer / 20, "P / 20")
    show("Finding the liver", seconds(lambda: find_liver(ct)), peer / 25, "P / 25")
    findings, bare = lfs.segment(ct), lfs.segment(ct, detect=False)
    centers = [lesion["center_ras"] for lesion in lfs.measure(findings)["lesions"]]
    slowest = max(
        seconds(partial(lfs.outline_at, bare, point), 3) for point in centers if findings.organ.holds(point)
    )
    show("The slowest click on a lesion", slowest, peer / 250, "P / 250")
    planning = seconds(lambda: lfs.plan_resection(lfs.divide(findings), "right"))
    show("Couinaud segments and a resection", planning, whole["afcm"] / 2, "half of `lfs.segment`")
    with tempfile.TemporaryDirectory() as scratch:
        words = "segment", path, "-o", Path(scratch, "out"), "--overwrite"
        cache = {"NUMBA_CACHE_DIR": str(Path(scratch, "cache"))}
        show("The very first run", command(*words, **cache)[0], 2 * peer, "2 P")
        elapsed, memory = np.median([command(*words, **cache) for _ in range(3)], axis=0)
        show("`liverfuzzyseg segment`", elapsed, peer / 9, "P / 9")
    show("`liverfuzzyseg --help`", np.median([command("--help")[0] for _ in range(5)]), 0.3, "0.3 s")
    print(f"\nThe command's peak memory is {memory:.0f} MB.", verdict("700 MB", memory < 700))


def time_threads(ct, liver):
    heading("Two threads against one", "Times faster", "Goal")
    usual = thread_count()
    for name, work in (
        ("FCM", partial(lfs.cluster, ct, liver, "fcm", smoothing_mm=0)),
        ("Spatial FCM", partial(lfs.cluster, ct, liver, "fcm", smoothing_mm=0, spatial=True)),
        *((f"`lfs.segment`, {each}", partial(lfs.segment, ct, method=each)) for each in METHODS),
    ):
        times = []
        for count in (1, 2):
            lfs.set_thread_count(count)
            times.append(seconds(work))
        row(name, f"{times[0] / times[1]:.2f}", verdict("1.5 times", times[0] >= 1.5 * times[1]))
    lfs.set_thread_count(usual)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", metavar="CASE", type=Path)
    case = parser.parse_args().case
    ct, liver = (lfs.read_volume(case / f"{name}.nii.gz") for name in ("ct", "liver"))
    print(
        f"{ct.voxels.shape} voxels, {np.count_nonzero(liver.voxels)} in the liver; {thread_count()} threads."
    )
    peer, centers = time_peers(ct, liver)
    time_clustering(ct, liver, peer, centers)
    time_job(case / "ct.nii.gz", ct, peer)
    time_threads(ct, liver)


if __name__ == "__main__":
    main()
