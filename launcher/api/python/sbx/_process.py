"""Starting programs."""
import ctypes
import signal
import weakref
from ctypes import c_void_p
from typing import Mapping, Optional, Sequence

from . import _native
from ._child import Child, Outcome
from ._native import Text, call, encode, encode_all, library

MAX_OUTPUT = 64 << 20


class Prepared:
    """For starting many programs, from any number of threads."""

    def __init__(self, policy: c_void_p) -> None:
        self._handle = c_void_p(call("sbx_prepare", policy))
        weakref.finalize(self, library.sbx_sandbox_free, self._handle)

    def spawn(self, command: Sequence[Text], *, env: Optional[Mapping[str, str]] = None, cwd: Optional[Text] = None,
              fds: Optional[Mapping[int, int]] = None, measure: bool = False) -> Child:
        """`fds` maps the program's descriptors to the caller's, as in {1: log.fileno()}.

        With `measure`, a supervisor finds out all of the outcome, and lets nothing outlive the program.
        """
        if measure:
            return self._start("sbx_spawn_measured", command, env, cwd, fds, None)
        return self._start("sbx_spawn", command, env, cwd, fds)

    def run(self, command: Sequence[Text], *, env: Optional[Mapping[str, str]] = None, cwd: Optional[Text] = None,
            fds: Optional[Mapping[int, int]] = None) -> int:
        return self.spawn(command, env=env, cwd=cwd, fds=fds).wait()

    def capture(self, command: Sequence[Text], *, input: Optional[bytes] = None, max_output: Optional[int] = None,
                env: Optional[Mapping[str, str]] = None, cwd: Optional[Text] = None,
                fds: Optional[Mapping[int, int]] = None) -> Outcome:
        """Runs it to its end. More than `max_output` bytes (64 MiB), on both streams together, end it sooner."""
        child = self._start_captured(command, input, max_output, env, cwd, fds)
        try:
            return child.outcome()
        finally:
            if child.pidfd >= 0:  # interrupted
                child.signal(signal.SIGKILL)
                child.wait()

    async def capture_async(self, command: Sequence[Text], *, input: Optional[bytes] = None,
                            max_output: Optional[int] = None, env: Optional[Mapping[str, str]] = None,
                            cwd: Optional[Text] = None, fds: Optional[Mapping[int, int]] = None) -> Outcome:
        """Like capture(). Cancelling it ends the sandbox."""
        from . import _asyncio
        return await _asyncio.capture(lambda: self._start_captured(command, input, max_output, env, cwd, fds))

    def _start_captured(self, command: Sequence[Text], input: Optional[bytes], max_output: Optional[int],
                        env: Optional[Mapping[str, str]], cwd: Optional[Text],
                        fds: Optional[Mapping[int, int]]) -> Child:
        if isinstance(input, (str, int)):
            raise ValueError("the input is bytes; encode text first")
        if max_output is not None and not 0 <= max_output < 1 << 64:
            raise ValueError("max_output is a number of bytes")
        data = b"" if input is None else bytes(input)
        options = _native.CaptureOptions(ctypes.sizeof(_native.CaptureOptions), data, len(data),
                                         MAX_OUTPUT if max_output is None else max_output)
        return self._start("sbx_spawn_measured", command, env, cwd, fds, ctypes.byref(options))

    def _start(self, function: str, command: Sequence[Text], env: Optional[Mapping[str, str]], cwd: Optional[Text],
               fds: Optional[Mapping[int, int]], *more: object) -> Child:
        if isinstance(command, (str, bytes)):
            raise ValueError("the command is a list of words; there is no shell")
        pairs = [_native.Descriptor(source, target) for target, source in (fds or {}).items()]
        options = _native.SpawnOptions(
            ctypes.sizeof(_native.SpawnOptions),
            None if env is None else encode_all(f"{name}={value}" for name, value in env.items()),
            None if cwd is None else encode(cwd), (_native.Descriptor * len(pairs))(*pairs), len(pairs))
        child = _native.Child()
        call(function, self._handle, encode_all(command), ctypes.byref(options), *more, ctypes.byref(child))
        return Child(child, self)
