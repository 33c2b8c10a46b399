"""Connections as PythonQt makes them: by C++ signature, with arguments trimmed to the handler."""

import contextlib
import inspect
import sys

from PyQt5 import QtCore, sip

from .. import problems

_connections = {}  # address of the sender -> [(signature, handler, connection)]


def signatures(sender):
    """Every C++ signature in order of declaration, with the name of the PyQt signal that carries it.

    A stand-in lists in `_SIGNALS` those whose types PyQt cannot spell.
    """
    found = dict(getattr(sender, "_SIGNALS", {}))
    meta = sender.metaObject()
    for index in range(meta.methodCount()):
        method = meta.method(index)
        name = bytes(method.name()).decode()
        if method.methodType() == QtCore.QMetaMethod.Signal and not name.startswith("_"):
            found[bytes(method.methodSignature()).decode()] = name
    return found


def first_signature(sender, name):
    return next(signature for signature in signatures(sender) if signature.startswith(f"{name}("))


def _normalised(signature):
    return bytes(QtCore.QMetaObject.normalizedSignature(signature.removeprefix("2"))).decode()


def _argument_limit(handler):
    function = handler.__func__ if inspect.ismethod(handler) else handler
    if not inspect.isfunction(function) or function.__code__.co_flags & inspect.CO_VARARGS:
        return None
    return function.__code__.co_argcount - inspect.ismethod(handler)


def connect(sender, signature, handler, wrap):
    signature = _normalised(signature)
    name = signatures(sender).get(signature)
    if name is None:
        problems.report(f"Failed connect: {type(sender).__name__} has no signal {signature}")
        return False
    types = tuple(filter(None, signature.partition("(")[2][:-1].split(",")))
    signal = getattr(sender, name)
    # With default arguments, and for stand-ins, PyQt has one form only.
    with contextlib.suppress(KeyError, TypeError):
        signal = signal[types]
    limit = _argument_limit(handler)

    def slot(*arguments):
        try:
            handler(*map(wrap, arguments[: len(types)][:limit]))
        except Exception:
            problems.report_exception(*sys.exc_info())

    address = sip.unwrapinstance(sender)
    if address not in _connections:
        _connections[address] = []
        sender.destroyed.connect(lambda: _connections.pop(address, None))
    _connections[address].append((signature, handler, signal.connect(slot)))
    return True


def disconnect(sender, signature, handler=None):
    made = _connections.get(sip.unwrapinstance(sender), [])
    matches = [c for c in made if c[0] == _normalised(signature) and handler in (None, c[1])]
    for connection in matches:
        QtCore.QObject.disconnect(connection[-1])
        made.remove(connection)
    return bool(matches)
