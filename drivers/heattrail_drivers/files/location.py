"""A path as the user gave it, and the folder that it may not leave."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from heattrail import InputError
from heattrail_drivers.files.blob import Blob

_MISTYPED_URL_LOGIN = re.compile(r"^(\s*[\w+.-]+:/*).*@", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Location:
    given: str
    confine_to: Path | None = None

    @property
    def name(self) -> str:
        """For messages: on one line, without a password, and never more than was given."""
        text = _MISTYPED_URL_LOGIN.sub(r"\1***@", self.given)
        return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)

    def child(self, name: str) -> Location:
        return Location(str(Path(self.given, name)), self.confine_to)

    def split(self) -> tuple[Location, str]:
        """Its folder, and its name in that."""
        path = Path(self.given)
        return Location(str(path.parent), self.confine_to), path.name

    def followed(self) -> Location:
        """Where the file itself lies, if this is a link to it."""
        folder, name = self.split()
        if (path := self.resolve()) == folder.resolve() / name:
            return self
        if self.confine_to is not None:
            path = path.relative_to(os.path.realpath(self.confine_to))
        return Location(str(path), self.confine_to)

    def resolve(self) -> Path:
        if not self.given:
            raise InputError("The path is empty. Name a file or a folder of pictures.")
        with self._access():
            if self.confine_to is None:
                return Path(os.path.realpath(self.given))
            remedy = "Give a relative path to a file inside it."
            relative = Path(os.path.normpath(self.given))
            if relative.is_absolute():
                raise InputError(f"Only files in the media folder can be opened. {remedy}")
            root = Path(os.path.realpath(self.confine_to))
            # realpath accepts what does not exist, so the answer tells nothing of the outside.
            path = Path(os.path.realpath(root / relative))
            if os.pardir in relative.parts or not path.is_relative_to(root):
                raise InputError(f"{self.name} leads outside the media folder. {remedy}")
            return path

    def is_folder(self) -> bool:
        with self._access():
            return stat.S_ISDIR(self.resolve().stat().st_mode)

    def changed_ns(self) -> int:
        with self._access():
            return self.resolve().stat().st_ctime_ns

    def size(self) -> int:
        with self._access():
            return self.resolve().stat().st_size

    def list_folder(self) -> list[str]:
        with self._access():
            return [path.name for path in self.resolve().iterdir()]

    def open(self) -> Blob:
        path = self.resolve()
        with self._access():
            # Merely opening a device can act on it, so look first. The flags cover a swap for
            # a pipe or a link in between.
            if not stat.S_ISREG((status := path.stat()).st_mode):
                raise InputError(f"{self.name} is not a regular file. Give a recording or picture.")
            if status.st_size == 0:
                raise InputError(f"{self.name} is empty. Copy or record it again.")
            return Blob(self.name, os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW))

    @contextmanager
    def _access(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except FileNotFoundError:
            raise InputError(f"{self.name} does not exist. Check the path.") from None
        except OSError as error:
            raise InputError(
                f"{self.name} cannot be opened: {error.strerror}. Check the path and permissions."
            ) from None
        except ValueError:
            raise InputError(f"{self.name} holds a character that no path can. Check it.") from None
