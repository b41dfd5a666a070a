"""launch_order.py BUILD MAP: prints the linker script that puts the code of a launch side by side. It needs root.

It traces a few launches, each with a breakpoint on every function, and lists the input sections as they were reached.
"""

import bisect
import ctypes
import glob
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from subprocess import PIPE

NOBODY = 65534
PROMISES = ["-p", "stdio rpath", "-v", "/usr", "-v", "/etc"]
# Each adds its code behind that of the ones before.
LAUNCHES = {
    "A policy file": ["--policy", "p.json", "/bin/true"],
    "Flags, and a program on the PATH": [*PROMISES, "-v", ".", "true"],
    "A profile": ["--profile", "readonly", "/bin/true"],
    "Namespaces and a supervisor": [*PROMISES, "--readonly-root", "--private-tmp", "--private-dev", "--pid-ns",
                                    "--no-network", "true"],
    "A project": ["--profile", "untrusted", "true"],
    "An agent": ["--profile", "claude", "true"],
}
POLICY = {"version": 1, "promises": "stdio rpath", "paths": {"/usr": "r", "/etc": "r", "/srv": "r"}}
# Short and long environments are searched by different code, so each launch is traced in both.
FEW = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
MANY = {**FEW, "TERM": "xterm-256color", "USER": "nobody", "SHELL": "/bin/sh", "SHLVL": "1", "XDG_SESSION_TYPE": "tty",
        "LS_OPTIONS": "--color=auto", "LS_COLORS": "di=01;34:" * 100, "PWD": "/"}
# No breakpoint sees these being read: the short texts, the tables, and stage 2.
CONSTANTS = ["*(.rodata*.str1.1 .rodata.cst* .rodata.CSWTCH.* .rodata._ZN3sbx*[0-9]k[A-Z]* .rodata._Z*St8__detail*)",
             "*(.rodata._ZZN3fmt*count_digits* .rodata._ZN3fmt*.str1.8 .rodata.sbx_embedded_libraries_1)"]
OTHER_CONSTANTS = [".rodata", ".stapsdt.base", ".eh_frame_hdr", ".eh_frame", ".gcc_except_table"]
# glibc picks one of these for each string function, by the processor.
VARIANTS = ["avx2", "avx", "evex", "avx512"]
TRACEME, CONT, GETREGS, SETREGS, DETACH, SETOPTIONS = 0, 7, 12, 13, 17, 0x4200
FORKS_AND_EXECS, EVENT_EXEC, WAIT_ALL, RIP = 0x1E, 4, 0x40000000, 16
libc = ctypes.CDLL(None)


def ptrace(request, pid, data=0):
    libc.ptrace(request, pid, None, ctypes.c_void_p(data))


def start(launcher, arguments, home, variables):
    pid = os.fork()
    if pid == 0:
        os.chdir(home + "/project")
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
        ptrace(TRACEME, 0)
        os.execve(launcher, ["sbx-launch", *arguments], {"HOME": home, **variables})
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


def patterns_for(section, source):
    """For the code and for its constants. They still fit after another compiler has cloned the function."""
    if function := re.fullmatch(r"\.text\.(?:startup\.)?(_Z\w+|main)(\..*)?", section):
        return [f"*(.text.{'startup.' * ('.startup.' in section)}{function[1]}*)"], [f"*(.rodata.{function[1]})"]
    archive, member = re.fullmatch(r"(?:.*/)?([^/(]+)(?:\((.*)\))?", source).groups()
    if not member:
        return [f"*{archive}({section})"], []
    if "sbx" in archive:
        return [], []
    if string_function := re.fullmatch(rf"(\w+)-(?:{'|'.join(VARIANTS)})\b(?:-movbe)?(.*)", member):
        name, rest = string_function[1], string_function[2].replace("-rtm", "")
        movbe = "-movbe" if name == "memcmp" else ""
        return [f"*{archive}:{name}-{variant}{movbe}{rest}(.text*)" for variant in VARIANTS], []
    return [f"*{archive}:{member}({section})"], [f"*{archive}:{member}(.rodata)"]


