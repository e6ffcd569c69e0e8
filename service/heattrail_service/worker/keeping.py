"""Keeps a recording's tracks by their place in its file, shows them again, and corrects them.

The engine follows targets forwards, and ends them at every jump. The file holds what it found.
"""

from __future__ import annotations

import contextlib
import shutil
import sqlite3
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TypeVar, assert_never

from heattrail import Engine, Frame, InputError, Step, Track
from heattrail.ground import ground_from_fields
from heattrail_drivers import SourceInfo
from heattrail_service import protocol
from heattrail_service.formats.messages import Json, rfc3339, track_json
from heattrail_service.formats.track_file import KeptFrame, Seed, TrackFile, track_files
from heattrail_service.worker.feed import Capture
from heattrail_service.worker.measuring import as_track, placed_again, read_again
from heattrail_service.worker.playback import Playback

SPARE_BYTES = 64 * 2**20  # of the disk are left to the events
# A track is taken up by following it again from its seed, which gives the very same tracker.
# Beyond this many frames that would take too long, and its last box is the seed.
RETRACED_FRAMES = 900
SAME_TARGET_IOU = 0.5
BATCH_FRAMES = 30  # written one by one, they would cost a third of what tracking does

T = TypeVar("T")


def open_keeper(
    config: protocol.WorkerConfig,
    engine: Engine,
    playback: Playback,
    capture: Capture,
    send: Callable[[protocol.Keeping], None],
    beat: Callable[[], None],
) -> TrackKeeper | None:
    """A recording is known by its first picture, so that one which takes its name starts afresh."""
    stem = Path(config.tracks_stem)
    try:
        first = next(playback.leading_to(capture, 0), capture).frame
        path = Path(f"{stem}-{zlib.crc32(first.pixels.tobytes()):08x}.db")
        path.parent.mkdir(parents=True, exist_ok=True)
        for earlier in set(track_files(stem)) - {path}:
            with contextlib.suppress(sqlite3.Error), contextlib.closing(TrackFile(earlier)) as file:
                if not file.has_handiwork():
                    file.close()  # which takes its log away
                    earlier.unlink()
        return TrackKeeper(config, engine, playback, capture.info, path, send, beat)
    except (sqlite3.Error, OSError, InputError) as error:
        send(protocol.Keeping(None, f"Tracks cannot be kept: {error}"))
        return None


