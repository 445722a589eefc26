"""How the installed command ends, whatever becomes of its output."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

# The real start, with a command that prints on both streams and then raises what it is told to.
PROGRAM = """
from hindsight.jobs import cli, console, errors
from hindsight.jobs.commands.demo import command

def speak(**_):
    print("rows of 価格")
    console.log.warning("a gap")
    raise {}

command.callback = speak
cli.start()
"""
BREACH = "errors.Breach('over the limit')"


@pytest.fixture
def ending(hindsight):
    def run(error, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"):
        command = [sys.executable, "-c", PROGRAM.format(error), "demo"]
        env = os.environ | {"PYTHONIOENCODING": encoding, "PYTHONUNBUFFERED": ""}
        return subprocess.run(command, stdout=stdout, stderr=stderr, env=env, check=False)

    return run


def test_a_log_has_both_streams_in_order_in_any_locale(ending):
    assert ending(BREACH, encoding="ascii").stdout.splitlines() == [
        rb"rows of \u4fa1\u683c",
        b"Warning: a gap",
        b"Error: over the limit",
    ]


def test_a_reader_that_leaves_changes_no_exit_code(ending):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        assert ending("errors.SourceError('down')", stdout=pipe).returncode == 3


def test_output_that_finds_no_room_is_an_error(ending):
    with Path("/dev/full").open("w") as full:
        done = ending(BREACH, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 2
    assert [b"No space left" in line for line in done.stderr.splitlines()] == [True]


def test_a_fault_of_our_own_is_neither_a_breach_nor_a_traceback(ending):
    done = ending("KeyError('pod')")
    assert done.returncode == 4
    assert b"KeyError: 'pod'" in done.stdout
    assert b"Traceback" not in done.stdout
