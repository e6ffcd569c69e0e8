"""Writing a recording, in place, so that a crash keeps what was written."""

from __future__ import annotations

import os
import uuid
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Self

from heattrail import Frame, InputError
from heattrail_drivers.files.location import Location
from heattrail_drivers.recorder.layout import CAMERA_BYTES, Header, Pages, describe, read_header
from heattrail_drivers.recorder.part_file import PartFile, SyncThread, mark_continued
from heattrail_drivers.recorder.parts import part_name, part_numbers

# TIFF and FAT32 end at 4 GiB, and readers that take offsets as signed at half of that.
MAX_FILE_BYTES = 2_000_000_000


class Recorder:
    """Never overwrites. With `append`, an existing recording goes on in its next numbered file.

    `camera`, `fps_is_assumed`, `pixel_aspect` and `no_data_count` are as in the source's `info`.
    `frames` and `files` count what this recorder wrote. Without a frame, it leaves no file.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        camera: str | None = None,
        fps_is_assumed: bool = False,
        pixel_aspect: float = 1.0,
        no_data_count: int | None = None,
        append: bool = False,
        max_file_bytes: int = MAX_FILE_BYTES,
    ) -> None:
        self._path = Path(path)
        if self._path.suffix.lower() not in (".tif", ".tiff"):
            raise InputError(f"A recording is a TIFF, and {path} is not. End its name in .tiff.")
        if not 0 < max_file_bytes < 2**32:
            raise InputError(f"max_file_bytes is {max_file_bytes}. A TIFF holds under 4 GiB.")
        self._describe = partial(
            describe,
            fps_is_assumed=fps_is_assumed,
            pixel_aspect=pixel_aspect,
            no_data_count=no_data_count,
        )
        self.frames = 0
        self.files: list[Path] = []
        self._max_file_bytes = max_file_bytes
        cut = (camera or "").encode(errors="replace").replace(b"\0", b"")[:CAMERA_BYTES]
        self._camera = cut.decode(errors="ignore").encode()
        self._pages: Pages | None = None  # of the last file that holds a frame
        try:
            self._number, reuse = self._find_place(append)
            self._file = PartFile(self._part(self._number), reuse=reuse)
        except (BlockingIOError, FileExistsError):
            raise InputError(f"{path} is being recorded already. Name another file.") from None
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. Check its folder.") from None
        self._syncer = SyncThread(self._file)

    def add(self, frame: Frame) -> None:
        """Raises OSError if the disk is full or fails. The frames before stay readable."""
        self._syncer.check()
        channels = 3 if frame.is_color else 1
        form = (frame.width, frame.height, channels, frame.pixels.itemsize)
        if self._pages is not None and self._file.frames:
            fits = self._pages.offset(self._file.frames + 1) <= self._max_file_bytes
            if fits and form == self._pages.header.form:
                self._file.append(self._pages, frame, self._describe(frame))
                self.frames += 1
                return
            self._file = PartFile(self._part(self._number + 1))
            self._number += 1
            self._syncer.take(self._file)
        self._begin_file(form, frame)

    def close(self) -> None:
        """Waits until everything is on the disk."""
        self._syncer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _begin_file(self, form: tuple[int, int, int, int], frame: Frame) -> None:
        last = self._pages.header if self._pages else None
        recording_id = last.recording_id if last else uuid.uuid4().bytes
        first_number = last.first_number if last and last.form == form else self._number
        pages = Pages(Header(recording_id, self._number, first_number, *form, self._camera))
        self._file.append(pages, frame, self._describe(frame))
        self._pages = pages
        self.frames += 1
        self.files.append(self._file.path)
        if last:
            mark_continued(self._part(last.number))

    def _part(self, number: int) -> Path:
        return self._path.with_name(part_name(self._path.name, number))

    def _find_place(self, append: bool) -> tuple[int, bool]:
        """The file to begin with, and whether a crash has left it there without a frame."""
        numbers = part_numbers(self._path.name, (p.name for p in self._path.parent.iterdir()))
        if not numbers:
            return 1, False
        if not append:
            raise InputError(
                f"{self._part(numbers[0])} exists, and a recording is never overwritten. "
                "Name another file, or move that one away."
            )
        for number in reversed(numbers):
            if self._part(number).stat().st_size == 0:
                continue
            with closing(Location(str(self._part(number))).open()) as blob:
                header = read_header(blob)
                if header and Pages(header).offset(1) <= blob.size:
                    self._pages = Pages(header)
                    break
        return (
            (numbers[-1] + 1, False)
            if self._pages and number == numbers[-1]
            else (numbers[-1], True)
        )
