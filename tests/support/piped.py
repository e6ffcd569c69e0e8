"""A live camera on a named pipe, which needs no network."""

import contextlib
import itertools
import os
import threading
import time
from types import SimpleNamespace

from support.discs import disc_frame


@contextlib.contextmanager
def piped_camera(folder):
    """It shows a 34 °C spot at 10 fps, for as long as `sending` is set."""
    os.mkfifo(path := folder / "frames")
    camera = SimpleNamespace(url=f"pipe://{path}?size=64x32", sending=threading.Event())
    camera.sending.set()
    # A frame of 4 KiB is written whole or not at all.
    pipe, done = os.open(path, os.O_RDWR | os.O_NONBLOCK), threading.Event()

    def send():
        for index in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            with contextlib.suppress(BlockingIOError):
                if camera.sending.is_set():
                    os.write(
                        pipe, disc_frame([(32, 16, 34)], index, size=(64, 32)).pixels.tobytes()
                    )
            time.sleep(0.1)

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield camera
    finally:
        done.set()
        thread.join()
        os.close(pipe)
