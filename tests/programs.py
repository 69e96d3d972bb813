"""Real programs for tests, each on a free loopback port."""

import itertools
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import pytest

# Each process of a parallel run has its own, all below those that the system hands out.
_FIRST_PORT = 12_000 + 1000 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw19")[2:])
_PORTS = itertools.cycle(range(_FIRST_PORT, _FIRST_PORT + 1000))


def require(program, package=None):
    """The program's path, or a skip that says how to install it."""
    path = shutil.which(program) or shutil.which(program, path="/usr/sbin")
    if path is None:
        pytest.skip(f"needs {program}: apt-get install {package or program}")
    return path


def free_port():
    """One that no other test, and no outgoing connection, will take before its program does."""
    for port in _PORTS:
        with socket.socket() as listener, suppress(OSError):
            listener.bind(("127.0.0.1", port))
            return port


def wait_until(condition, seconds=60, what="the condition"):
    """The condition's first true result."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.05)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, port, **options):
    """A process that listens on `port`, stopped on the way out."""
    process = subprocess.Popen([str(word) for word in command], **options)
    try:
        wait_until(lambda: process.poll() is not None or is_listening(port), 400, command[0])
        assert process.poll() is None, f"{command[0]} exited with {process.returncode}"
        yield process
    finally:
        process.terminate()
        try:
            process.wait(30)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
