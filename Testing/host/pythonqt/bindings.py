"""The modules `qt` and `ctk`."""

import types

from PyQt5 import QtCore, sip

from .. import ctk_widgets, icons
from . import names
from .proxies import find_qt_name, proxy_class


def _qt_attribute(name):
    found = None if names.is_hidden(name) else find_qt_name(name)
    if not isinstance(found, sip.wrappertype):
        raise AttributeError(f"module 'qt' has no attribute '{name}'")
    return proxy_class(found)


def make_qt():
    module = types.ModuleType("qt")
    module.__getattr__ = _qt_attribute
    module.Signal, module.Slot, module.Property = QtCore.pyqtSignal, QtCore.pyqtSlot, QtCore.pyqtProperty
    module.QIcon = icons.QIcon
    module.SIGNAL = lambda signature: f"2{signature}"
    return module


def publish(source, target, *prefixes):
    """Put the stand-ins of the module `source` into the module `target`, behind proxies."""
    for name, cls in vars(source).items():
        if name.startswith(prefixes):
            setattr(target, name, proxy_class(cls))
    return target


def make_ctk():
    return publish(ctk_widgets, types.ModuleType("ctk"), "ctk")
