import shutil

import pytest

from support.discs import disc_box
from support.service import Service, wait_for


class Site(Service):
    """A service in which a test makes events at will, on the paused stream `walk`."""

    def add_walk(self, recording):
        shutil.copy(recording, self.media)
        self.add("walk", "walk.tiff", paused=True, scale=0.01)

    def make_events(self, pairs=1):
        """`track.started`, then `track.ended`."""
        for _ in range(pairs):
            track = self.seed("walk", disc_box(40, 120))
            self.call("DELETE", f"/streams/walk/tracks/{track['id']}")
        wait_for(lambda: self.events("order=desc&limit=1")[0]["type"] == "track.ended")

    def event_ids(self, query=""):
        return [event["event_id"] for event in self.events(query)]


@pytest.fixture
def start_service(tmp_path, walk_tiff):
    """A second call is a restart. Settings go by the environment."""

    def start(*arguments, **settings):
        settings = {"node": "box", **settings}
        env = {f"HEATTRAIL_{name.upper()}": str(value) for name, value in settings.items()}
        service = Site(tmp_path, *arguments, env=env)
        try:
            if "token" in settings:
                service.api.headers["Authorization"] = f"Bearer {settings['token']}"
            if not service.call("GET", "/streams"):
                service.add_walk(walk_tiff)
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
