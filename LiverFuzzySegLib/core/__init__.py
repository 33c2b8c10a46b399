"""What every other part stands on: voxels with their geometry, progress, kernels and threads."""
