"""launch_order.py LAUNCHER MAP: prints the linker script that puts the code of a launch side by side. It needs root.

It traces a few launches, each with a breakpoint on every function, and lists the input sections that were reached.
"""

import bisect
import ctypes
import os
import re
import signal
import subprocess
import sys
import tempfile

NOBODY = 65534
PROMISES = ["-p", "stdio rpath", "-v", "/usr", "-v", "/etc"]
# Each adds its code behind that of the ones before.
LAUNCHES = {
    "Promises and path rules": ["--policy", "p.json", *PROMISES, "true"],
    "A program that is named by its path": ["--profile", "readonly", "/bin/true"],
    "Namespaces and a supervisor": [*PROMISES, "--readonly-root", "--private-tmp", "--private-dev", "--pid-ns",
                                    "--no-network", "true"],
    "A project": ["--profile", "untrusted", "true"],
    "An agent": ["--profile", "claude", "true"],
}
TRACEME, CONT, GETREGS, SETREGS, DETACH, SETOPTIONS = 0, 7, 12, 13, 17, 0x4200
FORKS_AND_EXECS, EVENT_EXEC, WAIT_ALL, RIP = 0x1E, 4, 0x40000000, 16
libc = ctypes.CDLL(None)


def ptrace(request, pid, data=0):
    libc.ptrace(request, pid, None, ctypes.c_void_p(data))


def start(launcher, arguments, home):
    pid = os.fork()
    if pid == 0:
        os.chdir(home + "/project")
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
        ptrace(TRACEME, 0)
        os.execve(launcher, ["sbx-launch", *arguments], {"HOME": home, "PATH": "/usr/bin:/bin"})
    os.waitpid(pid, 0)
    ptrace(SETOPTIONS, pid, FORKS_AND_EXECS)
    return pid


def swap_byte(pid, address, byte):
    with open(f"/proc/{pid}/mem", "r+b", 0) as memory:
        old = os.pread(memory.fileno(), 1, address)
        os.pwrite(memory.fileno(), byte, address)
    return old


def functions_reached(first, functions):
    with open(f"/proc/{first}/maps") as maps:
        base = int(next(line for line in maps if "sbx-launch" in line).partition("-")[0], 16)
    saved = {base + offset: swap_byte(first, base + offset, b"\xcc") for offset in functions}
    registers = (ctypes.c_ulong * 27)()
    ptrace(CONT, first)
    while True:
        pid, status = os.waitpid(-1, WAIT_ALL)
        if not os.WIFSTOPPED(status):
            if pid == first:
                assert status == 0, "the launch failed"
                return
            continue
        stopped_by = os.WSTOPSIG(status)
        if status >> 16 == EVENT_EXEC:
            ptrace(DETACH, pid)
            continue
        ptrace(GETREGS, pid, ctypes.addressof(registers))
        if status >> 8 == signal.SIGTRAP and registers[RIP] - 1 in saved:
            registers[RIP] -= 1
            swap_byte(pid, registers[RIP], saved[registers[RIP]])
            ptrace(SETREGS, pid, ctypes.addressof(registers))
            yield registers[RIP] - base
        ptrace(CONT, pid, 0 if stopped_by in (signal.SIGTRAP, signal.SIGSTOP) else stopped_by)


def pattern_for(section, source):
    """One that still fits after another compiler has cloned the function, or on another processor."""
    if function := re.fullmatch(r"\.text\.(?:startup\.)?(_Z\w+|main)(\..*)?", section):
        return f"*(.text.{'startup.' * ('.startup.' in section)}{function[1]}*)"
    archive, member = re.fullmatch(r"(?:.*/)?([^/(]+)(?:\((.*)\))?", source).groups()
    if member and "sbx" not in archive:
        return f"*{archive}:{re.sub('-(avx2|evex)(?=[-.])', '-[ae]v[xe][2x]', member)}({section})"
    return None if member else f"*{archive}({section})"


def main(launcher, map_file):
    with open(map_file) as file:
        rows = re.findall(r"^ (\.text\S*)\s+0x([0-9a-f]+)\s+0x[1-9a-f]\w* (.*)", file.read(), re.M)
    sections = sorted((int(address, 16), pattern_for(name, source) or "") for name, address, source in rows)
    symbols = subprocess.check_output(["nm", launcher], text=True)
    functions = {int(address, 16) for address in re.findall(r"^(\w+) [TtWi] ", symbols, re.M)}
    print("/* Made by ./dev order. A launch pays for each page of code that it touches, so this keeps its functions\n"
          "   together. A line that no longer fits costs only speed. */\nSECTIONS {\n.text.launch : {")
    listed = {""}
    with tempfile.TemporaryDirectory(dir="/srv") as home:
        os.makedirs(home + "/project")
        with open(home + "/project/p.json", "w") as policy:
            policy.write('{"version": 1, "promises": "stdio", "system": false, "paths": {".": "r"}}')
        script = f'cp "$0" sbx-launch; git init -q project; mkdir .ssh .config; chown -R {NOBODY}:{NOBODY} .'
        subprocess.run(["sh", "-ec", script, os.path.abspath(launcher)], cwd=home, check=True)
        for title, arguments in LAUNCHES.items():
            reached = functions_reached(start(home + "/sbx-launch", arguments, home), functions)
            patterns = {sections[bisect.bisect(sections, (offset + 1,)) - 1][1] for offset in reached}
            print(f"/* {title} */", *sorted(patterns - listed), sep="\n")
            listed |= patterns
    print("}\n} INSERT BEFORE .text;\n/* These would part the few pages of variables that a launch writes. */\n"
          "SECTIONS { .bss.rare : { *(.bss.*zygotes_stack*) *libc.a:pthread_keys.o(.bss) } } INSERT AFTER .bss;")


main(*sys.argv[1:])
