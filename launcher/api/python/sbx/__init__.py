"""A process sandbox for Linux.

Mistakes raise ValueError, and what the sandbox denies raises PermissionError. A rule that this host cannot enforce
raises OSError, or with best_effort() draws a RuntimeWarning.
"""
from typing import Optional

from ._child import Child, Outcome
from ._native import Text, call_with_errno
from ._process import Prepared
from ._profiles import PROFILES, Profile, Promises
from ._sandbox import Sandbox, words

__all__ = ["PROFILES", "Child", "Outcome", "Prepared", "Profile", "Sandbox", "pledge", "unveil"]


def pledge(promises: Optional[Promises] = None, execpromises: Optional[Promises] = None) -> None:
    """Narrows this process to the promises. Unless they hold "unveil", it also commits the unveil() rules."""
    call_with_errno("pledge", *(None if given is None else words(given) for given in (promises, execpromises)))


def unveil(path: Optional[Text] = None, permissions: Optional[str] = None) -> None:
    """Adds a path rule. Without arguments, it commits the rules."""
    call_with_errno("unveil", path, permissions)
