#!/usr/bin/env python3
"""Writes a data folder to standard output as a tar archive, while its service runs or not."""

import contextlib
import sqlite3
import sys
import tarfile
import tempfile
from pathlib import Path

STORE, TRACKS = "heattrail.db", "tracks/"
# Without ids-are-stored, a restored service skips the IDs that were given out after the backup.
# Without sessions, nobody who has signed out since is signed in again.
LEFT_OUT = {STORE, f"{STORE}-wal", f"{STORE}-shm", "ids-are-stored", "lock", "logins", "sessions"}
DRAFT_PREFIX = ".heattrail-"


def add_database(archive: tarfile.TarFile, path: Path, folder: Path) -> None:
    """A plain copy could mix two commits. The draft is in `folder`, since /tmp may be memory."""
    with (
        contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)) as db,
        tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=folder) as drafts,
    ):
        draft = Path(drafts) / path.name
        draft.touch(mode=0o600)
        with contextlib.closing(sqlite3.connect(draft)) as copy:
            db.backup(copy)
        archive.add(draft, str(path.relative_to(folder)))


def add_tree(archive: tarfile.TarFile, path: Path, folder: Path) -> None:
    name = str(path.relative_to(folder))
    if name in LEFT_OUT or path.name.startswith((DRAFT_PREFIX, f"{STORE}.damaged")):
        return
    if name.startswith(TRACKS) and path.is_file():
        if path.suffix == ".db":  # the copy takes in its log
            add_database(archive, path, folder)
        return
    with contextlib.suppress(FileNotFoundError):  # retention has just deleted it
        archive.add(path, name, recursive=False)
        if path.is_dir() and not path.is_symlink():
            for child in sorted(path.iterdir()):
                add_tree(archive, child, folder)


def main() -> None:
    if len(sys.argv) != 2 or sys.stdout.isatty():
        sys.exit("Usage: heattrail-backup DATA_DIR > FILE.tar")
    folder = Path(sys.argv[1]).resolve()
    try:
        if not (folder / STORE).is_file():
            sys.exit(f"{folder} holds no {STORE}. Name the service's data folder.")
        with tarfile.open(fileobj=sys.stdout.buffer, mode="w|") as archive:
            # First, so that its events' evidence is there by then.
            add_database(archive, folder / STORE, folder)
            for path in sorted(folder.iterdir()):
                add_tree(archive, path, folder)
    except (OSError, sqlite3.Error) as error:
        sys.exit(f"The backup is incomplete: {error}. Check free space and access to {folder}.")


if __name__ == "__main__":
    main()
