"""Nodes, their geometry and display, calipers and undo."""
