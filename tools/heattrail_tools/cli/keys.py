"""`heattrail keys`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer


def keys(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The service's zmq_keys_dir.")],
    client: Annotated[
        list[str] | None, typer.Option(help="A subscriber's name (client). Repeat it for more.")
    ] = None,
) -> None:
    """Make CURVE keys for ZeroMQ: the service's once, and a pair for each subscriber."""
    from heattrail_service.access.curve import SERVER, make_pairs

    folder = folder.expanduser()
    for name in make_pairs(folder, client or ["client"]):
        if name == SERVER:
            print(f'Made the service\'s keys. Set zmq_keys_dir = "{folder.absolute()}".')
        else:
            print(f"Give {folder / name}.key_secret and {folder / SERVER}.key to {name}.")
