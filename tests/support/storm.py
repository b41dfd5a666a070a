"""storm.py COUNT: launches the untrusted profile that often, 64 at a time, and kills every tenth at a random moment."""

import ctypes
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

PR_SET_CHILD_SUBREAPER = 36
LAUNCH = ["sbx", "--profile", "untrusted"]
PATIENCE = 120


def launch(number):
    """The pipe ends only when no process holds it any more."""
    doomed = number % 10 == 0
    program = ["sh", "-c", "touch /tmp/a ~/a; sleep 600 & sleep 600"] if doomed else ["probe", "create", "/tmp/a"]
    process = subprocess.Popen(LAUNCH + program, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if doomed:
        # From before the first mount until the program is well under way.
        time.sleep(10 ** random.Random(number).uniform(-4, -0.5))
        process.kill()
    output, _ = process.communicate(timeout=PATIENCE)
    return (process.returncode, output) == ((-signal.SIGKILL, b"") if doomed else (0, b"ok\n")) or sys.exit(output)


def traces():
    files = {os.path.join(place, name) for place, dirs, names in os.walk("..") for name in dirs + names}
    with open("/proc/self/mountinfo") as mounts:
        return files, mounts.read(), os.listdir("/proc/self/fd")


def reap_orphans():
    signal.alarm(PATIENCE)
    try:
        while True:
            os.wait()
    except ChildProcessError:
        pass


assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
before = traces()
with ThreadPoolExecutor(64) as pool:
    launched = sum(pool.map(launch, range(int(sys.argv[1]))))
reap_orphans()
assert traces() == before, "a file, a mount or a descriptor was left"
print(launched, "launches left nothing")
