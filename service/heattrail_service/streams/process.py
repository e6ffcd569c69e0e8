"""One life of a worker process, as the front sees it."""

from __future__ import annotations

import asyncio
import contextlib
import os
import socket
import sys
import time
from collections.abc import AsyncIterator
from typing import Any, Self

from heattrail import InputError
from heattrail_service import link
from heattrail_service.messages import Json
from heattrail_service.streams.errors import Conflict

# Streams share the cores between them, so threads within one would only fight.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_READ_BUFFER_BYTES = 2**20
LEAVING_LIMIT_S = 1.5


class WorkerProcess:
    def __init__(
        self,
        process: asyncio.subprocess.Process,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self._process, self._reader, self._writer = process, reader, writer
        self._replies: dict[int, asyncio.Future[tuple[Json, bytes]]] = {}
        self._requests = 0
        self._is_dismissed = False
        self.pid = process.pid
        self.heard_s = time.monotonic()

    @classmethod
    async def spawn(cls, order: Json, *, with_stdin: bool) -> Self:
        """The order goes over the socket, since any user can read a process's arguments."""
        ours, theirs = socket.socketpair()
        with theirs:
            process = await asyncio.create_subprocess_exec(
                sys.executable,
                "-P",  # import nothing from the working folder
                "-m",
                "heattrail_service.worker",
                str(theirs.fileno()),
                pass_fds=[theirs.fileno()],
                stdin=None if with_stdin else asyncio.subprocess.DEVNULL,
                env={**os.environ, **_ONE_THREAD},
                process_group=0,  # Ctrl-C is for the front, which then stops the workers
            )
        reader, writer = await asyncio.open_unix_connection(sock=ours, limit=_READ_BUFFER_BYTES)
        writer.write(link.pack(order))
        return cls(process, reader, writer)

    async def messages(self) -> AsyncIterator[tuple[Json, bytes]]:
        """All but the replies, until the worker is gone."""
        while True:
            try:
                message, payload = await link.receive(self._reader)
            except (EOFError, OSError):
                return
            self.heard_s = time.monotonic()
            if message["op"] != "reply":
                yield message, payload
            elif self._is_dismissed:
                pass  # what it did is no longer heard of, so `close` refuses the request
            elif (reply := self._replies.pop(message["request"], None)) and not reply.done():
                reply.set_result((message, payload))

    def tell(self, op: str, **arguments: Any) -> int:
        self._requests += 1
        if not (self._is_dismissed or self._writer.is_closing()):
            self._writer.write(
                link.pack({"op": op, "request": self._requests, "arguments": arguments})
            )
        return self._requests

    async def ask(self, op: str, **arguments: Any) -> tuple[Any, bytes]:
        """Needs no time-out: a silent worker is killed, and that answers its requests."""
        reply = asyncio.get_running_loop().create_future()
        self._replies[self.tell(op, **arguments)] = reply
        message, payload = await reply
        if "error" in message:
            raise (Conflict if message["conflict"] else InputError)(message["error"])
        return message["result"], payload

    def dismiss(self) -> None:
        """It can still send its last clips."""
        self._is_dismissed = True
        with contextlib.suppress(OSError):  # it is gone already
            self._writer.write_eof()

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            self._process.kill()

    async def close(self) -> int:
        """End the process, and return its exit status."""
        for reply in self._replies.values():
            if not reply.done():
                reply.set_exception(Conflict("The stream's worker stopped. Try again."))
        self._writer.close()
        try:
            # Not wait_for, which in Python 3.11 can swallow a cancellation.
            async with asyncio.timeout(LEAVING_LIMIT_S):
                return await self._process.wait()
        except TimeoutError:
            pass
        finally:  # when cancelled too
            self.kill()
        return await self._process.wait()
