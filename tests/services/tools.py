"""Finds the programs that these tests start, and runs them on loopback."""

import contextlib
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest


def tool(name):
    path = shutil.which(name)
    if not path:
        pytest.fail(f"{name} is missing; ./dev test-services installs it")
    return path


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def service(command, port, log, **options):
    """Runs a server for the length of the block."""
    with open(log, "w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT, **options)
    try:
        deadline = time.monotonic() + 180
        while not is_listening(port):
            assert process.poll() is None and time.monotonic() < deadline, Path(log).read_text()
            time.sleep(0.1)
        yield process
    finally:
        process.kill()
        process.wait()
