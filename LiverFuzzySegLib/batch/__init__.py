"""Whole cohorts: finding the cases, running them here or on a cluster, and the tables."""

TIMEOUT_MINUTES = 30  # for one case: generous, since only a hung process should meet it
