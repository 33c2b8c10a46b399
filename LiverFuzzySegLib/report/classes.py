"""What the `cluster` command writes."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import nibabel
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from .. import __version__
from ..clustering.images import TissueClasses
from ..clustering.methods import MOST_CLASSES, percent_above_last
from ..core.volume import Volume
from ..result.appearance import class_colors
from .folder import CLASS_FILES, result_folder
from .voxel_files import write_nifti

_MEMBERSHIP_FILES = tuple(f"membership-{number}.nii.gz" for number in range(1, MOST_CLASSES + 1))
_FORMAT = 1
_PANE_PIXELS = 640
_BARS = 120


def save_classes(
    image: Volume,
    classes: TissueClasses,
    folder: Path,
    inputs: Iterable[Path],
    *,
    overwrite: bool,
    memberships: bool,
) -> None:
    """Write the label map, the picture, the plot and the numbers, and on request the memberships."""
    with result_folder(folder, overwrite, inputs, outdated=_MEMBERSHIP_FILES) as staging:
        labels, picture, plot, numbers = (staging / name for name in CLASS_FILES)
        write_nifti(labels, classes.labels)
        _picture(image, classes).save(picture)
        _plot(classes).savefig(plot, dpi=110)
        content = {
            "format": _FORMAT,
            "version": __version__,
            "settings": asdict(classes.settings),
            "centers": classes.centers.tolist(),
            "converged": classes.partition.converged,
            "history": classes.history.tolist(),
            "generations": classes.partition.generations.tolist(),
        }
        numbers.write_text(json.dumps(content, indent=2), encoding="utf-8")
        for index in range(len(classes.centers) if memberships else 0):
            membership = classes.membership(index).on(image.grid)
            nibabel.Nifti1Image(membership.T, image.ijk_to_ras).to_filename(
                staging / _MEMBERSHIP_FILES[index]
            )


def _picture(image: Volume, classes: TissueClasses) -> Image.Image:
    """Return the slice that holds most of the mask: grey, and beside that with the classes in colour."""
    labels = classes.labels
    if len(image.voxels) > 1:
        image, labels = image.canonical(), labels.canonical()
    k = np.argmax([np.count_nonzero(each) for each in labels.voxels])
    first, last = classes.centers[[0, -1]]
    shades = np.nan_to_num((image.voxels[k] - (first + last) / 2) / (3 * (last - first)) + 0.5).clip(0, 1)
    grey = np.repeat(shades[..., None], 3, axis=-1)
    palette = np.array([(0, 0, 0), *class_colors(len(classes.centers))])
    coloured = np.where(labels.voxels[k, ..., None] > 0, palette[labels.voxels[k]], grey)
    size_mm = np.multiply(shades.shape, image.spacing[1:])
    height, width = np.maximum(1, size_mm * _PANE_PIXELS / size_mm.max()).astype(int).tolist()
    pixels = np.rint(255 * np.hstack([grey, coloured])).astype(np.uint8)
    return Image.fromarray(pixels).resize((2 * width, height), Image.Resampling.NEAREST)


def _plot(classes: TissueClasses) -> Figure:
    """Return the histogram with the centres, the memberships, and the objective by generation and step."""
    values, counts = classes.histogram
    courses = {"Generation": classes.partition.generations, "Step": classes.history}
    courses = {name: course for name, course in courses.items() if course.size}
    figure = Figure(figsize=(7, 5.5 + 2.5 * len(courses)), layout="constrained")
    histogram, memberships, *descents = figure.subplots(2 + len(courses))
    memberships.sharex(histogram)
    step = np.diff(values).min()
    width = step * np.ceil(np.ptp(values) / step / _BARS)  # whole levels, or the bars would alternate
    histogram.hist(
        values,
        np.arange(values[0] - step / 2, values[-1] + width, width).tolist(),
        weights=counts,
        color="0.7",
    )
    shown = np.linspace(values[0], values[-1], 800)
    curves = classes.partition.memberships_of(shown).T
    for center, curve, color in zip(classes.centers, curves, class_colors(len(curves)), strict=True):
        histogram.axvline(center, color=color, label=f"{center:.1f}")
        memberships.plot(shown, curve, color=color)
    histogram.legend(title="Centres", ncols=1 + len(curves) // 8)
    histogram.set(title=f"{classes.settings.method.upper()}, {len(curves)} classes", ylabel="Voxels")
    memberships.set(xlabel="Intensity", ylabel="Membership")
    for axes, (name, course) in zip(descents, courses.items(), strict=True):
        axes.plot(percent_above_last(course), color="0.2")
        axes.set(xlabel=name, ylabel="Objective above\nits last value (%)")
        axes.ticklabel_format(style="plain")
    return figure
