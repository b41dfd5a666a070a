#!/usr/bin/env python3
"""judge.py [--best-effort] SOURCE.c CASE...: compiles a submission, and gives a verdict for each CASE.in and CASE.out.

The limit on memory takes a cgroup. Where there is none, --best-effort has it sampled.
"""
import argparse
import asyncio
import os
import sys
import tempfile
from pathlib import Path
from typing import List

from sbx import Outcome, Prepared, Sandbox

VERDICTS = {"cpu": "time limit exceeded", "timeout": "idleness limit exceeded", "memory": "memory limit exceeded",
            "output": "output limit exceeded", "violation": "forbidden call", "signal": "runtime error"}


def limited(sandbox: Sandbox, best_effort: bool, **limits: object) -> Prepared:
    for name, amount in limits.items():
        sandbox.option("--limit", f"{name}={amount}")
    return (sandbox.best_effort() if best_effort else sandbox).prepare()


def verdict_on(outcome: Outcome, expected: bytes) -> str:
    if outcome.end != "exit":
        return VERDICTS[outcome.end] + (f" ({outcome.call})" if outcome.call else "")
    if outcome.status != 0:
        return "runtime error"
    return "accepted" if (outcome.stdout or b"").split() == expected.split() else "wrong answer"


async def judge(source: Path, cases: List[str], work: str, best_effort: bool) -> None:
    # A compiler can be made to read and to eat too, so it gets the source on its input, and none of the answers.
    compiler = Sandbox(promises="stdio rpath wpath cpath fattr proc exec prot_exec", paths={work: "rwc"})
    compiled = await limited(compiler.option("--system-ro"), best_effort, timeout=60, memory="500M").capture_async(
        ["gcc", "-O2", "-xc", "-", "-o", "program", "-lm"], input=source.read_bytes(), cwd=work,
        env={"PATH": os.defpath, "TMPDIR": work})
    if compiled.status != 0:
        print("compilation error")
        print(ascii((compiled.stderr or b"").decode(errors="replace")), file=sys.stderr)
        return

    # Its own file is all that it can see. With rpath, libc's look for a time zone fails, and is no violation.
    runner = limited(Sandbox(promises="stdio rpath", paths={}, penalty="kill"), best_effort,
                     cpu_seconds=0.5, timeout=3, kill_after=0, memory="64M", stack="64M")
    processors = asyncio.Semaphore(os.cpu_count() or 1)

    async def try_case(case: str) -> str:
        async with processors:
            outcome = await runner.capture_async([f"{work}/program"], input=Path(f"{case}.in").read_bytes(),
                                                 max_output=1 << 20, env={})
        verdict = verdict_on(outcome, Path(f"{case}.out").read_bytes())
        return f"{case}: {verdict}, {outcome.cpu_seconds:.2f} s, {outcome.peak_memory >> 20} MiB"

    print(*await asyncio.gather(*map(try_case, cases)), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--best-effort", action="store_true")
    parser.add_argument("source", type=Path)
    parser.add_argument("cases", nargs="+")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        try:
            asyncio.run(judge(arguments.source, arguments.cases, work, arguments.best_effort))
        except OSError as error:
            sys.exit(f"judge.py: {error}")


if __name__ == "__main__":
    main()
