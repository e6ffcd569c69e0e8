"""From the paths that the user names to the recordings among them, each once."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from natsort import natsorted

from heattrail import InputError
from heattrail_drivers import open_source
from heattrail_drivers.recorder import is_continuation
from heattrail_tools.survey.faults import noting_faults
from heattrail_tools.survey.state import digest, stamp

THUMBNAILS_SUFFIX = ".thumbnails"
LEAST_PICTURES = 10  # fewer are photographs of the site

_STILL = re.compile(r"\.(jpe?g|png|bmp|webp|p[gp]m)", re.IGNORECASE)
_STILL_OR_STACK = re.compile(r"\.(tiff?|fff)", re.IGNORECASE)
_RECORDING = re.compile(
    r"\.(seq|csq|fff|tiff?|mp4|m4v|mov|mkv|webm|avi|m2?ts|ts|mpe?g|flv|wmv|asf|ogv|nut|mxf|dv|ivf"
    r"|y4m|h?26[45]|hevc|mjpe?g|cptv|dav)",
    re.IGNORECASE,
)
_PART = re.compile(r"\.part[0-9]{4,9}")


@dataclass(frozen=True, slots=True)
class Found:
    path: Path
    version: str  # changes with any of its files
    expected: bool  # it is meant to be a recording, so a failure to open it is reported


class Search:
    """`found` is in natural order. `faults` and `left_out` are what could not be, or was not."""

    def __init__(self, paths: Sequence[Path], own_files: Iterable[Path]) -> None:
        self.found: list[Found] = []
        self.faults: dict[Path, str] = {}
        self.left_out: list[Path] = []
        self._seen = {_identity(path) for path in own_files if path.exists()}
        self._recordings: set[Path] = set()
        for path in paths:
            if not path.exists():
                raise InputError(f"{path} does not exist. Name recordings, or folders of them.")
        for path in natsorted(paths, key=lambda path: (not path.is_dir(), str(path))):
            if path.is_dir():
                self._enter(path)
            elif not (_family(path) in self._recordings and is_continuation(path)):
                parts = [p for p in path.resolve().parent.iterdir() if _PART.search(p.name)]
                self._add(path, [p for p in parts if _family(p) == _family(path)], expected=True)
        self.found = natsorted(self.found, key=lambda found: str(found.path))

    def _is_new(self, path: Path) -> bool:
        identity = _identity(path)
        is_new = identity not in self._seen
        self._seen.add(identity)
        return is_new

    def _add(self, path: Path, parts: list[Path], *, expected: bool) -> None:
        self._recordings.add(_family(path))
        if self._is_new(path):
            self.found.append(Found(path, _version([path, *parts]), expected))

    def _enter(self, folder: Path) -> None:
        if not self._is_new(folder):
            return
        try:
            listed = sorted(p for p in folder.iterdir() if not p.name.startswith("."))
            folders = [path for path in listed if path.is_dir()]
        except OSError as error:
            self.faults[folder] = f"It cannot be listed: {error.strerror}. Check its permissions."
            return
        files = sorted(set(listed) - set(folders))
        stills = _stills(files)
        if len(stills) >= LEAST_PICTURES:
            self.found.append(Found(folder, _version(stills), expected=True))
            self._seen.update(map(_identity, stills))
        else:
            self.left_out += stills
        parts = defaultdict(list)
        for path in files:
            if _PART.search(path.name):
                parts[_family(path)].append(path)
        for path in sorted(set(files) - set(stills)):
            if not is_continuation(path):
                self._add(path, parts[_family(path)], expected=_is(_RECORDING, path))
        for inner in folders:
            if inner.suffix != THUMBNAILS_SUFFIX:
                self._enter(inner)


def _is(kind: re.Pattern[str], path: Path) -> bool:
    return kind.fullmatch(path.suffix) is not None


def _stills(files: list[Path]) -> list[Path]:
    stills = [path for path in files if _is(_STILL, path)]
    either = [path for path in files if _is(_STILL_OR_STACK, path)]
    single = list(filter(_holds_one_frame, either[: 2 * LEAST_PICTURES]))
    # A folder that begins with so many single frames is a sequence, and need not all be opened.
    return stills + (either if len(single) >= LEAST_PICTURES else single)


def _holds_one_frame(path: Path) -> bool:
    with noting_faults() as faults, open_source(path) as source:
        return len(list(islice(source.shots(), 2))) == 1 and not faults
    return False


def _identity(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:  # a broken link, which is reported when it is opened
        return path
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def _family(path: Path) -> Path:
    """The same for all numbered files of one recording."""
    real = Path(os.path.realpath(path))
    return real.with_name(_PART.sub("", real.name))


def _version(files: list[Path]) -> str:
    return digest(sorted(map(stamp, files)))
