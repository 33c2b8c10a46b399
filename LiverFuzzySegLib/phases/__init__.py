"""The contrast phases of one study: their names, their alignment, and how each lesion enhances."""
