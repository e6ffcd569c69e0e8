"""One stream's rules at work."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from dataclasses import replace

from heattrail.frame import Frame
from heattrail.rules.heat import HeatWatch
from heattrail.rules.inputs import RuleInputs
from heattrail.rules.kinds import Line, Rule, TemperatureAlarm, Zone, check_names
from heattrail.rules.lines import LineWatch
from heattrail.rules.results import RuleEvent, RuleState, ZoneVisit
from heattrail.rules.walkers import FORGET_S, Walker
from heattrail.rules.watch import Announce, Watch
from heattrail.rules.zones import ZoneWatch
from heattrail.shutter import Shutter
from heattrail.tracks import State, Track, TrackEvent

log = logging.getLogger(__name__)

CONCLUDE_S = 1.0  # a track that is lost for this long is judged by where it was last seen
GONE = "the rule is gone"


class Rulebook:
    def __init__(self, announce: Announce) -> None:
        self._announce = announce
        self._watches: list[Watch] = []
        self._active: list[Watch] = []  # those whose rule suits the inputs
        self._walkers: dict[int, Walker] = {}
        self._inputs = RuleInputs()

    def states(self, trouble: str | None = None) -> tuple[RuleState, ...]:
        """`trouble` is what is wrong with the frames, which no rule can then watch."""
        states = []
        for watch in self._watches:
            problem = watch.misfit or trouble or watch.problem
            state = watch.state
            states.append(replace(state, problem=problem, temp_c=None) if problem else state)
        return tuple(states)

    @property
    def visits(self) -> tuple[ZoneVisit, ...]:
        zones = (watch for watch in self._watches if isinstance(watch, ZoneWatch))
        return tuple(visit for zone in zones for visit in zone.open_visits(self._walkers))

    @property
    def pending_crossings(self) -> tuple[RuleEvent, ...]:
        lines = [watch for watch in self._active if isinstance(watch, LineWatch)]
        pending = (line.pending(walker) for line in lines for walker in self._walkers.values())
        return tuple(crossing for crossings in pending for crossing in crossings)

    def replace(self, rules: Iterable[Rule]) -> None:
        wanted = list(rules)
        names = [rule.name for rule in wanted]
        check_names(names)
        kept = {watch.state.rule: watch for watch in self._watches}
        for rule, watch in kept.items():
            if rule not in wanted:
                reason = "the rule changed" if rule.name in names else "the rule was removed"
                self._drop_walkers(watch, reason)
                watch.close(reason)
        self._watches = [kept.get(rule) or self._watch(rule) for rule in wanted]
        self._judge()
        if not wanted:
            self._walkers.clear()

    def resume(self, alarms_on: Iterable[str], visits: Iterable[ZoneVisit]) -> None:
        """Take over what an earlier engine has announced and not ended."""
        by_name = {watch.state.name: watch for watch in self._watches}
        for name in alarms_on:
            if isinstance(watch := by_name.get(name), HeatWatch):
                watch.state = replace(watch.state, alarm_on=True)
            else:
                self._announce(RuleEvent("temperature.clear", name, reason=GONE))
        for visit in visits:
            if isinstance(watch := by_name.get(visit.rule), ZoneWatch):
                watch.await_visitor(visit)
            else:
                self._announce(visit.ending(GONE, self._inputs.fps_is_assumed))

    def adapt(self, inputs: RuleInputs) -> None:
        if inputs == self._inputs:
            return
        if self._inputs.size not in (None, inputs.size):
            for walker in list(self._walkers.values()):
                self.forget(walker.track, "the picture changed size")
        self._inputs = inputs
        self._judge()

    def begin(self, started: TrackEvent) -> None:
        """A fast target may have crossed a line before it had an ID."""
        for time_s, box in started.path if self._watches else ():
            self._follow(replace(started.track, box=box), time_s)

    def step(self, tracks: Iterable[Track], time_s: float, *, shows_scene: bool = True) -> None:
        """`tracks` include the lost ones. Only sightings move a track, never predictions."""
        for track in tracks if self._watches else ():
            self._follow(track, time_s)
        for watch in self._watches:
            if isinstance(watch, ZoneWatch):
                for walker in () if shows_scene else self._walkers.values():
                    if walker.seen_s != time_s:
                        watch.hide(walker)
                watch.tick(time_s, shows_scene=shows_scene)

    def measure(self, frame: Frame, shutter: Shutter, *, shows_scene: bool) -> None:
        for watch in self._active:
            if isinstance(watch, HeatWatch):
                watch.measure(frame, shutter, shows_scene=shows_scene)

    def forget(self, track: Track, reason: str) -> None:
        if walker := self._walkers.pop(track.id, None):
            for watch in self._watches:
                watch.forget(walker, reason)

    def conclude(self) -> None:
        for walker in self._walkers.values():
            for watch in self._active:
                watch.conclude(walker)

    def interrupt(self) -> None:
        """Every track is about to end, but those inside a zone may be found there again."""
        for walker in self._walkers.values():
            for watch in self._watches:
                watch.suspend(walker)
        self._walkers.clear()

    def end_visits(self, reason: str) -> None:
        """Those that no track has taken over since an interruption."""
        for watch in self._watches:
            if isinstance(watch, ZoneWatch):
                watch.close(reason)

    def _watch(self, rule: Rule) -> Watch:
        if isinstance(rule, Line):
            return LineWatch(rule, self._announce)
        if isinstance(rule, Zone):
            return ZoneWatch(rule, self._announce)
        assert isinstance(rule, TemperatureAlarm)
        return HeatWatch(rule, self._announce)

    def _judge(self) -> None:
        for watch in self._watches:
            before = watch.misfit
            watch.adapt(self._inputs)
            if watch.misfit and not before:
                log.warning("%s", watch.misfit)
                self._drop_walkers(watch, "the rule is out of action")
        self._active = [watch for watch in self._watches if not watch.misfit]

    def _drop_walkers(self, watch: Watch, reason: str) -> None:
        for walker in self._walkers.values():
            watch.forget(walker, reason)

    def _follow(self, track: Track, time_s: float) -> None:
        walker = self._walkers.get(track.id)
        if track.state is State.TRACKING:
            if walker is None:
                walker = self._walkers[track.id] = Walker(track)
            walker.track = track
            walker.see(time_s)
            for watch in self._active:
                watch.see(walker)
        elif walker is not None and track.state is State.LOST:
            if walker.lost_s is None:
                walker.lost_s = time_s
            if time_s - walker.lost_s >= FORGET_S:
                self.forget(track, f"lost for {FORGET_S:g} s")
            elif time_s - walker.lost_s >= CONCLUDE_S:
                for watch in self._active:
                    watch.conclude(walker)
