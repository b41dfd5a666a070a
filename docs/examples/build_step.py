#!/usr/bin/env python3
"""Runs a build step that can read only its declared inputs, and write only its output directory."""
import argparse
import sys

from sbx import Sandbox


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", action="append", default=[])
    parser.add_argument("--output", required=True)
    parser.add_argument("command", nargs="+")
    step = parser.parse_args()

    sandbox = Sandbox(promises="stdio rpath wpath cpath fattr flock proc thread exec prot_exec", paths=step.input)
    sandbox.option("--system-ro").option("--rw", step.output).private_tmp()
    return sandbox.run(step.command)


if __name__ == "__main__":
    sys.exit(main())
