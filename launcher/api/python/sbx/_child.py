"""Waiting for a program, and how it ended."""
import ctypes
import math
import os
import select
import threading
import time
import weakref
from dataclasses import dataclass
from typing import Optional, Tuple

from . import _native
from ._native import call, library

WARNING_INTERVAL = 0.2  # seconds


@dataclass(frozen=True)
class Outcome:
    """The fields of `sbx-launch --report`. A stream that was not captured is None."""

    end: str
    status: Optional[int]
    signal: Optional[int]
    call: Optional[str]
    wall_seconds: float
    cpu_seconds: float
    peak_memory: int
    exact: bool
    stdout: Optional[bytes]
    stderr: Optional[bytes]


def _bytes_of(stream: _native.Bytes) -> Optional[bytes]:
    return None if stream.data is None else bytes((ctypes.c_char * stream.size).from_address(stream.data))


def _outcome_of(native: _native.Outcome) -> Outcome:
    return Outcome(library.sbx_end_name(native.end).decode(), native.status if native.status >= 0 else None,
                   native.signal or None, native.call and native.call.decode(), native.wall_seconds,
                   native.cpu_seconds, native.peak_memory, bool(native.exact), _bytes_of(native.out),
                   _bytes_of(native.err))


class Child:
    """A running program. Its `pidfd` becomes readable when it ends."""

    def __init__(self, native: _native.Child, sandbox: object = None) -> None:
        self._native = native
        self._sandbox = sandbox  # warnings come for as long as it lives
        self._ended: Optional[Tuple[int, Outcome]] = None
        self._lock = threading.RLock()  # one thread may signal while another waits
        self._close = weakref.finalize(self, os.close, native.pidfd)
        self.pid: int = native.pid
        self.pidfd: int = native.pidfd

    def signal(self, number: int) -> None:
        with self._lock:
            call("sbx_signal", ctypes.byref(self._native), int(number))

    def wait(self, timeout: Optional[float] = None) -> int:
        """The exit status, or 128 plus the signal that ended it. Raises TimeoutError if it still runs by then."""
        return self._wait(timeout)[0]

    def outcome(self, timeout: Optional[float] = None) -> Outcome:
        """Waits as wait() does."""
        return self._wait(timeout)[1]

    def _wait(self, timeout: Optional[float]) -> Tuple[int, Outcome]:
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        watched = select.poll()  # in Python, so that KeyboardInterrupt gets through
        if (pidfd := self.pidfd) >= 0:
            watched.register(pidfd, select.POLLIN)
        while self._ended is None:
            left = deadline - time.monotonic()
            watched.poll(1000 * max(0.0, min(left, WARNING_INTERVAL)))
            try:
                self._reap()
            except TimeoutError:
                if left <= 0:
                    raise
        return self._ended

    def _reap(self) -> None:
        with self._lock:
            if self._ended is not None:
                return
            try:
                native = call("sbx_wait_outcome", ctypes.byref(self._native), 0)
            finally:
                self.pidfd = self._native.pidfd
                if self.pidfd < 0:
                    self._close.detach()
            try:
                code = os.waitstatus_to_exitcode(native.contents.wait_status)
                self._ended = code if code >= 0 else 128 - code, _outcome_of(native.contents)
            finally:
                library.sbx_outcome_free(native)
