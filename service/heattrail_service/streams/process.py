"""One life of a worker process, as the front sees it."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import logging
import os
import platform
import socket
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from heattrail import InputError
from heattrail_service import protocol
from heattrail_service.protocol import Conflict, Refusal, Reply

log = logging.getLogger(__name__)

# Streams share the cores between them, so threads within one would only fight.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_ONE_HEAP = {"MALLOC_ARENA_MAX": "1"}  # or glibc keeps what a thread frees for that thread alone
# They spare a fault for every 4 KiB of a frame. On ARM, one such page may take 512 MiB.
_HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"} if platform.machine() == "x86_64" else {}
_READ_BUFFER_BYTES = 2**20
LEAVING_LIMIT_S = 5.0

R = TypeVar("R")


def _worker_environment() -> dict[str, str]:
    """Without the service's settings, which hold its secrets."""
    kept = {k: v for k, v in os.environ.items() if not k.upper().startswith("HEATTRAIL_")}
    return _HUGE_PAGES | kept | _ONE_THREAD | _ONE_HEAP


class WorkerProcess:
    """It takes requests at once. `on_message` gets None for what only shows that it lives."""

    def __init__(
        self,
        config: protocol.WorkerConfig,
        on_message: Callable[[protocol.Report | None], None],
        on_gone: Callable[[str], None],
    ) -> None:
        self._on_message, self._on_gone = on_message, on_gone
        self._with_stdin = protocol.is_pipe(config.source)
        # The configuration goes over the socket, since any user can read a process's arguments.
        self._unsent = [protocol.pack(config)]
        self._process: asyncio.subprocess.Process | None = None
        self._writer: asyncio.StreamWriter | None = None
        self._replies: dict[int, asyncio.Future[Reply | Refusal]] = {}
        self._numbers = itertools.count()
        self.has_spoken = self._is_killed = False
        self._task = asyncio.create_task(self._live())

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def tell(self, request: protocol.Request[Any]) -> int:
        call = protocol.Call(next(self._numbers), cast(protocol.AnyRequest, request))
        self._unsent.append(protocol.pack(call))
        self._flush()
        return call.number

    async def ask(self, request: protocol.Request[R]) -> R:
        """Needs no time-out: a silent worker is killed, and that answers its requests."""
        future = self._replies[self.tell(request)] = asyncio.get_running_loop().create_future()
        reply = await future
        if isinstance(reply, Refusal):
            raise (Conflict if reply.is_conflict else InputError)(reply.cause)
        return request.decode_result(reply)

    def kill(self) -> None:
        self._is_killed = True
        if self._process is not None:
            with contextlib.suppress(ProcessLookupError):
                self._process.kill()

    async def stop(self, reason: str, *, keeps_visits: bool = False) -> None:
        """It may first send its last events and clips, and finish its recording."""
        if self.has_spoken:
            self.tell(protocol.Stop(reason, keeps_visits))
            await asyncio.wait([self._task], timeout=LEAVING_LIMIT_S)
        self.kill()
        await asyncio.wait([self._task])

    def _flush(self) -> None:
        if self._writer is not None and not self._writer.is_closing():
            self._writer.write(b"".join(self._unsent))
            self._unsent.clear()

    async def _live(self) -> None:
        try:
            status = await self._run()
            ending = (
                f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
            )
            cause = f"The worker {ending}."
        except OSError as error:
            cause = f"No worker could be started: {error.strerror}."
        except Exception:  # or the stream would stand still, and still be called running
            log.exception("A worker's message could not be handled")
            cause = "The service met an error. See its log."
        self._on_gone(cause)
        for number in list(self._replies):
            self._answer(Refusal(number, "The stream's worker stopped. Try again.", True))

    async def _run(self) -> int:
        ours, theirs = socket.socketpair()
        with theirs:
            reader, self._writer = await asyncio.open_unix_connection(
                sock=ours, limit=_READ_BUFFER_BYTES
            )
            with contextlib.ExitStack() as on_failure:
                on_failure.callback(self._writer.close)
                self._process = await asyncio.create_subprocess_exec(
                    sys.executable,
                    "-P",  # import nothing from the working folder
                    "-m",
                    "heattrail_service.worker",
                    str(theirs.fileno()),
                    pass_fds=[theirs.fileno()],
                    stdin=None if self._with_stdin else asyncio.subprocess.DEVNULL,
                    env=_worker_environment(),
                    process_group=0,  # Ctrl-C is for the front, which then stops the workers
                )
                on_failure.pop_all()
        try:
            self._flush()
            if not self._is_killed:
                await self._listen(reader)
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(1):  # for its own exit status
                        await self._process.wait()
        finally:
            self._writer.close()
            self.kill()
        return await self._process.wait()

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        while True:
            try:
                (length,) = protocol.LENGTH.unpack(await reader.readexactly(protocol.LENGTH.size))
                body = await reader.readexactly(length)
            except (EOFError, OSError):
                return
            message = protocol.FROM_WORKER.decode(body)
            if isinstance(message, Reply | Refusal):
                self._answer(message)
            elif isinstance(message, protocol.Heartbeat):
                self._on_message(None)
            else:
                self.has_spoken |= isinstance(message, protocol.Status | protocol.StepReport)
                self._on_message(message)

    def _answer(self, reply: Reply | Refusal) -> None:
        if (future := self._replies.pop(reply.number, None)) and not future.done():
            future.set_result(reply)
