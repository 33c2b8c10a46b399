"""Couinaud segments and resection volumetry. `terms` and `choices` need no numba."""
