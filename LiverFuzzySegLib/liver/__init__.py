"""Finding, checking and correcting the outline of the liver."""
