"""Start real servers on loopback, and stop them again."""

import socket
import subprocess
import time
from contextlib import contextmanager

import requests


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)


@contextmanager
def serving(command, ready_url, log_path, **request_options):
    """Run a server until the block ends. Yields its process once `ready_url` answers 200."""
    with log_path.open("w") as log:
        process = subprocess.Popen([str(part) for part in command], stdout=log, stderr=log)

    def is_ready():
        assert process.poll() is None, log_path.read_text()[-3000:]
        try:
            return requests.get(ready_url, timeout=5, **request_options).ok
        except requests.RequestException:
            return False

    try:
        wait_until(is_ready, command[0])
        yield process
    finally:
        process.kill()
        process.wait()
