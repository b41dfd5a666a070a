"""The builder."""
import json
import os
import sys
import warnings
import weakref
from ctypes import c_void_p
from typing import Mapping, Optional, Sequence, Union

from ._child import Child, Outcome
from ._native import Report, Text, adopt_variable, call, call_for_text, encode, library
from ._process import Prepared
from ._profiles import PROFILES, Paths, Profile, Promises


def _warn(message: bytes, _: object) -> None:
    """It is attributed to the caller's line."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message.decode(errors="replace"), RuntimeWarning, level)


_WARN = Report(_warn)


def words(promises: Promises) -> str:
    return promises if isinstance(promises, str) else " ".join(promises)


class Sandbox:
    """A policy in the making. The methods that add to it return it, so that they can be chained."""

    def __init__(self, promises: Optional[Promises] = None, paths: Optional[Paths] = None,
                 penalty: Optional[str] = None, profile: Union[str, Profile, None] = None) -> None:
        self._adopt(library.sbx_policy_new())
        if isinstance(profile, str):
            profile = PROFILES.get(profile, Profile(profile, extends=profile))
        if profile is not None:
            self._add_profile(profile)
        self._add(promises, paths, penalty)

    def _adopt(self, address: Optional[int]) -> None:
        if not address:
            raise MemoryError
        self._policy = c_void_p(address)
        self._entered = False
        weakref.finalize(self, library.sbx_policy_free, self._policy)
        library.sbx_policy_on_warning(self._policy, _WARN, None)

    def _add(self, promises: Optional[Promises], paths: Optional[Paths], penalty: Optional[str]) -> None:
        if promises is not None:
            self.allow(promises)
        if isinstance(paths, (str, bytes)):
            raise ValueError("paths is a mapping or a list")
        if paths is not None:
            call("sbx_policy_load_json", self._policy, b'{"paths": {}}')  # none at all still denies the rest
            for rule in paths.items() if isinstance(paths, Mapping) else paths:
                self.see(*rule) if isinstance(rule, tuple) else self.option("-v", rule)
        if penalty is not None:
            self.option("--penalty", penalty)

    def _add_profile(self, profile: Profile) -> None:
        if isinstance(profile.masks, (str, bytes)):
            raise ValueError("masks is a list of names")
        if profile.extends is not None:
            self.option("--profile", profile.extends)
            if profile.promises is not None:
                inherited = json.loads(self.json()).get("promises")
                if inherited:
                    self.deny(inherited)
        self._add(profile.promises, profile.paths, profile.penalty)
        for name in ("overlay_home", "empty_home", "private_tmp", "readonly_root"):
            if getattr(profile, name):
                getattr(self, name)()
        if profile.grant_cwd:
            self.grant_dir(".")
        for mask in profile.masks:
            self.option("--mask", mask)

    @classmethod
    def from_profile(cls, profile: Union[str, Profile]) -> "Sandbox":
        return cls(profile=profile)

    @classmethod
    def from_file(cls, path: Text) -> "Sandbox":
        return cls().option("--policy", path)

    @classmethod
    def from_json(cls, text: str) -> "Sandbox":
        sandbox = cls()
        call("sbx_policy_load_json", sandbox._policy, encode(text))
        return sandbox

    def copy(self) -> "Sandbox":
        twin = object.__new__(type(self))
        twin._adopt(library.sbx_policy_copy(self._policy))
        return twin

    __copy__ = copy

    def __deepcopy__(self, _: object) -> "Sandbox":
        return self.copy()

    def option(self, flag: str, value: Optional[Text] = None) -> "Sandbox":
        """Any flag of sbx-launch that is part of a policy."""
        call("sbx_policy_set", self._policy, encode(flag), None if value is None else encode(value))
        self._entered = False
        return self

    def allow(self, *promises: Promises) -> "Sandbox":
        return self.option("-p", " ".join(map(words, promises)))

    def deny(self, *promises: Promises) -> "Sandbox":
        return self.option("--deny", " ".join(map(words, promises)))

    def see(self, path: Text, permissions: str = "r") -> "Sandbox":
        if "/" in permissions or ":" in permissions:
            raise ValueError(f"{permissions!r} is not a permission; the path comes first")
        return self.option("-v", encode(permissions) + b":" + encode(path))

    def hide(self, path: Text) -> "Sandbox":
        """A relative name is under the home directory, and may be missing."""
        return self.option("--hide" if os.path.isabs(path) else "--mask", path)

    def grant_dir(self, directory: Text) -> "Sandbox":
        return self.option("-d", directory)

    def private_tmp(self) -> "Sandbox":
        return self.option("--private-tmp")

    def overlay_home(self) -> "Sandbox":
        return self.option("--overlay-home")

    def empty_home(self) -> "Sandbox":
        return self.option("--empty-home")

    def readonly_root(self) -> "Sandbox":
        return self.option("--readonly-root")

    def kill_on_violation(self) -> "Sandbox":
        return self.option("--penalty", "kill")

    def best_effort(self) -> "Sandbox":
        return self.option("--best-effort")

    def describe(self) -> str:
        return call_for_text("sbx_policy_describe", self._policy)

    def json(self) -> str:
        return call_for_text("sbx_policy_json", self._policy)

    def prepare(self) -> Prepared:
        return Prepared(self._policy)

    def spawn(self, command: Sequence[Text], *, env: Optional[Mapping[str, str]] = None, cwd: Optional[Text] = None,
              fds: Optional[Mapping[int, int]] = None, measure: bool = False) -> Child:
        return self.prepare().spawn(command, env=env, cwd=cwd, fds=fds, measure=measure)

    def run(self, command: Sequence[Text], *, env: Optional[Mapping[str, str]] = None, cwd: Optional[Text] = None,
            fds: Optional[Mapping[int, int]] = None) -> int:
        return self.spawn(command, env=env, cwd=cwd, fds=fds).wait()

    def capture(self, command: Sequence[Text], *, input: Optional[bytes] = None, max_output: Optional[int] = None,
                env: Optional[Mapping[str, str]] = None, cwd: Optional[Text] = None,
                fds: Optional[Mapping[int, int]] = None) -> Outcome:
        return self.prepare().capture(command, input=input, max_output=max_output, env=env, cwd=cwd, fds=fds)

    async def capture_async(self, command: Sequence[Text], *, input: Optional[bytes] = None,
                            max_output: Optional[int] = None, env: Optional[Mapping[str, str]] = None,
                            cwd: Optional[Text] = None, fds: Optional[Mapping[int, int]] = None) -> Outcome:
        from . import _asyncio
        twin = self.copy()  # this one may be changed while another thread prepares
        return await _asyncio.capture(lambda: twin.prepare()._start_captured(command, input, max_output, env, cwd, fds))

    def enter(self) -> "Sandbox":
        """Confines this process at once and for good. Leaving a `with` block lifts nothing."""
        call("sbx_enter", self._policy)
        self._entered = True
        # Best effort may have made a stand-in for a private /tmp. Nothing can be imported by now.
        if adopt_variable("TMPDIR") and "tempfile" in sys.modules:
            setattr(sys.modules["tempfile"], "tempdir", None)
        return self

    def __enter__(self) -> "Sandbox":
        return self if self._entered else self.enter()

    def __exit__(self, *_: object) -> None:
        pass
