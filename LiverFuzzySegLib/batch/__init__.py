"""Whole cohorts: finding the cases, running them here or on a cluster, and the tables."""
