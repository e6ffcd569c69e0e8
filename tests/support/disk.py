"""A disk that another program fills."""

import contextlib


def fill(folder):
    """Only for the small disk that a test has mounted."""
    assert folder.is_mount()
    with (folder / "filler").open("ab", buffering=0) as file, contextlib.suppress(OSError):
        while file.write(bytes(4096)):
            pass
