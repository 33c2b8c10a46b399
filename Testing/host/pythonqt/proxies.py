"""Proxies that give PyQt objects the manners of PythonQt, Slicer's binding.

Where PythonQt converts loosely (anything to a string, a float to an int) the proxies refuse.
"""

import functools
import re
import weakref
from collections.abc import Iterator, MappingView, Set

from PyQt5 import QtCore, QtGui, QtWidgets, sip

from .. import problems
from . import names, signals

QT_MODULES = (QtCore, QtGui, QtWidgets)
_TAKE_VARIANTS = {"addItem", "insertItem", "setItemData", "findData", "setData", "setProperty", "setValue"}
_PLAIN = {type(None), bool, int, float, str}  # the same on both sides
_proxies = weakref.WeakValueDictionary()  # id of the PyQt object -> its proxy


def find_qt_name(dotted):
    first, *rest = dotted.split(".")
    found = next((getattr(module, first) for module in QT_MODULES if hasattr(module, first)), None)
    return functools.reduce(lambda owner, name: getattr(owner, name, None), rest, found)


def _is_enum(cls):
    return type(cls).__name__ == "enumtype"


def _is_flags(cls):
    return isinstance(cls, sip.wrappertype) and hasattr(cls, "__int__") and hasattr(cls, "__ior__")


class _EnumValue(int):
    pass


@functools.cache
def _enum_class(cls):
    owner = find_qt_name(cls.__qualname__.rpartition(".")[0])
    values = {name: int(value) for name, value in vars(owner).items() if type(value) is cls} if owner else {}
    return type(cls.__name__, (_EnumValue,), {"_enum": cls, **values})


def wrap(value):
    """What Python code in Slicer receives for a value that comes from Qt."""
    cls = type(value)
    if cls in _PLAIN:
        return value
    if _is_enum(cls):
        return _enum_class(cls)(value)
    if _is_flags(cls):
        return int(value)
    if isinstance(value, sip.simplewrapper):
        return (
            _proxies.get(id(value))
            if id(value) in _proxies
            else _adopt(object.__new__(proxy_class(cls)), value)
        )
    if cls in (list, tuple):
        return tuple(map(wrap, value))
    if cls is dict:
        return {str(key): wrap(item) for key, item in value.items()}
    return value


def unwrap(value):
    if type(value) in _PLAIN:
        return value
    if isinstance(value, Proxy):
        return _alive(value)
    if isinstance(value, _ProxyType):
        return value._class
    if isinstance(value, _EnumValue):
        return value._enum(value)
    if isinstance(value, str):
        return str.__str__(value)
    if type(value) in (list, tuple):
        return [unwrap(item) for item in value]
    if isinstance(value, Iterator | MappingView | Set):
        raise ValueError(f"Qt takes a list or a tuple, not a {type(value).__name__}")
    return value


def _adopt(proxy, real, owned=False):
    vars(proxy).update(_real=real, _owned=owned)
    _proxies[id(real)] = proxy
    return proxy


def _alive(proxy):
    problems.require_main_thread()
    if sip.isdeleted(proxy._real):
        raise ValueError(f"Trying to use a destroyed {type(proxy).__name__} object")
    return proxy._real


def _spellings(function, arguments):
    """The arguments as given, then with a plain int as each flags type that the function may want."""
    yield arguments
    for flags in filter(_is_flags, map(find_qt_name, re.findall(r"Q\w+\.\w+", function.__doc__ or ""))):
        for index, argument in reversed(list(enumerate(arguments))):
            if type(argument) is int:
                yield [*arguments[:index], flags(argument), *arguments[index + 1 :]]


