"""Starting programs, and waiting for them."""
import ctypes
import os
import select
import weakref
from ctypes import c_void_p
from typing import Mapping, Optional, Sequence

from . import _native
from ._native import Text, call, encode, encode_all, library


class Child:
    """A running program. Its `pidfd` becomes readable when it ends."""

    def __init__(self, native: _native.Child) -> None:
        self._native = native
        self._status: Optional[int] = None
        self._close = weakref.finalize(self, os.close, native.pidfd)
        self.pid: int = native.pid
        self.pidfd: int = native.pidfd

    def signal(self, number: int) -> None:
        call("sbx_signal", ctypes.byref(self._native), int(number))

    def wait(self) -> int:
        """The exit status, or 128 plus the signal that ended it."""
        if self._status is None:
            ended = select.poll()  # in Python, so that KeyboardInterrupt gets through
            ended.register(self.pidfd, select.POLLIN)
            ended.poll()
            self._close.detach()
            self.pidfd = -1
            status = ctypes.c_int()
            call("sbx_wait", ctypes.byref(self._native), ctypes.byref(status))
            code = os.waitstatus_to_exitcode(status.value)
            self._status = code if code >= 0 else 128 - code
        return self._status


class Prepared:
    """For starting many programs, from any number of threads."""

    def __init__(self, policy: c_void_p) -> None:
        self._handle = c_void_p(call("sbx_prepare", policy))
        weakref.finalize(self, library.sbx_sandbox_free, self._handle)

    def spawn(self, command: Sequence[Text], *, env: Optional[Mapping[str, str]] = None, cwd: Optional[Text] = None,
              fds: Optional[Mapping[int, int]] = None) -> Child:
        """`fds` maps the program's descriptors to the caller's, as in {1: log.fileno()}."""
        if isinstance(command, (str, bytes)):
            raise ValueError("the command is a list of words; there is no shell")
        pairs = [_native.Descriptor(source, target) for target, source in (fds or {}).items()]
        options = _native.SpawnOptions(
            ctypes.sizeof(_native.SpawnOptions),
            None if env is None else encode_all(f"{name}={value}" for name, value in env.items()),
            None if cwd is None else encode(cwd), (_native.Descriptor * len(pairs))(*pairs), len(pairs))
        child = _native.Child()
        call("sbx_spawn", self._handle, encode_all(command), ctypes.byref(options), ctypes.byref(child))
        return Child(child)

    def run(self, command: Sequence[Text], *, env: Optional[Mapping[str, str]] = None, cwd: Optional[Text] = None,
            fds: Optional[Mapping[int, int]] = None) -> int:
        return self.spawn(command, env=env, cwd=cwd, fds=fds).wait()
