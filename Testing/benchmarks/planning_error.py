"""Measure the errors of a remnant's share for docs/accuracy.md. CASES is as for accuracy.py."""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from accuracy import Case

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.planning.choices import HALVES_OF_IV, IV
from LiverFuzzySegLib.planning.couinaud import divide
from LiverFuzzySegLib.planning.terms import OPERATIONS
from LiverFuzzySegLib.result.findings import VESSEL_ROLES


def share_errors(case, findings):
    """Return, for each standard operation, the points by which the remnant's share is missed."""
    labelled = case.truth["couinaud"] > 0
    truth, segments = case.truth["couinaud"][labelled], divide(findings).with_role(lfs.Role.COUINAUD)
    counts = Counter()
    for each in segments:
        number = IV if each.number in HALVES_OF_IV else each.number
        counts[number] += np.count_nonzero(each.mask.on(case.ct.grid)[labelled])
    return [
        100 * abs(sum(counts[number] for number in removed) / truth.size - np.isin(truth, removed).mean())
        for _, removed in OPERATIONS.values()
    ]


def errors_of(case):
    findings = case.segment()
    yield "Remnant share, points", share_errors(case, findings)
    bare = findings.without(*findings.with_role(*VESSEL_ROLES))
    yield "Remnant share from shape alone, points", share_errors(case, bare)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", metavar="CASES", type=Path)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these cases, such as one half of a split")
    args, table = parser.parse_args(), defaultdict(list)
    for scan in sorted(args.cases.glob("*/couinaud.nii.gz")):
        if args.only and scan.parent.name not in args.only:
            continue
        for name, errors in errors_of(Case(scan.parent)):
            table[name].append(errors)
    print("| Error | Scans | Mean | Worst |\n|---|---|---|---|")
    for name, errors in table.items():
        print(f"| {name} | {len(errors)} | {np.mean(errors):.1f} | {np.max(errors):.1f} |")


if __name__ == "__main__":
    main()