def _invoke(function, name, arguments, keywords):
    problems.require_main_thread()
    if keywords:
        raise ValueError(f"{name} takes no keyword arguments")
    owner = getattr(function, "__self__", None)
    takes_dict = name in _TAKE_VARIANTS or names.is_stand_in(type(owner))
    if not takes_dict and any(isinstance(argument, dict) for argument in arguments):
        raise ValueError(f"{name} takes no dict")
    for spelling in _spellings(function, [unwrap(argument) for argument in arguments]):
        try:
            return function(*spelling)
        except (TypeError, OverflowError) as error:
            failure = error
    raise ValueError(f"Could not find matching overload for {name}{arguments!r}: {failure}")


class _Method:
    """Not a Python function, so a signal hands it every argument."""

    def __init__(self, owner, name):
        self._owner, self._name = owner, name

    def __call__(self, *arguments, **keywords):
        real, name = unwrap(self._owner), self._name
        if name.startswith("get") and real is QtWidgets.QFileDialog:
            chosen = _invoke(getattr(real, name), name, arguments, keywords)
            return wrap(chosen[0] if isinstance(chosen, tuple) else chosen)  # PyQt adds the filter.
        if name.startswith("get") and real is QtWidgets.QInputDialog:
            return _invoke(getattr(real, name), name, arguments, keywords)[0]
        if name == "setData" and isinstance(arguments[-1], float):
            arguments = (*arguments[:-1], float(arguments[-1]))
        return wrap(_invoke(getattr(real, name), name, arguments, keywords))

    def __eq__(self, other):
        return isinstance(other, _Method) and other._owner is self._owner and other._name == self._name

    def __hash__(self):
        return hash((id(self._owner), self._name))


class _Signal:
    def __init__(self, owner, name):
        self._owner = owner
        self._signature = signals.first_signature(unwrap(owner), name)

    def connect(self, *arguments):
        if len(arguments) != 1:
            raise ValueError("connect takes exactly one argument")
        return signals.connect(unwrap(self._owner), self._signature, arguments[0], wrap)

    def disconnect(self, handler=None):
        return signals.disconnect(unwrap(self._owner), self._signature, handler)

    def emit(self, *arguments):
        real = unwrap(self._owner)
        _invoke(getattr(real, signals.signatures(real)[self._signature]).emit, "emit", arguments, {})

    __call__ = emit


def _meta_property(real, name):
    if not isinstance(real, QtCore.QObject) or (isinstance(real, QtCore.QTimer) and name == "singleShot"):
        return None
    meta = real.metaObject()
    index = meta.indexOfProperty("objectName" if name == "name" and not hasattr(real, name) else name)
    return meta.property(index) if index >= 0 else None


def _read(real, meta):
    getter = getattr(type(real), meta.name(), None)
    if isinstance(getter, QtCore.pyqtProperty):
        return wrap(getter.fget(real))
    value = getattr(real, meta.name())() if getter else meta.read(real)
    return int(value) if meta.isEnumType() else wrap(value)


def _write(real, meta, value):
    name = meta.name()
    own = getattr(type(real), name, None)
    setter = getattr(real, f"set{name[0].upper()}{name[1:]}", None)
    try:
        if not meta.isWritable():
            raise ValueError("it is read-only")
        if isinstance(own, QtCore.pyqtProperty):
            own.fset(real, _checked(meta, unwrap(value)))
        elif setter:
            _invoke(setter, name, [value], {})
        elif not meta.write(real, unwrap(value)):
            raise ValueError("wrong type")
    except ValueError as error:
        raise AttributeError(f"Property '{name}' does not accept {value!r}: {error}") from None


def _checked(meta, value):
    wanted = {"bool": int, "int": int, "double": int | float, "QString": str, "QStringList": list}
    if not isinstance(value, wanted.get(meta.typeName(), object)):
        raise ValueError(f"it is a {meta.typeName()}")
    return value


def _class_attribute(owner, cls, name):
    if not names.exists(cls, name):
        raise AttributeError(f"{cls.__name__} has no attribute named '{name}'")
    value = getattr(cls, name)
    if _is_enum(value):
        return _enum_class(value)
    if isinstance(value, sip.wrappertype):
        return proxy_class(value)
    return _Method(owner, name) if callable(value) else wrap(value)


