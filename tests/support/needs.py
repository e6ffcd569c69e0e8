"""Things outside the project that a test needs: missing, they skip for a user and fail in CI."""

import os
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("HEATTRAIL_TEST_DATA", REPOSITORY.parent / "shared" / "data"))


def missing(what):
    if os.environ.get("CI"):
        pytest.fail(f"CI needs {what}")
    pytest.skip(f"needs {what}")


def chromium():
    """The headless shell costs a third of what the whole browser does."""
    return program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


def data(relative):
    path = DATA / relative
    if not path.exists():
        missing(f"the public test data at {path}")
    return path


def program(*names):
    for name in names:
        if found := shutil.which(name):
            return found
    return missing(f"the program {names[0]}")
