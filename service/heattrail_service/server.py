"""Starts the service, and stops it in good order."""

from __future__ import annotations

import asyncio
import contextlib
import ctypes
import gc
import platform
import signal
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn

from heattrail import InputError
from heattrail_service.access import Tokens
from heattrail_service.api import systemd
from heattrail_service.api.app import create_app
from heattrail_service.api.connections import server_config, tls_context
from heattrail_service.config import Settings
from heattrail_service.delivery import DeliveryContext, delivering
from heattrail_service.events import open_store
from heattrail_service.events.hub import Hub
from heattrail_service.events.zeromq import Publisher
from heattrail_service.plans import open_plans
from heattrail_service.streams.registry import Streams

# The kernel would queue megabytes, and so seconds of old pictures, for a slow viewer.
SEND_BUFFER_BYTES = 128 * 1024
FAREWELL_S = 1.0  # for clients to take their last messages
M_ARENA_MAX = -8  # from glibc's malloc.h


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Left to `serve`, which must end the streams before connections close."""
        yield

    async def leave(self, serving: asyncio.Task[None]) -> None:
        """Two clients would hold up the exit for ever: one that has stopped reading, and one that
        is accepted just as uvicorn tells the others to go."""
        self.should_exit = True
        while not (await asyncio.wait([serving], timeout=FAREWELL_S))[0]:
            for connection in list(self.server_state.connections):
                connection.transport.abort()
        await serving


async def serve(settings: Settings) -> None:
    """Run until SIGINT or SIGTERM."""
    _use_one_heap()
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with contextlib.AsyncExitStack() as stack:
        tls = tls_context(settings)
        listener = stack.enter_context(_listen(settings.host, settings.port))
        publisher = Publisher(settings.zmq, settings.zmq_keys_dir)
        stack.callback(publisher.close)
        folder = _make_folders(settings)
        limits = settings.retention_days * 86_400, int(settings.retention_mb * 2**20)
        store = await stack.enter_async_context(open_store(folder, *limits))
        tokens = Tokens.in_force(settings, folder)
        streams = Streams(settings, Hub(settings.node, publisher, store))
        scheme = "https" if tls else "http"
        context = DeliveryContext(
            statuses=streams.statuses,
            quiet_s=streams.quiet_s,
            arm=streams.arm,
            zone=settings.site.zone,
            console_url=settings.public_url or _address(listener, scheme, settings.allowed_hosts),
        )
        await stack.enter_async_context(delivering(settings, streams.hub, context))
        plans = await stack.enter_async_context(open_plans(streams, folder / "plans"))
        server = _Server(server_config(create_app(streams, plans, tokens), tls))
        starting = asyncio.create_task(streams.start())
        stopping = asyncio.create_task(stop.wait())
        await asyncio.wait([starting, stopping], return_when=asyncio.FIRST_COMPLETED)
        if not starting.done() or starting.exception():
            starting.cancel()
            await streams.close()
            return None if stop.is_set() else starting.result()

        serving = asyncio.create_task(server.serve([listener]))
        address = _address(listener, scheme)
        print(f"heattrail is at {address} (ZeroMQ: {publisher.address})", flush=True)
        gc.freeze()  # or a full collection would hold up every stream's messages
        streams.is_serving = True
        systemd.notify("READY=1")
        stack.callback(asyncio.create_task(systemd.feed_watchdog()).cancel)
        await asyncio.wait([serving, stopping], return_when=asyncio.FIRST_COMPLETED)
        systemd.notify("STOPPING=1")
        await streams.close()
        await asyncio.sleep(0.05)  # WebSockets send their last events before uvicorn closes them
        return await server.leave(serving)


def _use_one_heap() -> None:
    """Or each thread that has ever packed a clip would keep the memory for one."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def _make_folders(settings: Settings) -> Path:
    folder = settings.data_dir.expanduser()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    settings.models_folder.mkdir(exist_ok=True)
    if settings.media_dir is None:
        settings.media_folder.mkdir(exist_ok=True)
    elif problem := settings.media_problem:
        raise InputError(problem)
    return folder


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # Named as TCP, because only then does asyncio switch off Nagle's delay.
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
    try:
        listener.bind((host, port))
        listener.listen()
    except OSError as error:
        listener.close()
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another --host or --port."
        ) from None
    return listener


def _address(listener: socket.socket, scheme: str, names: Sequence[str] = ()) -> str:
    """On all of the machine's addresses, the first of `names` serves better than loopback."""
    host, port = listener.getsockname()[:2]
    if host in ("0.0.0.0", "::") and names:
        host = urlsplit(f"//{names[0]}").hostname or names[0]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"{scheme}://[{host}]:{port}/" if ":" in host else f"{scheme}://{host}:{port}/"
