"""The C interface, with its failures turned into exceptions."""
import ctypes
import errno
import os
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any, Iterable, Union

Text = Union[str, bytes, "os.PathLike[str]", "os.PathLike[bytes]"]

SONAME = "libsbx.so.1"


class Error(ctypes.Structure):
    _fields_ = [("code", c_int), ("message", ctypes.c_char * 1020)]


class Descriptor(ctypes.Structure):
    _fields_ = [("source", c_int), ("target", c_int)]


class SpawnOptions(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("environment", POINTER(c_char_p)), ("directory", c_char_p),
                ("descriptors", POINTER(Descriptor)), ("descriptor_count", c_size_t)]


class Child(ctypes.Structure):
    _fields_ = [("pid", c_int), ("pidfd", c_int)]


class CaptureOptions(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("input", c_char_p), ("input_size", c_size_t), ("max_output", c_size_t)]


class Bytes(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("size", c_size_t)]


class Outcome(ctypes.Structure):
    _fields_ = [("end", c_int), ("status", c_int), ("signal", c_int), ("call", c_char_p),
                ("wall_seconds", ctypes.c_double), ("cpu_seconds", ctypes.c_double), ("peak_memory", ctypes.c_uint64),
                ("exact", c_int), ("wait_status", c_int), ("out", Bytes), ("err", Bytes)]


Report = ctypes.CFUNCTYPE(None, c_char_p, c_void_p)


def _load() -> ctypes.CDLL:
    """Prefers the library that was installed with this module, in PREFIX/lib/pythonN/*-packages/sbx."""
    for prefix in list(Path(__file__).resolve().parents)[4:5]:
        for pattern in ("lib*/", f"lib/{os.uname().machine}-*/"):
            for path in prefix.glob(pattern + SONAME):
                return ctypes.CDLL(str(path), use_errno=True)
    return ctypes.CDLL(SONAME, use_errno=True)


library = _load()
for _name in ("sbx_profiles", "sbx_policy_new", "sbx_policy_copy", "sbx_policy_describe", "sbx_policy_json",
              "sbx_prepare"):
    getattr(library, _name).restype = c_void_p
library.sbx_pledge_error.restype = library.sbx_end_name.restype = c_char_p
library.sbx_wait_outcome.restype = POINTER(Outcome)

_POLICY_ERROR = 1
_ERRNOS = {2: errno.EOPNOTSUPP, 3: errno.ENOENT, 4: errno.EACCES, 6: errno.ETIMEDOUT}


def call(name: str, *arguments: object) -> Any:
    error = Error()
    result = getattr(library, name)(*arguments, ctypes.byref(error))
    message = error.message.decode(errors="replace")
    if error.code == _POLICY_ERROR:
        raise ValueError(message)
    if error.code:
        raise OSError(_ERRNOS[error.code], message) if error.code in _ERRNOS else OSError(message)
    return result


def call_for_text(name: str, *arguments: object) -> str:
    owned = c_void_p(call(name, *arguments))
    try:
        return os.fsdecode(ctypes.string_at(owned))
    finally:
        library.sbx_free(owned)


def call_with_errno(name: str, *arguments: Union[Text, None]) -> None:
    if getattr(library, name)(*(None if text is None else encode(text) for text in arguments)) == 0:
        return
    number, message = ctypes.get_errno(), library.sbx_pledge_error().decode(errors="replace")
    raise ValueError(message) if number in (errno.EINVAL, errno.EFAULT) else OSError(number, message)


def adopt_variable(name: str) -> bool:
    """Brings os.environ up to date with what the library has set, and says whether that changed it."""
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = c_char_p
    value = getenv(encode(name))
    if value is None or value == os.environb.get(encode(name)):
        return False
    os.environb[encode(name)] = value
    return True


def encode(text: Text) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} holds a NUL character")
    return encoded


def encode_all(texts: Iterable[Text]) -> "ctypes.Array[c_char_p]":
    encoded = [encode(text) for text in texts]
    return (c_char_p * (len(encoded) + 1))(*encoded)
