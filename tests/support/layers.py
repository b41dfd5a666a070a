#!/usr/bin/env python3
"""layers.py FILE...: reports every include that goes against the layering."""

import re
import sys

# Each part may include those named for it, and whatever they may.
RESTS_ON = {
    "base": "",
    "kernel": "base",
    "seccomp": "kernel",
    "landlock": "kernel",
    "confine": "seccomp landlock",
    "preload": "confine",
    "util": "kernel",
    "policy": "util confine",
    "host": "util confine",
    "plan": "policy host",
    "child": "plan",
    "spawn": "child",
    "changes": "host",
    "net": "spawn",
    "observe": "net",
    "supervise": "changes observe",
    "box": "spawn",
    "container": "spawn",
    "api": "supervise",
    "cli": "supervise box container",
}

# Libraries that only one place may see.
CONFINED = {"nlohmann/": "launcher/policy/json.cpp", "fmt/": "launcher/util/format.", "sbx/": "launcher/api/"}


def reach_of(part):
    return {part}.union(*(reach_of(lower) for lower in RESTS_ON[part].split()))


def violations(path):
    part = path.split("/")[1]
    if part not in RESTS_ON:
        yield f"{path}: {part} has no place in the layering"
        return
    with open(path, encoding="utf-8") as file:
        for number, line in enumerate(file, 1):
            found = re.match(r'\s*#\s*include\s*([<"])([^>"]+)', line)
            if not found:
                continue
            bracket, header = found.groups()
            if bracket == '"':
                allowed = header.split("/")[0] in reach_of(part) and ".." not in header
            else:
                allowed = all(path.startswith(user) for name, user in CONFINED.items() if header.startswith(name))
            if not allowed:
                yield f"{path}:{number}: {part} may not include {header}"


if __name__ == "__main__":
    problems = [problem for path in sys.argv[1:] for problem in violations(path)]
    sys.exit("\n".join(problems) or None)
