"""Named policies."""
import json
from ctypes import c_void_p
from dataclasses import dataclass, field
from typing import Dict, Iterable, Mapping, Optional, Sequence, Tuple, Union

from ._native import Text, call, call_for_text, encode, library

Promises = Union[str, Iterable[str]]
Paths = Union[Mapping[str, str], Iterable[Union[Text, Tuple[Text, str]]]]


@dataclass
class Profile:
    """Add one to PROFILES, and Sandbox(profile=name) finds it.

    `extends` names a profile of sbx-launch to start from; `promises`, if given, replace that one's.
    """

    name: str
    description: str = ""
    promises: Optional[Promises] = None
    paths: Optional[Paths] = None
    grant_cwd: bool = False
    overlay_home: bool = False
    private_tmp: bool = False
    masks: Sequence[Text] = field(default_factory=list)
    empty_home: bool = False
    readonly_root: bool = False
    penalty: Optional[str] = None
    extends: Optional[str] = None


def _stand_in_for(name: str) -> Profile:
    policy = c_void_p(library.sbx_policy_new())
    try:
        call("sbx_policy_load_profile", policy, encode(name))
        keys = json.loads(call_for_text("sbx_policy_json", policy))
    except ValueError:  # using it reports the mistake
        keys = {}
    finally:
        library.sbx_policy_free(policy)
    promises = keys["promises"].split() if "promises" in keys else None
    return Profile(name, keys.get("description", ""), promises, extends=name)


PROFILES: Dict[str, Profile] = {name: _stand_in_for(name) for name in call_for_text("sbx_profiles").split()}