def install(build, directory):
    os.chmod(directory, 0o755)
    subprocess.run(["meson", "install", "-C", build, "--no-rebuild", "--quiet", "--destdir", directory], check=True)
    return glob.glob(directory + "/**/bin/sbx-launch", recursive=True)[0]


def trace_launches(build):
    """Gives each launch's title, and the offsets of the functions that it reached."""
    with tempfile.TemporaryDirectory(dir="/srv") as home, tempfile.TemporaryDirectory(dir="/srv") as staged:
        launcher = install(build, staged)
        symbols = subprocess.check_output(["nm", launcher], text=True)
        functions = {int(address, 16) for address in re.findall(r"^(\w+) [TtWi] ", symbols, re.M)}
        os.makedirs(home + "/project")
        with open(home + "/project/p.json", "w") as policy:
            json.dump(POLICY, policy)
        script = f"git init -q project; mkdir .ssh .config; chown -R {NOBODY}:{NOBODY} ."
        subprocess.run(["sh", "-ec", script], cwd=home, check=True)

        def trace(arguments, variables=FEW):
            return list(functions_reached(start(launcher, arguments, home, variables), functions))

        for title, arguments in LAUNCHES.items():
            yield title, trace(arguments) + trace(arguments, MANY)

        name = f"order-{os.getpid()}"
        named = ["--name", name, "--profile", "untrusted", "sh", "-c"]
        untraced = {"cwd": home + "/project", "env": {"HOME": home, **FEW}, "user": NOBODY, "group": NOBODY}
        with subprocess.Popen([launcher, *named, "echo; cat"], stdin=PIPE, stdout=PIPE, **untraced) as sandbox:
            sandbox.stdout.readline()
            yield "The caller of exec", trace(["exec", "-s", name, "--", "true"])
        join = f'until "$0" exec -s {name} -- true; do sleep 0.1; done; "$0" exec -s {name} -- touch done'
        with subprocess.Popen(["sh", "-c", join, launcher], stderr=subprocess.DEVNULL, **untraced):
            yield "The sandbox that it joins", trace([*named, "until [ -e done ]; do sleep 0.1; done"])


def main(build, map_file):
    with open(map_file) as file:
        rows = re.findall(r"^ (\.text\S*)\s+0x([0-9a-f]+)\s+0x[1-9a-f]\w* (.*)", file.read(), re.M)
    sections = sorted((int(address, 16), name, source) for name, address, source in rows)
    code, constants = [], list(CONSTANTS)
    for title, offsets in trace_launches(build):
        reached = [patterns_for(*sections[bisect.bisect(sections, (offset + 1,)) - 1][1:]) for offset in offsets]
        for listed, found in zip((code, constants), zip(*reached)):
            listed += [f"/* {title} */", *(line for line in dict.fromkeys(sum(found, [])) if line not in listed)]
    print("/* Made by ./dev order. A launch pays for each page that it touches, so this keeps its functions together,\n"
          "   and their constants too. A line that no longer fits costs only speed. */")
    print("SECTIONS {\n.text.launch : {", *code, "}\n} INSERT BEFORE .text;", sep="\n")
    print("SECTIONS {\n.rodata.launch : {", *constants, "}\n} INSERT AFTER .dynsym;", sep="\n")
    print("/* With the other constants before the code too, there is one mapping less. */\nSECTIONS {",
          *(f"{name} : {{ KEEP(*({name})) *({name}.*) }}" for name in OTHER_CONSTANTS),
          "} INSERT BEFORE .init;", sep="\n")
    print("/* These would part the few pages of variables that a launch writes. */\n"
          "SECTIONS { .bss.rare : { *(.bss.*zygotes_stack*) *libc.a:pthread_keys.o(.bss) } } INSERT AFTER .bss;")


main(*sys.argv[1:])
