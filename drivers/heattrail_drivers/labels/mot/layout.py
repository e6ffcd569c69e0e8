"""Where a MOTChallenge folder keeps its files."""

from __future__ import annotations

from pathlib import Path

from natsort import natsorted

from heattrail import InputError
from heattrail_drivers.labels.text import class_name, read_text

_RECORDINGS = (
    ".avi",
    ".mp4",
    ".mkv",
    ".mov",
    ".webm",
    ".seq",
    ".csq",
    ".tif",
    ".tiff",
    ".cptv",
    ".dav",
)


def entry(folder: Path, name: str) -> Path | None:
    """What `folder` holds under this name, in any letter case."""
    return min(folder.glob("".join(f"[{c.lower()}{c.upper()}]" for c in name)), default=None)


def truth_file(folder: Path) -> Path | None:
    return entry(entry(folder, "gt") or folder, "gt.txt")


def detections_file(folder: Path) -> Path | None:
    return entry(entry(folder, "det") or folder, "det.txt")


def targets_files(path: Path) -> list[Path]:
    """`path` if it is a CSV in a sequence's folder, else the targets.csv of its sequences."""
    if path.suffix.lower() == ".csv" and path.is_file() and truth_file(path.parent):
        return [path]
    return [file for folder in sequence_folders(path) if (file := entry(folder, "targets.csv"))]


def class_names(path: Path) -> list[str]:
    """From CVAT's labels.txt beside the file at `path`. Class 1 is the first; there may be none."""
    found = entry(path.parent, "labels.txt")
    if found is None or found.resolve() == path.resolve():
        return []
    return [class_name(name, found) for name in read_text(found).strip().splitlines()]


def sequence_folders(path: Path) -> list[Path]:
    """`path`, or the folders in it, that have a gt.txt."""
    if not path.is_dir():
        return []
    inner = (p for p in path.iterdir() if p.is_dir() and not p.name.startswith("."))
    return [path] if truth_file(path) else natsorted(filter(truth_file, inner))


def find_pictures(folder: Path, named: str | None) -> Path | None:
    """The folder that seqinfo.ini names, else img1/, else the one recording; or there are none."""
    for name in filter(None, (named, "img1")):
        if (folder / name).is_dir():
            return folder / name
    found = [p for p in folder.iterdir() if p.suffix.lower() in _RECORDINGS and p.name[0] != "."]
    if found[1:]:  # such as a video with tracks drawn on it
        found = [path for path in found if path.stem.lower() == "video"]
        if len(found) != 1:
            raise InputError(f"{folder} holds several recordings. Name its own one video.*.")
    return next(iter(found), None)
