"""Routes that list the files which a stream may name, and add to them."""

import asyncio
import contextlib
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from fastapi import APIRouter, Request
from natsort import natsorted
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from heattrail import InputError
from heattrail_service.api.context import AllStreams
from heattrail_service.api.models import FileModel
from heattrail_service.api.uploads import MAX_UPLOAD_BYTES, room_bytes, save_upload
from heattrail_service.protocol import Conflict

router = APIRouter(tags=["files"])

MAX_FILES = 5000
PICTURES = (".jpg", ".jpeg", ".png", ".bmp", ".pgm", ".ppm", ".webp", ".fff")
FOLDER_SOURCE_PICTURES = 20  # a folder with this many is listed as one source
_FILE_BODY = {"content": {"application/octet-stream": {"schema": {"format": "binary"}}}}


class MediaFolder(BaseModel):
    path: str | None  # a viewer is not told
    max_upload_bytes: int
    room_bytes: int


def _walk(root: Path) -> Iterator[FileModel]:
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if _is_listed(name)]
        here = Path(folder)
        pictures = {name for name in names if name.lower().endswith(PICTURES)}
        if len(pictures) >= FOLDER_SOURCE_PICTURES:
            yield FileModel(path=here.relative_to(root).as_posix(), bytes=None)
            names = [name for name in names if name not in pictures]
        for path in (here / name for name in names if _is_listed(name)):
            with contextlib.suppress(OSError):  # out of reach, or gone meanwhile
                if path.is_file() and path.resolve().is_relative_to(root):
                    size = path.stat().st_size
                    yield FileModel(path=path.relative_to(root).as_posix(), bytes=size)


def _is_listed(name: str) -> bool:
    return name.isprintable() and not name.startswith(".")


async def _listing(root: Path) -> list[FileModel]:
    found = await asyncio.to_thread(lambda: list(islice(_walk(root.resolve()), MAX_FILES)))
    return natsorted(found, key=lambda file: file.path)


@router.get("/media")
async def list_media(streams: AllStreams) -> list[FileModel]:
    return await _listing(streams.settings.media_folder)


@router.get("/media-folder")
async def describe_media_folder(streams: AllStreams, request: Request) -> MediaFolder:
    folder = streams.settings.media_folder.absolute()
    try:
        room = await asyncio.to_thread(room_bytes, folder)
    except OSError as error:
        raise Conflict(f"The media folder cannot be used: {error.strerror}.") from None
    path = None if request.state.role == "viewer" else str(folder)
    return MediaFolder(path=path, max_upload_bytes=MAX_UPLOAD_BYTES, room_bytes=room)


@router.put("/media/{name:path}", status_code=201, openapi_extra={"requestBody": _FILE_BODY})
async def upload_media(name: str, request: Request, streams: AllStreams) -> FileModel:
    """The body becomes that file. 409 if it exists, 413 if too large, 507 if the disk is full."""
    if not (name and _is_listed(name)) or "/" in name or "\\" in name:
        raise InputError(
            "A file's name cannot be empty, begin with a dot, or hold a slash or an invisible "
            "character. Rename it."
        )
    target = streams.settings.media_folder / name
    announced_bytes = int(request.headers.get("content-length", 0))
    try:
        size_bytes = await save_upload(target, request.stream(), announced_bytes)
    except ClientDisconnect:
        raise InputError("The upload broke off. Send it again.") from None
    return FileModel(path=name, bytes=size_bytes)


@router.get("/models")
async def list_models(streams: AllStreams) -> list[FileModel]:
    return await _listing(streams.settings.models_folder)
