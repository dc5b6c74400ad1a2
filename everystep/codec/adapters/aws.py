"""botocore's error classes, such as `s3.exceptions.NoSuchKey`.

Each botocore session makes its own error classes, when a client first needs one. That may be as
late as the `except` clause that is about to match a rebuilt error. So a rebuilt error gets a class
that derives from the service's class in every session, including sessions that make theirs later.
"""

import threading
from typing import Any
from weakref import WeakKeyDictionary

from everystep.codec.classes import Reference, stand_in_class
from everystep.codec.loaded import loaded_class

_MODULE = "botocore.errorfactory"
_SERVICE = "Exceptions"  # the end of the name of the class that holds a service's errors

# Steps make sessions in their threads.
_lock = threading.RLock()
# The service of each class made here, if that is known.
_services: WeakKeyDictionary[type, str | None] = WeakKeyDictionary()


def service_reference(cls: type) -> str | None:
    """A reference that names the service, since many have a `ResourceNotFoundException`."""
    if cls.__module__ == _MODULE:
        for holder in _holders(cls.__name__, None):
            if vars(holder)[cls.__name__] is cls:
                return f"{_MODULE}:{cls.__name__}#{holder.__name__}"
    return None


def service_error_class(reference: Reference) -> type | None:
    """The class for one of botocore's references, or None for any other."""
    base: Any = loaded_class(_MODULE, "BaseClientExceptions")
    name = reference.qualname
    service = reference.mark if reference.mark.endswith(_SERVICE) else None
    # Version 0.1 stored a number, and not the service.
    if reference.module != _MODULE or base is None or not (service or reference.mark.isdigit()):
        return None
    with _lock:
        if "__init_subclass__" not in vars(base):
            base.__init_subclass__ = classmethod(_adopt)
        holders = _holders(name, service)
        if len(services := sorted({holder.__name__ for holder in holders})) > 1:
            raise LookupError(f"it was stored without its service: one of {', '.join(services)}")
        bases = [vars(holder)[name] for holder in holders]
        cls: type = stand_in_class(_MODULE, name, [*bases, base.ClientError], {})
        _services[cls] = services[0] if services else service
    return cls


def _holders(name: str, service: str | None) -> list[type]:
    """The classes, one for each session and service, that hold an error class of this name."""
    base = loaded_class(_MODULE, "BaseClientExceptions")
    holders: list[type] = base.__subclasses__() if base else []
    return [each for each in holders if name in vars(each) and service in (None, each.__name__)]


def _adopt(holder: type) -> None:
    """Runs when botocore makes a new holder: adds its classes as bases of the rebuilt ones."""
    with _lock:
        for cls, service in list(_services.items()):
            made = vars(holder).get(cls.__name__)
            if made and service in (None, holder.__name__) and made not in cls.__bases__:
                cls.__bases__ = (made, *cls.__bases__)
                _services[cls] = holder.__name__
