"""Fit the weights of the lesion score, and measure them with each patient left out.

CASES is laid out as for accuracy.py. A scan of the whole abdomen counts twice: with the liver that is
found, and with its liver.nii.gz if it has one. Scans are of one patient if case.json names the other as
"prior", or if the name of one folder holds that of the other. Voxels of doubtful.nii.gz count neither way.
A study whose case.json lists "phases" counts with them, without them, and with its arterial phase alone.
A real scan also counts with more noise, and a little with uneven fat drawn into it.

One logistic regression learns two things: whether an outline is lesion, and which of two rivals for
one lesion is the better outline. Copy the weights that it prints to LiverFuzzySegLib/lesions/confidence.py.
"""

import argparse
import json
from collections import defaultdict
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from unittest import mock

import numpy as np
from scipy import ndimage, optimize
from scipy.special import expit
from uneven_fat import fatty_copies

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.anatomy.parenchyma import model_parenchyma
from LiverFuzzySegLib.core.volume import union_on
from LiverFuzzySegLib.evaluation.scores import FOUND_SHARE, lesion_figures, voxel_figures
from LiverFuzzySegLib.imaging.resampling import resample
from LiverFuzzySegLib.lesions.candidates import WHOLE_ODDS
from LiverFuzzySegLib.lesions.confidence import WEIGHTS, terms_of
from LiverFuzzySegLib.lesions.detection import detect_lesions, find_candidates
from LiverFuzzySegLib.lesions.patches import PatchSource
from LiverFuzzySegLib.liver.extraction import find_liver
from LiverFuzzySegLib.liver.given import whole_organ
from LiverFuzzySegLib.phases.study import with_phases

DRAWN_WEIGHT = 0.1  # drawn tumours are simpler than real ones, and their livers are counted already
FAT_WEIGHT = 0.1  # of each fatty copy: with more, a tumour that replaces a lobe is taken for fat
TRUE_SHARES = (0.25, 0.55)  # of an outline lies in the reference: from plainly false to plainly true
FRAGMENT = 0.15  # an outline of less of a lesion counts neither way
SIZE_POWER = 0.3  # of the volume: a mistake costs about as much as its diameter
MISS_WEIGHT = 1.15  # a missed lesion costs more than a false one
MOST_LESIONS = 25  # a scan with more true outlines counts no more for them
RIVAL_WEIGHT, MOST_DICE_GAIN = 8, 0.4
NOISE_HU = 6
MASS_ML = 14  # a ball of 30 mm
RIDGE = 0.3  # on weights in units of their term's spread


@dataclass
class Example:
    terms: np.ndarray
    offset: float
    target: float
    weight: float


def examples_of(ct, liver, phasing, truth, doubtful):
    """Yield an example for each candidate of a scan, and one for each pair of rivals."""
    labels, _ = ndimage.label(truth, np.ones((3, 3, 3)))
    sizes_ml = np.bincount(labels[truth], minlength=1) * ct.grid.voxel_ml
    with mock.patch.dict(WEIGHTS, dict.fromkeys(WEIGHTS, 0)):  # so that no sure lesion hides its rivals
        candidates = find_candidates(
            PatchSource.of(ct, model_parenchyma(ct, liver), *phasing), lfs.Settings()
        )
    true, rivals = [], defaultdict(list)
    for each in candidates:
        mask, terms = each.outline.mask, np.array([terms_of(each.features)[name] for name in WEIGHTS])
        index = np.rint(ct.grid.to_index(mask.grid.to_ras(np.argwhere(mask.voxels)))).astype(int)
        at = tuple(index.clip(0, np.array(truth.shape) - 1).T)
        if (judged := 1 - doubtful[at].mean()) < 0.5:
            continue
        share, ml = truth[at].mean() / judged, mask.volume_ml * judged
        lesion = np.bincount(labels[at], truth[at]).argmax()
        if share > TRUE_SHARES[0] and ml < FRAGMENT * sizes_ml[lesion]:
            continue
        example = Example(terms, 0, np.interp(share, TRUE_SHARES, (0, 1)), max(2 * ml, 0.3) ** SIZE_POWER)
        if example.target > 0.5:
            true.append(example)
        else:
            yield example
        if share > 0.1:
            rivals[lesion].append((ml, 2 * share * ml / (ml + sizes_ml[lesion]), terms, each.outline))
    for example in true:
        example.weight *= MISS_WEIGHT * min(MOST_LESIONS / len(true), 1)
        yield example
    for lesion, own in rivals.items():
        yield from rival_examples(
            own, min(sizes_ml[lesion] / 10, 10) ** 0.3 * min(MOST_LESIONS / len(rivals), 1)
        )


def rival_examples(rivals, weight):
    for ml, dice, terms, outer in rivals:
        inner = [
            each
            for each in rivals
            if each[0] < ml and each[3].patch.place(outer.mask)[each[3].region].mean() > 0.5
        ]
        for other_ml, other_dice, other_terms, _ in inner:
            gain = min(abs(dice - other_dice), MOST_DICE_GAIN)
            offset = WHOLE_ODDS * np.log(ml / other_ml)
            yield Example(
                terms - other_terms,
                offset,
                dice > other_dice,
                RIVAL_WEIGHT * weight * gain / len(inner) ** 0.5,
            )


