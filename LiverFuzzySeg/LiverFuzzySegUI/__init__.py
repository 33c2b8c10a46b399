"""The Slicer side of LiverFuzzySeg: it converts, displays and dispatches, and needs only numpy."""
