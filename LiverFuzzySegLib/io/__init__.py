"""Reading scans, masks and segmentations."""
