"""Started by the front as `python -m heattrail_service.worker SOCKET_FD`."""

from __future__ import annotations

import contextlib
import gc
import logging
import os
import queue
import socket
import struct
import sys
import threading
from collections.abc import Callable
from concurrent import futures
from functools import partial
from typing import BinaryIO, NoReturn

import cv2

from heattrail import InputError
from heattrail_drivers import is_camera
from heattrail_service import protocol
from heattrail_service.formats.logs import log_as_json
from heattrail_service.protocol import HEARTBEAT_S, Call, FromWorker, Heartbeat, Status
from heattrail_service.worker.background import in_background
from heattrail_service.worker.detection import load_detector
from heattrail_service.worker.feed import CameraFeed
from heattrail_service.worker.loop import Worker
from heattrail_service.worker.playback import Playback

# Under overload the front must still get its turns, or results would queue up before it.
NICENESS = 5
LEAVING_S = 3.0  # to finish a recording and the clips, and release a camera

Work = Call | Callable[[], None]
Inbox = queue.SimpleQueue[Work]

_held = contextlib.ExitStack()
_leaving = threading.Lock()


def _leave(status: int) -> NoReturn:
    """Without waiting for a thread that is stuck in a driver."""
    _leaving.acquire()
    closing = threading.Thread(target=_held.close, daemon=True)
    closing.start()
    closing.join(LEAVING_S)
    os._exit(status)


def _read(stream: BinaryIO) -> bytes:
    """Leaves once the front is gone."""
    with contextlib.suppress(OSError, struct.error):
        (length,) = protocol.LENGTH.unpack(stream.read(protocol.LENGTH.size))
        if len(body := stream.read(length)) == length:
            return body
    _leave(0)


def _read_calls(stream: BinaryIO, inbox: Inbox) -> None:
    try:
        while True:
            inbox.put(protocol.CALLS.decode(_read(stream)))
    except Exception:  # or the front would wait for its answer for ever
        logging.exception("A request could not be read")
        _leave(1)


def _send(front: socket.socket, lock: threading.Lock, message: FromWorker) -> None:
    packed = protocol.pack(message)
    with lock, contextlib.suppress(ConnectionError):  # the reader sees that too, and leaves
        front.sendall(packed)


def _waiting(inbox: Inbox) -> list[Work]:
    """All of it, or under overload the wakes for dropped frames would pile up before a request."""
    try:
        first = inbox.get(timeout=HEARTBEAT_S / 2)
    except queue.Empty:
        return []
    return [first, *(inbox.get() for _ in range(inbox.qsize()))]


def main() -> None:
    cv2.setNumThreads(1)
    front = socket.socket(fileno=int(sys.argv[1]))
    calls, send = front.makefile("rb"), partial(_send, front, threading.Lock())
    config = protocol.CONFIGS.decode(_read(calls))
    logging.basicConfig(format=f"%(levelname)s {config.stream_id}: %(message)s")
    if config.json_logs:
        log_as_json(stream=config.stream_id)
    os.nice(NICENESS)
    inbox: Inbox = queue.SimpleQueue()
    threading.Thread(target=_read_calls, args=(calls, inbox), daemon=True).start()

    loading = in_background(partial(load_detector, config.detector))
    while not futures.wait([loading], HEARTBEAT_S).done:  # a download may take minutes
        send(Heartbeat())
    try:
        detector = loading.result()
    except InputError as error:
        send(Status("failed", str(error)))
        return
    wake = partial(inbox.put, lambda: None)
    feed = CameraFeed(config, wake) if is_camera(config.source) else Playback(config, wake, send)
    worker = Worker(config, feed, detector, send, inbox.put)
    _held.callback(feed.close)
    _held.callback(worker.finish_files)
    gc.freeze()  # or a full collection would go through all that was imported, and miss a frame
    feed.start()
    while not worker.has_stopped:
        for work in _waiting(inbox):
            if not worker.has_stopped:
                worker.answer(work) if isinstance(work, Call) else work()
        worker.advance()


if __name__ == "__main__":
    try:
        main()
    except Exception:
        logging.exception("The worker failed")
        _leave(1)
    _leave(0)
