"""Scripted tracks, for trying rules without a tracker."""

from heattrail import Box, State, Track
from heattrail.rules.book import Rulebook


class Script:
    def __init__(self, *rules, fps=30):
        self.events, self.times_s, self.time_s, self.fps = [], [], 0.0, fps
        self.book = Rulebook(self._note)
        self.book.replace(rules)
        self.track, self.shows_scene = None, True

    def _note(self, event):
        self.events.append(event)
        self.times_s.append(self.time_s)

    @property
    def said(self):
        return [event.direction or event.type for event in self.events]

    def stand(self, x, y, w=20, h=50, state=State.TRACKING, temp_c=None, label=None, **metres):
        box = Box(x - w / 2, y - h, w, h)
        self.track = Track(1, 0, state, box, (0.0, 0.0), 1.0, temp_c, temp_c, label, **metres)
        self.book.step([self.track], self.time_s, shows_scene=self.shows_scene)
        self.time_s += 1 / self.fps
        return self

    def walk(self, start, end, seconds, **looks):
        steps = max(round(seconds * self.fps), 1)
        for step in range(steps + 1):
            x, y = (a + (b - a) * step / steps for a, b in zip(start, end, strict=True))
            self.stand(x, y, **looks)
        return self

    def wait(self, at, seconds, **looks):
        return self.walk(at, at, seconds, **looks)

    def end(self):
        self.book.forget(self.track, "not seen again")
        return self
