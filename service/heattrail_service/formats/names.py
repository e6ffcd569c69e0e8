"""Names of streams and rules, which stand in URLs, topics and file names."""

import re
import unicodedata
from collections.abc import Container
from pathlib import PurePath

NAME_PATTERN = r"^[A-Za-z0-9_-]{1,64}$"


def valid_name(text: str) -> str:
    """The nearest to `text`, with room for a number. It is empty if no letter can be kept."""
    letters = [c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)]
    return re.sub(r"[^A-Za-z0-9_-]+", "-", "".join(letters)).strip("-")[:56]


def stream_name(source: str, taken: Container[str] = ()) -> str:
    """A name for a source that was given none: `walk` for `night/walk.seq`, then `walk-2`."""
    scheme, is_url, rest = source.partition("://")
    # Only a scene lends its name: the rest of another URL may hold a password.
    stem = (
        (rest.partition("?")[0] if scheme == "sim" else scheme) if is_url else PurePath(source).stem
    )
    name = base = re.sub(r"[^A-Za-z0-9_-]+", "-", stem).strip("-")[:56] or "stream"
    number = 1
    while name in taken:
        number += 1
        name = f"{base}-{number}"
    return name
