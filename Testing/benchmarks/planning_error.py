"""Measure the errors that planning/wording.py prints beside a remnant. CASES is as for accuracy.py."""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from accuracy import Case

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.planning.couinaud import divide
from LiverFuzzySegLib.planning.terms import OPERATIONS
from LiverFuzzySegLib.result.findings import VESSEL_ROLES


def share_errors(case, findings):
    """Return, for each standard operation, the points by which the remnant's share is missed."""
    labelled = case.truth["couinaud"] > 0
    truth, segments = case.truth["couinaud"][labelled], divide(findings).with_role(lfs.Role.COUINAUD)
    counts = {each.number: np.count_nonzero(each.mask.on(case.ct.grid)[labelled]) for each in segments}
    return [
        100
        * abs(sum(counts.get(number, 0) for number in removed) / truth.size - np.isin(truth, removed).mean())
        for _, removed in OPERATIONS.values()
    ]


def errors_of(case):
    if "couinaud" in case.truth:
        findings = case.segment()
        yield "Remnant share, points", share_errors(case, findings)
        bare = findings.without(*findings.with_role(*VESSEL_ROLES))
        yield "Remnant share from shape alone, points", share_errors(case, bare)
    if case.whole_abdomen:
        found = lfs.segment(case.ct).organ.volume_ml
        yield "Liver volume, per cent", 100 * abs(found / case.ct.like(case.liver).volume_ml - 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", metavar="CASES", type=Path)
    table = defaultdict(list)
    for scan in sorted(parser.parse_args().cases.glob("*/liver.nii.gz")):
        for name, errors in errors_of(Case(scan.parent)):
            table[name].append(errors)
    print("| Error | Scans | Mean | Worst |\n|---|---|---|---|")
    for name, errors in table.items():
        print(f"| {name} | {len(errors)} | {np.mean(errors):.1f} | {np.max(errors):.1f} |")


if __name__ == "__main__":
    main()