class TrackKeeper:
    def __init__(
        self,
        config: protocol.WorkerConfig,
        engine: Engine,
        playback: Playback,
        info: SourceInfo,
        path: Path,
        send: Callable[[protocol.Keeping], None],
        beat: Callable[[], None],
    ) -> None:
        self._config, self._engine, self._playback = config, engine, playback
        self._info, self._path, self._send, self._beat = info, path, send, beat
        self._file = TrackFile(path, create=True)
        self._problem: str | None = None
        send(protocol.Keeping(str(path), None))
        self._capture: Capture | None = None
        self._is_detecting = False
        self._searched_at: int | None = None  # on an earlier pass
        self._drawn: set[int] = set()  # these and the keys of the next are the engine's IDs
        self._renamed: dict[int, int] = {}
        self._labels: dict[int, str | None] = {}
        self._unfinished = self._file.unfinished()
        self._reach = self._file.last_position()  # of the earlier passes
        # Frames, each with its tracks and the first frame that its search stands for.
        self._unwritten: list[tuple[KeptFrame, list[Track], int | None]] = []
        self._searched_since: int | None = None
        for _ in range(config.first_track_id, self._file.last_id() + 1):
            engine.take_id()  # the store does not hear of those that a split has used
        self.set_detector(config.detector)
        self.measure_with(config.ground)

    @property
    def is_searching(self) -> bool:
        """Whether the recording waits for a detector's first look at this frame."""
        return self._playback.keeps_every_frame and self._searched_at is None

    def set_detector(self, choice: protocol.DetectorChoice) -> None:
        """Another detector's tracks give way, unless they have been corrected."""
        self._is_detecting = choice.name is not None
        settings = [choice.name, choice.model, choice.association, choice.min_score, choice.options]
        with self._writing():
            if self._is_detecting and self._file.swap_note("detector", settings) != settings:
                self._file.clear(detected_only=True)
                self._searched_at = None

    def measure_with(self, ground: Json | None) -> None:
        """Boxes that were measured with other options or another ground are measured again."""
        file, info, options = self._file, self._info, asdict(self._config.options)
        with self._writing(), contextlib.closing(TrackFile(self._path)) as before:
            has_new_ground = file.swap_note("ground", ground) != ground
            frames, fps = before.frames(), file.swap_note("fps", info.fps)
            if file.swap_note("options", options) not in (None, options):
                shots = self._beating(self._playback.shots_again(0))
                drawn = {one.id: one for one in before.summaries() if one.drawn}
                frames = read_again(
                    frames, shots, drawn, faster=info.fps / fps, radiometric=info.radiometric
                )
                for track_id in self._unfinished:  # its seed would now lead elsewhere
                    file.set_seed(track_id, self._last_box(track_id))
            elif not has_new_ground:
                return
            view = ground_from_fields(ground) if ground else None
            for frame in self._beating(placed_again(frames, view, info)):
                file.add(frame)

    def missed(self, capture: Capture) -> Iterator[Capture]:
        """The frames that were dropped before this one, and that the tracks need."""
        if (before := self._capture) and not capture.jumped:
            keeps_all = self._playback.keeps_every_frame
            ends = [before.position] if keeps_all else self._unfinished.values()
            if ends := [end for end in ends if before.position <= end < capture.position]:
                first = max(min(ends), before.position + 1)
                yield from self._beating(self._playback.leading_to(capture, first))

    def prepare(self, capture: Capture) -> None:
        """Before the engine's step. Takes up the tracks that end on the frame before."""
        before, self._capture = self._capture, capture
        is_next = before is not None and not capture.jumped
        since = min(before.position + 1, capture.position) if before and is_next else None
        self._searched_at = self._searched_since = None
        if capture.jumped or since is None or since <= self._reach + 1:
            self._look_up(capture, before if is_next else None)
        if self._is_detecting and self._searched_at is None:
            self._searched_since = capture.position if since is None else since

    def shown(self, step: Step, *, may_wait: bool) -> Step:
        """Keeps the step's tracks, and adds those that are kept for its frame."""
        if (capture := self._capture) is None:
            return step
        self._drawn &= {track.id for track in step.tracks}
        drawn = [self._as_edited(track) for track in step.tracks if track.id in self._drawn]
        detected = [self._as_edited(track) for track in step.tracks if track.id not in self._drawn]
        kept: list[Track] = []
        is_replay = self._searched_at is not None
        # A loop stands in for a camera: it waits for no detector, and shows what its events name.
        loops = self._playback.loops
        self._playback.keeps_every_frame = bool(self._drawn) or (self._is_detecting and not loops)
        shows_detected = self._is_detecting and (loops or not is_replay)
        if not may_wait or capture.position <= self._reach:
            with self._writing():
                for track, is_by_hand in self._file.tracks_at(capture.position, self._searched_at):
                    if is_by_hand or not shows_detected:
                        kept.append(as_track(track, capture.frame.index))
        detected = [t for t in detected if shows_detected and not _doubles(t, kept)]
        to_keep = drawn if is_replay else drawn + detected
        if to_keep or self._searched_since is not None:
            self._unwritten.append((_moment(capture), to_keep, self._searched_since))
            self._searched_since = None
        if not may_wait or step.events or len(self._unwritten) >= BATCH_FRAMES:
            self.flush()
        tracks = {track.id: track for track in (*kept, *detected, *drawn)}
        return replace(step, tracks=tuple(track for _, track in sorted(tracks.items())))

    def flush(self) -> None:
        """Call it when the frames stop, since the front reads the tracks from the file."""
        unwritten, self._unwritten = self._unwritten, []
        if unwritten:
            with self._writing():
                for moment, tracks, since in unwritten if self._has_room() else ():
                    self._keep(moment, tracks)
                    if since is not None:
                        self._file.mark_searched(since, moment.position)

    def _look_up(self, capture: Capture, before: Capture | None) -> None:
        with self._writing():
            if capture.jumped:
                self._unfinished, self._reach = self._file.unfinished(), self._file.last_position()
            for track_id, last in self._unfinished.items():
                if before and before.position == last == capture.position - 1:
                    self._take_up(track_id, before)
            self._searched_at = self._file.searched_at(capture.position)

    def seed(self, request: protocol.SeedTrack, capture: Capture) -> Track:
        frames_ago = 0 if request.frame is None else capture.frame.index - request.frame
        position, options = max(capture.position - frames_ago, 0), request.options
        with self._editing():
            if (track_id := request.track_id) is not None:
                before = self._file.summary(track_id)
                if position < before.first:
                    raise InputError(
                        f"Track {track_id} begins later, at frame {before.first}. Draw a new track "
                        "here, and join the two."
                    )
                if not self._has_room():  # its old rows would go, and no new ones be kept
                    raise protocol.Conflict(f"Track {track_id} is left as it is. {self._problem}")
                options = options | {"label": options["label"] or before.label}
                self._end(track_id, "it was drawn again")
                self._file.cut(track_id, position)
            seed = Seed(position, request.box, options)
            return self._follow(seed, capture, track_id, keeps_rows=True)

    def end(self, track_id: int) -> None:
        """At the frame on screen."""
        with self._editing():
            self._file.cut(track_id, self._capture.position if self._capture else 0)
            self._end(track_id, "deleted")

    def edit(self, request: protocol.TrackEdit) -> None:
        with self._editing():
            match request:
                case protocol.LabelTrack():
                    self._label(self._file.summary(request.track_id).id, request.label)
                case protocol.JoinTracks():
                    self._join(request.track_id, request.other_id)
                case protocol.DeleteTracks(track_id=int(track_id)):
                    self._file.cut(track_id, 0)
                    self._end(track_id, "deleted")
                case protocol.DeleteTracks():
                    self._file.clear(detected_only=False)
                    self._engine.end_all("deleted")
                    self._searched_at = None
                case _:
                    assert_never(request)

    def split(self, track_id: int, position: int) -> int:
        with self._editing():
            whole = self._file.summary(track_id)
            if not whole.first < position <= whole.last:
                raise InputError(
                    f"Track {track_id} runs from frame {whole.first} to {whole.last}. Split it at "
                    "one of those after its first."
                )
            new_id = self._engine.take_id()
            self._file.split(track_id, position, new_id)
        self._rename(track_id, new_id)
        if track_id in self._labels:
            self._labels[new_id] = self._labels[track_id]
        return new_id

    def _label(self, track_id: int, label: str | None) -> None:
        self._file.label(track_id, label)
        self._labels[track_id] = label

    def _join(self, track_id: int, other_id: int) -> None:
        if track_id == other_id:
            raise InputError("A track cannot be joined to itself. Choose another.")
        labels = [self._file.summary(one).label for one in (track_id, other_id)]
        later = self._file.join(track_id, other_id)
        self._end(other_id if later == track_id else track_id, "it was joined to another")
        self._rename(later, track_id)
        if label := labels[0] or labels[1]:
            self._label(track_id, label)

    def _take_up(self, track_id: int, capture: Capture) -> None:
        if any(track.id in self._engine_ids(track_id) for track in self._engine.tracks):
            return
        seed, last_box = self._file.seed(track_id), self._last_box(track_id)
        if not 0 <= capture.position - seed.position <= RETRACED_FRAMES:
            seed = last_box
        with contextlib.suppress(InputError):  # its box has left the picture, so it has ended
            options = seed.options | {"label": last_box.options["label"]}
            self._follow(
                Seed(seed.position, seed.box, options), capture, track_id, keeps_rows=False
            )

    def _last_box(self, track_id: int) -> Seed:
        position = self._unfinished[track_id]
        (last,) = (t for t, _ in self._file.tracks_at(position, None) if t["id"] == track_id)
        options = self._file.seed(track_id).options | {"label": last["label"]}
        return Seed(position, as_track(last, 0).box, options)

    def _follow(
        self, seed: Seed, capture: Capture, track_id: int | None, *, keeps_rows: bool
    ) -> Track:
        """Through every frame from the seed's to this one, read again from the file."""
        passed: list[tuple[KeptFrame, Track]] = []
        ahead: deque[Capture] = deque()

        def frames() -> Iterator[Frame]:
            for one in self._beating(self._playback.leading_to(capture, seed.position)):
                ahead.append(one)
                yield one.frame
            yield capture.frame

        def on_passed(track: Track) -> None:
            passed.append((_moment(ahead.popleft()), track))

        if track_id in self._renamed:
            del self._renamed[track_id]
            self._engine.end(track_id, "it was split")  # what was split off still had this ID
        track = self._engine.seed(
            frames(), seed.box, track_id=track_id, on_passed=on_passed, **seed.options
        )
        self._drawn.add(track.id)
        self._labels.pop(track.id, None)
        with self._writing():
            self._file.set_seed(track.id, seed)
            if keeps_rows and self._has_room():
                for moment, earlier in passed:
                    self._keep(moment, [earlier])
        return track

    def _keep(self, moment: KeptFrame, tracks: list[Track]) -> None:
        self._file.add(moment._replace(tracks=[track_json(track) for track in tracks]))

    def _has_room(self) -> bool:
        problem = None
        if self._file.size_bytes() >= (most := self._config.max_tracks_mb) * 2**20:
            problem = (
                f"No more tracks are being kept, since they fill {most:g} MiB. Export and delete "
                "some, or raise max_tracks_mb."
            )
        elif shutil.disk_usage(self._path).free < SPARE_BYTES:
            problem = "No more tracks are being kept, since the disk is nearly full."
        self._report(problem)
        return problem is None

    def _report(self, problem: str | None) -> None:
        if problem != self._problem:
            self._problem = problem
            self._send(protocol.Keeping(str(self._path), problem))

    def _as_edited(self, track: Track) -> Track:
        track_id = self._renamed.get(track.id, track.id)
        label = self._labels.get(track_id, track.label)
        is_as_found = (track_id, label) == (track.id, track.label)
        return track if is_as_found else replace(track, id=track_id, label=label)

    def _engine_ids(self, track_id: int) -> list[int]:
        renamed = [old for old, new in self._renamed.items() if new == track_id]
        return renamed if track_id in self._renamed else [track_id, *renamed]

    def _rename(self, track_id: int, new_id: int) -> None:
        self._renamed |= dict.fromkeys(self._engine_ids(track_id), new_id)

    def _end(self, track_id: int, reason: str) -> None:
        for engine_id in self._engine_ids(track_id):
            self._engine.end(engine_id, reason)

    def _beating(self, items: Iterator[T]) -> Iterator[T]:
        """The recording waits meanwhile, and the front sees that the worker lives."""
        for item in items:
            self._playback.keeps_every_frame = True
            self._beat()
            yield item

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """Tracking goes on although the file fails."""
        self.flush()
        try:
            with self._file.database:
                yield
        except (sqlite3.Error, OSError, InputError) as error:
            self._report(f"Tracks cannot be kept: {error}")

    @contextlib.contextmanager
    def _editing(self) -> Iterator[None]:
        self.flush()
        try:
            with self._file.database:
                yield
            self._unfinished, self._reach = self._file.unfinished(), self._file.last_position()
        except (sqlite3.Error, OSError) as error:
            raise protocol.Conflict(f"The kept tracks cannot be changed: {error}.") from None


def _moment(capture: Capture) -> KeptFrame:
    time_s, recorded_at = capture.position_s or 0.0, rfc3339(capture.frame.recorded_at)
    return KeptFrame(capture.position, time_s, recorded_at, [])


def _doubles(track: Track, others: list[Track]) -> bool:
    return any(
        other.id != track.id and other.box.iou(track.box) > SAME_TARGET_IOU for other in others
    )
