"""Comparing a result with a reference segmentation."""
