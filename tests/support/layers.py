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
    "host": "util confine",
    "policy": "host",
    "plan": "policy",
    "query": "plan",
    "child": "plan",
    "run": "child query",
    "git": "run",
    "changes": "git",
    "net": "run",
    "http": "net",
    "observe": "net",
    "box": "run",
    "container": "run",
    "control": "observe",
    "api": "changes control http",
    "cli": "api box container",
}

# Libraries that only one place may see.
CONFINED = {"nlohmann/": "launcher/policy/json.cpp", "fmt/": "launcher/util/format.", "sbx/": "launcher/api/",
            "openssl/": "launcher/http/", "boost/": "launcher/http/message.cpp"}

# These parts see a machine only through the interface that they are given.
GIVEN_A_MACHINE = {"plan", "query"}
REAL_MACHINE = {"host/local.hpp", "host/injector.hpp", "util/files.hpp", "kernel/call.hpp", "kernel/fd.hpp", "unistd.h"}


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
            if not allowed or (part in GIVEN_A_MACHINE and header in REAL_MACHINE):
                yield f"{path}:{number}: {part} may not include {header}"


if __name__ == "__main__":
    problems = [problem for path in sys.argv[1:] for problem in violations(path)]
    sys.exit("\n".join(problems) or None)
