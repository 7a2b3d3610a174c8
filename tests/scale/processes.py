"""The command as a real process."""

import subprocess
import sys
import time


def start(*arguments, before="", **streams):
    """`before` is Python that runs first, in the same process."""
    program = f"{before}\nfrom alsobought.command import main\nmain()"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", program, *map(str, arguments)], **pipes | streams)


def run(*arguments, before=""):
    """The exit status, and the remarks."""
    with start(*arguments, before=before) as process:
        _, remarks = process.communicate(timeout=120)
    return process.returncode, remarks


def at_rename(nth, action):
    """Code that acts just before the process's nth rename within a workplace."""
    return f"""
import itertools, os, signal, sys
count = itertools.count(1)
def hook(event, arguments):
    if event == "os.rename" and ".alsobought" in str(arguments) and next(count) == {nth}:
        {action}
sys.addaudithook(hook)
"""


def killed_at_rename(nth):
    return at_rename(nth, "os.kill(os.getpid(), signal.SIGKILL)")


def with_files_of_at_most(size):
    """Code that makes a write fail as it does on a full disk."""
    return f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))"


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found
