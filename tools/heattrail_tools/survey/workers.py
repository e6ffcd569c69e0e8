"""Processes that do one job at a time, whose crash costs only that job, and that outlive nobody."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, cast

import cv2

from heattrail import InputError

CRASHED = "The process that read it crashed or ran out of memory. Copy or export it again."


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    def __init__(self, count: int) -> None:
        self.count = count
        self._processes: dict[Connection, BaseProcess] = {}
        self._busy: dict[Connection, Any] = {}  # with the key of its job
        self._last_done: Connection | None = None

    @property
    def is_full(self) -> bool:
        return len(self._busy) >= self.count

    def each(self, jobs: Iterable[tuple[Any, ...]]) -> Iterator[tuple[Any, Any]]:
        """Takes the arguments of `start` as processes come free, and yields as `finish` returns."""
        for job in jobs:
            if self.is_full:
                yield self.finish()
            self.start(*job)
        while self._busy:
            yield self.finish()

    def start(self, key: Any, job: Callable[..., object], *arguments: object) -> None:
        idle = (pipe for pipe in self._processes if pipe not in self._busy)
        pipe = next(idle, None)
        self._send(pipe or self._spawn(), key, job, arguments)

    def call_again(self, key: Any, *arguments: object) -> None:
        """The job that `finish` has just answered for, with all that it has kept in its process."""
        assert self._last_done is not None
        self._send(self._last_done, key, None, arguments)

    def finish(self) -> tuple[Any, Any]:
        """Waits for any job. Returns its key, and its result or None if its process died."""
        pipe = self._last_done = cast(Connection, wait(list(self._busy))[0])
        key = self._busy.pop(pipe)
        try:
            result = pipe.recv()
        except (EOFError, OSError):
            self._end(pipe)
            return key, None
        if isinstance(result, InputError):
            raise result
        return key, result

    def close(self) -> None:
        for pipe in list(self._processes):
            self._end(pipe)

    def _send(self, pipe: Connection, key: Any, job: object, arguments: object) -> None:
        self._busy[pipe] = key
        with suppress(ConnectionError):  # `finish` finds that it has died
            pipe.send((job, arguments))

    def _spawn(self) -> Connection:
        ours, theirs = multiprocessing.Pipe()
        process = multiprocessing.get_context("spawn").Process(target=_serve, args=[theirs])
        process.start()
        theirs.close()
        self._processes[ours] = process
        return ours

    def _end(self, pipe: Connection) -> None:
        process = self._processes.pop(pipe)
        process.kill()
        process.join()
        pipe.close()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command to answer
    threading.Thread(target=_end_with_parent, daemon=True).start()
    cv2.setNumThreads(1)
    job: Any = None
    with suppress(EOFError, ConnectionError):
        while True:
            new_job, arguments = pipe.recv()
            job = new_job or job
            try:
                pipe.send(job(*arguments))
            except InputError as error:
                pipe.send(error)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
