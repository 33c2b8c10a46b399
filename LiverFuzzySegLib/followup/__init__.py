"""The same lesions on a later scan, and how they changed."""
