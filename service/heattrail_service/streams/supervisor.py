"""Starts and ends a stream's workers as its life demands, and passes requests to them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar

from heattrail_service import protocol
from heattrail_service.protocol import Conflict
from heattrail_service.streams import health
from heattrail_service.streams.lifecycle import Action, Lifecycle
from heattrail_service.streams.process import WorkerProcess

R = TypeVar("R")


class Supervisor:
    """`life` has heard of each message and death before `on_report` and `on_gone` do."""

    def __init__(
        self,
        life: Lifecycle,
        next_config: Callable[[], protocol.WorkerConfig],
        on_report: Callable[[protocol.Report], None],
        on_gone: Callable[[], None],
    ) -> None:
        self._life, self._next_config = life, next_config
        self._on_report, self._on_gone = on_report, on_gone
        self._process: WorkerProcess | None = None
        self._is_loading = False

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def tick(self, elapsed_s: float) -> None:
        action = self._life.tick(elapsed_s, is_loading=self._is_loading)
        if action is Action.START_WORKER:
            self._process = WorkerProcess(self._next_config(), self._hear, self._bury)
        elif action is Action.KILL_WORKER and self._process is not None:
            self._process.kill()

    def listening(self) -> WorkerProcess:
        """One that will answer or be killed within seconds. One that loads may take minutes."""
        life, process = self._life, self._process
        is_away = life.is_silent or life.is_stopping or life.is_held
        if process and process.has_spoken and not is_away:
            return process
        is_at_rest = life.status.state in health.AT_REST
        cause = None if is_at_rest else health.stream_problem(life.status, is_blind=False)
        raise Conflict(cause or "The stream's worker is not ready. Try again.")

    async def ask(self, request: protocol.Request[R]) -> R:
        return await self.listening().ask(request)

    async def tell(self, request: protocol.Request[R]) -> R | None:
        """Of what the next worker would learn anyway. One that is loading is not waited for."""
        try:
            process = self.listening()
        except Conflict:
            self.post(request)
            return None
        with contextlib.suppress(Conflict):
            return await process.ask(request)
        return None

    def post(self, request: protocol.Request[Any]) -> None:
        if self._process is not None:
            self._process.tell(request)

    async def set_detector(self, choice: protocol.DetectorChoice) -> None:
        if self._process is None and self._life.status.state == "failed":
            self._life.hurry()  # its detector may be what failed, so the next worker tries this one
            return
        self._is_loading = True
        try:
            await self.ask(protocol.SetDetector(choice))
        finally:
            self._is_loading = False

    async def stop(self, reason: str, *, keeps_visits: bool = False) -> None:
        if self._process is not None:
            await self._process.stop(reason, keeps_visits=keeps_visits)

    def _hear(self, message: protocol.Report | None) -> None:
        self._life.heard(message if isinstance(message, protocol.Status) else None)
        if message is not None:
            self._on_report(message)

    def _bury(self, cause: str) -> None:
        self._process = None
        self._life.worker_gone(cause)
        self._on_gone()
