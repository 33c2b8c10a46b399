"""Several things in one sentence."""

from collections.abc import Iterable, Mapping


def listed(items: Iterable[str]) -> str:
    """Return, say, ``1, 2 and 5``."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def lesions_listed(names: Mapping[int, str]) -> str:
    """Return, say, ``Lesions 1, 2 and 5`` for some names by number, or else those that the reader gave."""
    if len(names) > 1 and all(name == f"Lesion {number}" for number, name in names.items()):
        return f"Lesions {listed(map(str, names))}"
    return listed(names.values())
