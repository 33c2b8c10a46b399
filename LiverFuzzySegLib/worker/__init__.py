"""The child process in which the library computes for Slicer."""
