"""The collapsible parts of the panel, a subject each."""
