"""transcript.py PAGE: does what a page of the guide says, in one shell, and compares what is printed with the page.

A block with a name is a file to save. In a console block, `$ ` starts a command, and the other lines are its output,
in which … stands for any text. Commands use the sbx that is on PATH, in a home that is made for them.
"""

import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile

MARK = "\x1e"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def steps_in(page):
    """Yields each command with the output that the page shows."""
    for language, name, text in re.findall(r"^```(\w+) ?(.*?)\n(.*?)^```$", page, re.M | re.S):
        if name:
            yield f"printf %s {shlex.quote(text)} >{shlex.quote(name)}", ""
        elif language == "console":
            yield from re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.M)
        elif language == "sh" and not text.startswith("./dev "):
            yield text, "…"


def matches(shown, printed):
    pattern = ".*".join(re.escape(part) for part in re.sub(r"\[\d+\]", "[…]", shown.strip()).split("…"))
    return re.fullmatch(pattern, printed.strip(), re.S)


home = tempfile.TemporaryDirectory(dir=os.environ["HOME"])
os.environ["HOME"] = home.name
with open(sys.argv[1], encoding="utf-8") as file:
    steps = list(steps_in(file.read().replace("/home/you", os.environ["HOME"]).replace("8080", free_port())))
# A command may look at the status of the one before. One whose output is not shown has to succeed.
script = "trap 'kill $(jobs -p) 2>/dev/null' EXIT\n" + "".join(
    f"{command}\nstatus=$?; printf '{MARK}%s{MARK}' $status; (exit $status)\n" for command, _ in steps)
parts = subprocess.run(["bash", "-c", script], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                       stderr=subprocess.STDOUT, cwd=home.name, encoding="utf-8", timeout=200).stdout.split(MARK)
home.cleanup()
assert len(parts) == 2 * len(steps) + 1, parts
wrong = [f"$ {command}\nThe page shows:\n{shown}It ended with {status} and printed:\n{printed}"
         for (command, shown), printed, status in zip(steps, parts[::2], parts[1::2])
         if not matches(shown, printed) or (shown == "…" and status != "0")]
print("\n".join(wrong) or f"{len(steps)} steps went as shown")
sys.exit(bool(wrong) or not steps)
