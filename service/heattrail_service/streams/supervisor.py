"""Keeps one stream's worker alive."""

from __future__ import annotations

import asyncio
import logging
import time
from typing import Protocol

from heattrail_service.messages import Json
from heattrail_service.streams.process import LEAVING_LIMIT_S, WorkerProcess

log = logging.getLogger(__name__)

FROZEN_AFTER_S = 6.0
STARTING_LIMIT_S = 60.0  # many workers that start at once on a small box are slow, not frozen
CAMERA_OPENING_LIMIT_S = 20.0
RESTART_DELAYS_S = (0.1, 0.5, 1, 2, 3, 5, 10)
HEALTHY_AFTER_S = 10.0  # a worker that ran this long resets the back-off


class Owner(Protocol):
    def order(self) -> Json:
        """What the next worker is to do."""

    def on_message(self, message: Json, payload: bytes) -> None: ...

    def on_worker_gone(self, problem: str) -> bool:
        """Whether to start another."""


class Supervisor:
    def __init__(self, owner: Owner, *, is_camera: bool, is_pipe: bool) -> None:
        self._owner, self._is_camera, self._is_pipe = owner, is_camera, is_pipe
        self.worker: WorkerProcess | None = None
        self.opening_s: float | None = None  # since when the worker has been opening its source
        self.ready_s: float | None = None  # since when it takes requests
        self.restarts = 0
        self.is_stopping = False
        self._task = asyncio.create_task(self._supervise())

    def check(self) -> None:
        limit_s = STARTING_LIMIT_S if self.ready_s is None else FROZEN_AFTER_S
        if self.opening_s is not None and self._is_pipe:
            return  # its writer may take its time
        if self.opening_s is not None and self._is_camera:
            limit_s = CAMERA_OPENING_LIMIT_S
        if self.worker is not None and time.monotonic() - self.worker.heard_s > limit_s:
            self.worker.kill()

    def replace_worker(self) -> None:
        if self.worker is not None:
            self.worker.dismiss()

    async def stop(self) -> None:
        """The worker may finish its recording and its clips first."""
        self.is_stopping = True
        if (worker := self.worker) is not None:
            worker.dismiss()
            await asyncio.wait([self._task], timeout=LEAVING_LIMIT_S)
            worker.kill()
        else:
            self._task.cancel()
        await asyncio.wait([self._task])

    async def _supervise(self) -> None:
        self._failures = 0
        while True:
            try:
                problem = f"The worker {await self._run_worker()}."
            except OSError as error:
                problem = f"No worker could be started: {error.strerror}."
            except Exception:  # or the stream would stand still, and still be called running
                log.exception("A worker's message could not be handled")
                problem = "The service met an error. See its log."
            if self.is_stopping or not self._owner.on_worker_gone(problem):
                return
            await asyncio.sleep(RESTART_DELAYS_S[min(self._failures, len(RESTART_DELAYS_S) - 1)])
            self._failures += 1
            self.restarts += 1

    async def _run_worker(self) -> str:
        """Returns how it ended."""
        worker = await WorkerProcess.spawn(self._owner.order(), with_stdin=self._is_pipe)
        self.worker = worker
        try:
            async for message, payload in worker.messages():
                if self.is_stopping and message["op"] != "evidence":
                    continue
                if message["op"] == "opening":
                    self.opening_s = time.monotonic()
                elif message["op"] == "status" and self.ready_s is None:
                    self.opening_s, self.ready_s = None, time.monotonic()
                    self._owner.on_message({"op": "ready"}, b"")
                self._owner.on_message(message, payload)
        finally:
            if self.ready_s is not None and time.monotonic() - self.ready_s > HEALTHY_AFTER_S:
                self._failures = 0
            self.worker = self.opening_s = self.ready_s = None
            status = await worker.close()
        if time.monotonic() - worker.heard_s > FROZEN_AFTER_S:
            return "stopped answering"
        return f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
