#!/usr/bin/env python3
"""skips.py LIST HOST USER LOG: prints a line for each test that a GoogleTest log skips and LIST does not expect.

It exits with 1 if there is one.
"""
import re
import sys
from fnmatch import fnmatchcase


def expectations(path):
    with open(path) as lines:
        rows = [line.strip().split(None, 3) for line in lines if line.strip() and not line.startswith("#")]
    for row in rows:
        if len(row) != 4:
            sys.exit(f"{path}: expected a host, a user, a test and a reason: {' '.join(row)}")
    return rows


def skips(path):
    """Yields each skipped test with its reasons, of which it has several if a subroutine skipped."""
    reasons, previous = [], ""
    with open(path, errors="replace") as lines:
        for line in map(str.strip, lines):
            if previous.endswith(": Skipped"):
                reasons.append(line)
            if skipped := re.search(r"\[  SKIPPED \] ([^ ,]+).* ms\)$", line):
                yield skipped[1], reasons or [""]
            if "[ RUN      ]" in line:
                reasons = []
            previous = line


def main(listing, host, user, log):
    rows = expectations(listing)
    status = 0
    for test, reasons in skips(log):
        for reason in reasons:
            if not any(all(map(fnmatchcase, (host, user, test, reason), row)) for row in rows):
                print(f"unexpected skip on {host} as {user}: {test}: {reason}")
                status = 1
                break
    return status


sys.exit(main(*sys.argv[1:]))
