import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy reads it when it is imported

import shutil
import subprocess

import cv2
import pytest
from hypothesis import settings

from support import needs
from support.discs import write_walk
from support.service import Service

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")
cv2.setNumThreads(1)


@pytest.fixture(scope="session")
def walk_tiff(tmp_path_factory):
    return write_walk(tmp_path_factory.mktemp("walk") / "walk.tiff")


@pytest.fixture
def service(tmp_path, walk_tiff):
    """With no streams, and walk.tiff in its media folder."""
    with Service(tmp_path) as running:
        shutil.copy(walk_tiff, running.media)
        yield running


@pytest.fixture
def small_disk(tmp_path):
    """The data folder, on 8 MiB."""
    folder = tmp_path / "data"
    folder.mkdir()
    mount = [needs.program("mount"), "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True, check=False).returncode:
        needs.missing("the right to mount a small disk (root)")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)