def fitted(examples):
    terms, offset, target, weight = (
        np.array([vars(each)[name] for each in examples], float) for name in vars(examples[0])
    )
    ridge = RIDGE * terms.var(axis=0)

    def loss(weights):
        odds = terms @ weights + offset
        value = weight @ (np.logaddexp(0, odds) - target * odds) + ridge @ weights**2 / 2
        return value, (weight * (expit(odds) - target)) @ terms + ridge * weights

    best = optimize.minimize(loss, np.zeros(len(WEIGHTS)), jac=True, method="BFGS").x
    return dict(zip(WEIGHTS, best.round(2).tolist(), strict=True))


def variants(folder, *, noisy=False):
    """Yield a name, the CT, the liver, the other phases and its own, the lesions and the doubtful voxels."""
    ct = lfs.read_volume(folder / "ct.nii.gz")
    paths = (folder / f"{name}.nii.gz" for name in ("lesion", "doubtful"))
    masks = [
        lfs.read_volume(each).on(ct.grid) > 0 if each.exists() else np.zeros(ct.grid.shape, bool)
        for each in paths
    ]
    if (folder / "liver.nii.gz").exists():
        liver = whole_organ(ct, lfs.read_volume(folder / "liver.nii.gz"))
        yield "given", ct, liver, (), *masks
        if noisy:
            noise = np.random.default_rng(0).standard_normal(ct.grid.shape, np.float32)
            yield "noisy", ct.like(ct.voxels + NOISE_HU * noise), liver, (), *masks
    if facts_of(folder).get("whole_abdomen", True):
        liver = lfs.Segment(lfs.Role.LIVER, find_liver(ct).mask)
        yield "found", ct, liver.mask, (), *masks
        if names := facts_of(folder).get("phases"):
            scans = [lfs.read_volume(folder / f"{name}.nii.gz") for name in names]
            study = with_phases(lfs.Findings(ct, (liver,)), scans)
            yield "with phases", ct, liver.mask, (study.phases,), *masks
            for each in (each for each in study.phases if each.name == "arterial"):
                yield "arterial", ct.like(resample(each.hu, ct.grid)), liver.mask, ((), each.name), *masks


def fatty_variants(scans, seed):
    """Yield the variant with the reference liver again, with uneven fat."""
    for _, ct, liver, *rest in (each for each in scans if each[0] == "given"):
        for fatty in fatty_copies(ct, liver, np.random.default_rng(seed)):
            yield "given, with fat", fatty, liver, *rest


def facts_of(folder):
    return json.loads((folder / "case.json").read_text()) if (folder / "case.json").exists() else {}


def patient_of(folder, real):
    name = min((each.name for each in real if each.name in folder.name), key=len, default=folder.name)
    return next((facts_of(each).get("prior", name) for each in real if each.name == name), name)


def figures_of(ct, liver, phasing, truth, doubtful):
    lesions = detect_lesions(ct, model_parenchyma(ct, liver), lfs.Settings(), *phasing)
    found = union_on(ct.grid, (each.mask for each in lesions if each.counted)) & ~doubtful
    if truth.any():
        yield "Dice", voxel_figures(found, truth, 0, 1)["dice"]
    yield "False lesions a scan", lesion_figures(found, truth, 1)["false_lesions"]
    pieces = (each.mask.on(ct.grid) & ~doubtful for each in lesions if each.counted)
    yield (
        "Scans with a false mass",
        any(
            each.sum() * ct.grid.voxel_ml >= MASS_ML and truth[each].mean() < TRUE_SHARES[0]
            for each in pieces
        ),
    )
    labels, _ = ndimage.label(truth, np.ones((3, 3, 3)))
    for hits, size in zip(np.bincount(labels[truth], found[truth]), np.bincount(labels[truth]), strict=True):
        if size * ct.grid.voxel_ml >= 0.5:
            yield "Recall from 0.5 ml", hits >= FOUND_SHARE * size


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", metavar="CASES", type=Path)
    parser.add_argument(
        "--drawn", nargs="*", type=Path, default=[], help="folders of cases with drawn tumours"
    )
    args = parser.parse_args()
    real, *drawn = (
        sorted(each.parent for each in root.glob("*/lesion.nii.gz")) for root in (args.cases, *args.drawn)
    )
    examples = defaultdict(list)
    for folder in chain(real, *drawn):
        scans = list(variants(folder, noisy=folder in real))
        weighted = [(scan, (1 if folder in real else DRAWN_WEIGHT) / len(scans)) for scan in scans]
        if folder in real:
            weighted += [(scan, FAT_WEIGHT) for scan in fatty_variants(scans, [0, real.index(folder)])]
        for (_, *scan), weight in weighted:
            for example in examples_of(*scan):
                example.weight *= weight
                examples[patient_of(folder, real)].append(example)
    print(json.dumps(fitted(list(chain(*examples.values()))), indent=4), flush=True)
    table = defaultdict(list)
    for folder in real:
        others = (each for patient, each in examples.items() if patient != patient_of(folder, real))
        with mock.patch.dict(WEIGHTS, fitted(list(chain(*others)))):
            scans = list(variants(folder))
            for kind, *scan in chain(scans, fatty_variants(scans, [1, real.index(folder)])):
                for figure, value in figures_of(*scan):
                    table[kind, figure].append(value)
    print("| Liver | With the patient left out | n | |\n|---|---|---|---|")
    for (kind, figure), values in sorted(table.items()):
        print(f"| {kind} | {figure} | {len(values)} | {np.mean(values):.3f} |")


if __name__ == "__main__":
    main()
