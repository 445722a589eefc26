"""Things from outside the repository. Without them a test skips, except in CI."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def _unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def shared(relative):
    """A path under ../shared, which holds public data that may not be copied in here."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        _unavailable(f"needs ../shared/{relative}, which is not part of the repository")
    return path


def program(name):
    """The path of a program that `make servers` installs."""
    found = shutil.which(name, path=ROOT / ".tools/kubernetes/bin") or shutil.which(name)
    if not found:
        _unavailable(f"needs {name}; run `make servers`")
    return found
