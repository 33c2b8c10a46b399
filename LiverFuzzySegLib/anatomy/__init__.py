"""What all stages need to know about a scan, each found once."""
