"""Short ways for a stand-in to declare a Qt property."""

import itertools

from PyQt5.QtCore import pyqtProperty

_numbers = itertools.count()


def stored(kind, default, changed=None):
    """A property that keeps its value, and calls the method named `changed` after each change."""
    key = f"_stored{next(_numbers)}"

    def read(self):
        return vars(self).get(key, default)

    def write(self, value):
        if value != read(self):
            vars(self)[key] = value
            if changed:
                getattr(self, changed)()

    return pyqtProperty(kind, read, write)


def delegated(kind, child, name):
    """A property that is the property `name` of the attribute `child`."""
    return pyqtProperty(
        kind,
        lambda self: getattr(self, child).property(name),
        lambda self, value: getattr(self, child).setProperty(name, value),
    )
