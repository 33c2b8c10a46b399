"""The module's panel. Its sections share a `PanelState`, and know nothing of each other."""
