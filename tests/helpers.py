"""Running the product and the real programs that the tests need."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "edge_smmr"]


def cli(*arguments, expect=0, **options):
    """Run edge-smmr as a user would; check its exit code, and that it showed no traceback."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=240, **options
    )
    assert done.returncode == expect, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def missing(what):
    """Skip for want of something; in CI, where .ci/run installs everything, fail."""
    reason = f"{what} is not installed; .ci/run shows how to get it"
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    """The path of a program, looked for on PATH and where .ci/run puts them."""
    places = os.pathsep.join([os.environ["PATH"], str(ROOT / ".tools/bin"), "/usr/sbin"])
    return shutil.which(name, path=places) or missing(name)
