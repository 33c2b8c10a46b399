"""Time each hand-written kernel beside the nearest library call, on the working grid of one liver.

CASE is a folder with ct.nii.gz and liver.nii.gz. Every call gets one thread.
"""

import argparse
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage, sparse
from skimage import filters as skimage_filters
from skimage import graph, segmentation
from timing import heading, row, seconds

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.anatomy.parenchyma import model_parenchyma
from LiverFuzzySegLib.clustering.levels import Levels
from LiverFuzzySegLib.imaging import filters, morphology
from LiverFuzzySegLib.imaging.interpolation import sampled
from LiverFuzzySegLib.imaging.marching import arrival_times
from LiverFuzzySegLib.imaging.resampling import resample_ct
from LiverFuzzySegLib.imaging.tubularity import tubularity
from LiverFuzzySegLib.liver.regions import Regions
from LiverFuzzySegLib.liver.walk import settle
from LiverFuzzySegLib.vessels.evidence import TUBE_SIGMAS_MM
from LiverFuzzySegLib.vessels.fronts import Start, compete


def filter_pairs(ct, liver, model):
    hu, inside, spacing = model.hu, model.inside, model.grid.spacing
    step, mask = spacing[0], liver.voxels > 0
    crop = ct.canonical().overlap(ct.canonical().grid.around(model.grid))[1]
    outside = sitk.GetImageFromArray((~inside).astype(np.uint8))
    yield (
        "Histogram in a mask",
        lambda: Levels.of(ct.voxels, mask),
        "`numpy.bincount`",
        lambda: np.bincount(ct.voxels[mask].view(np.uint16)),
    )
    yield (
        "Gaussian, 1.5 mm",
        lambda: filters.gaussian(hu, spacing, 1.5),
        "SciPy `gaussian_filter`",
        lambda: ndimage.gaussian_filter(hu, 1.5 / step, truncate=3),
    )
    yield (
        "Resampling",
        lambda: resample_ct(ct, model.grid),
        "SciPy `zoom`",
        lambda: ndimage.zoom(crop, np.divide(hu.shape, crop.shape), np.float32, order=1),
    )
    yield (
        "Distance up to 12 mm",
        lambda: morphology.distance_to(~inside, spacing, 12),
        "SimpleITK `SignedMaurerDistanceMap`",
        lambda: sitk.SignedMaurerDistanceMap(outside),
    )
    yield (
        "Tubularity",
        lambda: tubularity(hu, spacing, TUBE_SIGMAS_MM),
        "scikit-image `sato`",
        lambda: skimage_filters.sato(hu, np.divide(TUBE_SIGMAS_MM, step), black_ridges=False),
    )
    bright = hu > model.level_hu
    yield (
        "Connected pieces",
        lambda: morphology.components(bright),
        "SciPy `label`",
        lambda: ndimage.label(bright),
    )
    points = np.argwhere(inside).T + np.float32(0.3)
    yield (
        "Values between voxels",
        lambda: sampled(hu, points),
        "SciPy `map_coordinates`",
        lambda: ndimage.map_coordinates(hu, points, order=1, mode="nearest"),
    )
    core = model.depth_mm >= model.depth_mm.max()
    rim = np.argwhere(core & ~morphology.erode(core, 1, 1))[:, ::-1].tolist()
    speed = sitk.GetImageFromArray((~core).astype(np.float32))
    yield (
        "Fast marching, two voxels",
        lambda: arrival_times(core, ~core, np.ones(3), 2),
        "SimpleITK `FastMarching`",
        lambda: sitk.FastMarching(speed, rim, stoppingValue=2),
    )


def front_pairs(model):
    smooth = filters.gaussian(model.hu, model.grid.spacing, 1.5)
    slope = filters.gradient_magnitude(smooth[::2, ::2, ::2], np.ones(3))
    yield (
        "Basins with their borders",
        lambda: Regions.of(slope, slope >= 0),
        "scikit-image `watershed`",
        lambda: segmentation.watershed(slope),
    )
    regions = Regions.of(slope, slope >= 0)
    count, faces = len(regions.sizes), regions.faces * 1.0
    stopping, source = regions.sizes / 100, regions.sizes / 100 * (regions.mean(slope) < np.median(slope))

    def assembled():
        links = sparse.csr_array((faces, regions.pairs), shape=(count, count))
        system = (sparse.csgraph.laplacian(links + links.T) + sparse.diags_array(stopping + 1e-5)).tocsr()
        return sparse.linalg.cg(system, source, rtol=3e-4, M=sparse.diags_array(1 / system.diagonal()))

    yield (
        "A random walk over the basins",
        lambda: settle(regions.pairs, faces, stopping, source, regions.sizes),
        "SciPy `cg`",
        assembled,
    )
    veins = morphology.largest_component(model.inside & (smooth > model.level_hu + 3 * model.spread_hu))
    seeds = np.argwhere(veins)[:1]
    yield (
        "Fronts in the veins",
        lambda: compete(veins.astype(np.float32), veins, [Start(seeds[0], seeds, np.zeros(1))], 1.25),
        "scikit-image `MCP_Geometric`",
        lambda: graph.MCP_Geometric(np.where(veins, 1.0, -1.0)).find_costs(seeds),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", metavar="CASE", type=Path)
    case = parser.parse_args().case
    ct, liver = (lfs.read_volume(case / f"{name}.nii.gz") for name in ("ct", "liver"))
    model = model_parenchyma(ct, lfs.Segment(lfs.Role.LIVER, liver).mask)
    lfs.set_thread_count(1)
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    heading("Kernel", "Milliseconds", "Nearest library call", "Milliseconds", "Ratio")
    for name, ours, peer, theirs in (*filter_pairs(ct, liver, model), *front_pairs(model)):
        own, other = seconds(ours, 3), seconds(theirs, 1)
        row(name, f"{1000 * own:.0f}", peer, f"{1000 * other:.0f}", f"{other / own:.1f}")


if __name__ == "__main__":
    main()
