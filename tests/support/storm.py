"""storm.py COUNT: launches the untrusted profile that often, 64 at a time, and kills every tenth at a random moment.

Some of those that are killed have a secret or a snapshot, and some are being joined and granted a directory.
"""

import ctypes
import os
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

PR_SET_CHILD_SUBREAPER = 36
LAUNCH = ["sbx", "--profile", "untrusted"]
PATIENCE = 120


def visit(number):
    """Each command may find the sandbox gone, but must not wait for it."""
    name = f"storm-{os.getpid()}-{number}"
    for command in (["allow", "--ro", os.environ["HOME"] + "/lib"], ["exec", "sh", "-c", "sleep 600 >&- 2>&- &"]):
        subprocess.run(["sbx", command[0], "-s", name, *command[1:]], capture_output=True, timeout=PATIENCE)


def launch(number):
    """The pipe ends only when no process holds it any more."""
    doomed = number % 10 == 0
    options = {10: ["--secret", "TOKEN@a.test"], 20: ["--snapshot"], 30: ["--name", f"storm-{os.getpid()}-{number}"]}
    program = ["sh", "-c", "touch /tmp/a ~/a; sleep 600 & sleep 600"] if doomed else ["probe", "create", "/tmp/a"]
    process = subprocess.Popen(LAUNCH + options.get(number % 100, []) + program, stdout=subprocess.PIPE,
                               stderr=subprocess.STDOUT)
    visitor = threading.Thread(target=visit, args=[number])
    if number % 100 == 30:
        visitor.start()
    if doomed:
        # From before the first mount until the program is well under way.
        time.sleep(10 ** random.Random(number).uniform(-4, 0.3 if number % 100 in options else -0.5))
        process.kill()
    output, _ = process.communicate(timeout=PATIENCE)
    if visitor.ident:
        visitor.join()
    return (process.returncode, output) == ((-signal.SIGKILL, b"") if doomed else (0, b"ok\n")) or sys.exit(output)


def traces():
    """Snapshots are meant to stay, until they are cleared."""
    subprocess.run(["sh", "-c", "sbx snapshot && sbx undo --clear && sbx store prune"], check=True,
                   stdin=subprocess.DEVNULL, capture_output=True)
    files = {os.path.join(place, name) for place, dirs, names in os.walk("..") for name in dirs + names}
    with open("/proc/self/mountinfo") as mounts, open("/proc/net/unix") as sockets:
        return files, mounts.read(), os.listdir("/proc/self/fd"), f"storm-{os.getpid()}-" in sockets.read()


def reap_orphans():
    signal.alarm(PATIENCE)
    try:
        while True:
            os.wait()
    except ChildProcessError:
        pass


assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
os.environ["TOKEN"] = "a-made-up-token"
os.mkdir(os.environ["HOME"] + "/lib")
before = traces()
with ThreadPoolExecutor(64) as pool:
    launched = sum(pool.map(launch, range(int(sys.argv[1]))))
reap_orphans()
assert traces() == before, "a file, a mount, a descriptor or a name was left"
print(launched, "launches left nothing")
