"""Fuzzy clustering: one weighted solver, and the methods that are built on it."""