def _forward(name):
    def virtual(real, *arguments):
        return unwrap(getattr(wrap(real), name)(*map(wrap, arguments)))

    return virtual


class _ProxyType(type):
    def __getattr__(cls, name):
        return _class_attribute(cls, cls._class, name)


class Proxy(metaclass=_ProxyType):
    """One subclass a Qt class, unrelated to the others: `isinstance` ignores Qt's inheritance."""

    _class = object
    _subclassed = False

    def __init_subclass__(cls):
        """Give a subclass written for Slicer its own Qt class, with its signals and event handlers."""
        if "_class" in vars(cls):
            return
        own = {name: value for name, value in vars(cls).items() if isinstance(value, QtCore.pyqtSignal)}
        for name in own:
            delattr(cls, name)
        own |= {name: _forward(name) for name in vars(cls) if re.fullmatch(r"\w+Event|event(Filter)?", name)}
        cls._class = type(cls.__name__, (cls._class,), {**own, "__module__": __name__})
        cls._subclassed = True

    def __init__(self, *arguments, **keywords):
        real = _invoke(self._class, self._class.__name__, arguments, keywords)
        _adopt(self, real, owned=True)
        if self._subclassed:
            real._proxy = self

    def __del__(self, sip=sip, qobject=QtCore.QObject):
        real = vars(self).get("_real")
        ours = vars(self).get("_owned") and isinstance(real, qobject) and not sip.isdeleted(real)
        if ours and sip.ispyowned(real) and qobject.parent(real) is None:
            sip.delete(real)

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        real = _alive(self)
        if meta := _meta_property(real, name):
            return _read(real, meta)
        if name == "className":
            return lambda: type(real).__name__
        if isinstance(real, QtCore.QObject):
            if name in ("connect", "disconnect"):
                return getattr(self, f"_{name}")
            declared = any(signature.startswith(f"{name}(") for signature in getattr(real, "_SIGNALS", ()))
            if declared or isinstance(getattr(type(real), name, None), QtCore.pyqtSignal):
                return _Signal(self, name)
        return _class_attribute(self, type(real), name)

    def __setattr__(self, name, value):
        if "_real" in vars(self) and sip.isdeleted(self._real):
            raise AttributeError(f"Trying to set '{name}' on a destroyed object")
        real = _alive(self)
        if meta := _meta_property(real, name):
            _write(real, meta, value)
        elif self._subclassed and not names.exists(type(real), name):
            vars(self)[name] = value
        else:
            raise AttributeError(f"'{name}' cannot be set on {type(real).__name__}")

    def _connect(self, signature, receiver, slot=None):
        if not isinstance(signature, str) or not callable(receiver) ^ isinstance(slot, str):
            raise ValueError("connect takes a signature, then a callable or a receiver and its slot")
        if slot is not None:
            method, count = getattr(receiver, slot.partition("(")[0]), len(re.findall(r"[(,][^)]", slot))
            return self._connect(signature, lambda *arguments: method(*arguments[:count]))
        return signals.connect(_alive(self), signature, receiver, wrap)

    def _disconnect(self, signature, handler=None):
        return signals.disconnect(_alive(self), signature, handler)

    def __bool__(self):
        real = self._real
        if sip.isdeleted(real):
            return False
        for name, truthy in (("isValid", True), ("isEmpty", False), ("isNull", False)):
            if hasattr(real, name):
                return getattr(real, name)() == truthy
        return True

    def __eq__(self, other):
        return self is other or (isinstance(other, Proxy) and self._real == other._real)

    def __hash__(self):
        return id(self)

    def __str__(self):
        return str(self._real) if isinstance(self._real, QtCore.QByteArray) else repr(self)


@functools.cache
def proxy_class(cls):
    return _ProxyType(cls.__name__, (Proxy,), {"_class": cls})
