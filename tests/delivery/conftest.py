import shutil

import numpy as np
import pytest
import tifffile

from support.discs import disc_box, disc_frame, walker_x
from support.service import Service, wait_for


class Site(Service):
    """A service in which a test makes events at will, on the paused stream `walk`."""

    def add_walk(self, recording):
        shutil.copy(recording, self.media)
        self.add("walk", "walk.tiff", paused=True, scale=0.01, fps=15)

    def make_events(self, pairs=1):
        """`track.started`, then `track.ended`."""
        for _ in range(pairs):
            track = self.seed("walk", disc_box(40, 32))
            self.call("DELETE", f"/streams/walk/tracks/{track['id']}")
        wait_for(lambda: self.events("order=desc&limit=1")[0]["type"] == "track.ended")

    def event_ids(self, query=""):
        return [event["event_id"] for event in self.events(query)]


@pytest.fixture(scope="session")
def small_walk(tmp_path_factory):
    path = tmp_path_factory.mktemp("small") / "walk.tiff"
    frames = [disc_frame([(walker_x(n), 32, 34)], n, size=(160, 64)).pixels for n in range(90)]
    tifffile.imwrite(path, np.stack(frames), photometric="minisblack")
    return path


@pytest.fixture
def start_service(tmp_path, small_walk):
    """A second call is a restart. Settings go by the environment."""

    def start(*arguments, **settings):
        settings = {"node": "box", **settings}
        env = {f"HEATTRAIL_{name.upper()}": str(value) for name, value in settings.items()}
        service = Site(tmp_path, *arguments, env=env)
        try:
            if "token" in settings:
                service.api.headers["Authorization"] = f"Bearer {settings['token']}"
            if not service.call("GET", "/streams"):
                service.add_walk(small_walk)
            else:
                wait_for(lambda: service.stream("walk")["state"] == "paused")
        except BaseException:
            service.__exit__()
            raise
        return service

    return start


@pytest.fixture
def anyio_backend():
    return "asyncio"
