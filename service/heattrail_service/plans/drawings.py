"""The picture that lies under a plan, and where it lies."""

from __future__ import annotations

import asyncio
import io
import secrets
from pathlib import Path
from typing import Annotated

from PIL import Image, ImageOps
from pydantic import Field

from heattrail import InputError
from heattrail.ground.ground import FARTHEST_M
from heattrail_service.events import NotSaved, Store
from heattrail_service.formats.files import replacing
from heattrail_service.formats.validation import Strict

MAX_BYTES = 16 * 2**20
MAX_PIXELS = 50_000_000
KEPT_SIDE_PX = 4096

_Metres = Annotated[float, Field(ge=-FARTHEST_M, le=FARTHEST_M)]


class Placement(Strict):
    """`x_m` and `y_m` are of the drawing's middle, about which it is turned clockwise."""

    x_m: _Metres
    y_m: _Metres
    width_m: Annotated[float, Field(ge=0.1, le=100_000)]
    rotation_deg: Annotated[float, Field(ge=-360, le=360)] = 0.0


class Drawing(Strict):
    placement: Placement
    size: tuple[int, int]
    version: str  # of the picture


class Drawings:
    def __init__(self, folder: Path, store: Store) -> None:
        self._folder = folder
        self.saved = store.saved("drawing", Drawing)
        self._decoding = asyncio.Lock()  # one may take hundreds of megabytes

    def path(self, plan_id: str) -> Path:
        return self._folder / f"{plan_id}.jpg"

    async def put(self, plan_id: str, content: bytes, placement: Placement) -> None:
        async with self._decoding:
            size = await asyncio.to_thread(_keep, content, self.path(plan_id))
        drawing = Drawing(placement=placement, size=size, version=secrets.token_hex(4))
        self.saved.set(plan_id, drawing)

    async def remove(self, plan_id: str) -> None:
        self.saved.set(plan_id, None)
        await asyncio.to_thread(self.path(plan_id).unlink, missing_ok=True)


def _keep(content: bytes, path: Path) -> tuple[int, int]:
    """Only its pixels are kept, so nothing else in the file ever reaches a browser."""
    picture = _decode(content)
    paper = Image.new("RGB", picture.size, "white")
    paper.paste(picture, mask=picture)
    try:
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as draft:
            paper.save(draft, "JPEG", quality=90, subsampling=0)
    except OSError as error:
        raise NotSaved(f"The drawing could not be saved: {error.strerror}.") from None
    return paper.size


def _decode(content: bytes) -> Image.Image:
    too_large = InputError(f"The drawing has over {MAX_PIXELS // 10**6} megapixels. Shrink it.")
    try:
        picture: Image.Image = Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "WEBP"))
        if picture.width * picture.height <= MAX_PIXELS:
            ImageOps.exif_transpose(picture, in_place=True)
            if picture.mode == "I;16":  # `convert` would clip it to white
                picture = picture.point(lambda value: value / 256)
            picture = picture.convert("RGBA")
            picture.thumbnail((KEPT_SIDE_PX, KEPT_SIDE_PX))
            return picture
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError):
        raise InputError(
            "The drawing is not a whole PNG, JPEG or WebP picture. Export a PDF, SVG or CAD "
            "drawing as PNG."
        ) from None
    raise too_large
