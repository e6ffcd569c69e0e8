"""A survey from start to end."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from heattrail import InputError
from heattrail_service.formats.files import replacing
from heattrail_tools.survey import filming
from heattrail_tools.survey.faults import MOST_FAULTS
from heattrail_tools.survey.finding import Found, Search
from heattrail_tools.survey.recordings import Recording, SurveySettings, examine
from heattrail_tools.survey.schedule import Sitting, work_through
from heattrail_tools.survey.sittings import sittings
from heattrail_tools.survey.state import WorkCache, digest, stamp
from heattrail_tools.survey.visits import Visit, merged
from heattrail_tools.survey.workers import CRASHED, Workers

MOST_NOTES = 5
NOT_FILMED = "It could not be read a second time, so some visits have no picture or clip."

Progress = Callable[[str, Callable[[], int]], AbstractContextManager[Callable[[], None]]]


@dataclass(frozen=True, slots=True)
class Report:
    visits: list[Visit]
    recordings: dict[Path, Recording]  # those that could be opened
    faults: dict[Path, str]
    notes: list[str]

    @property
    def empty(self) -> str | None:
        """A line that names the recordings without visits."""
        visited = {file for visit in self.visits for file in visit.stretches}
        empty = [path for path in self.recordings if path not in visited]
        return f"No visits in {_some(empty)}." if empty else None


@dataclass(frozen=True, slots=True)
class Survey:
    settings: SurveySettings
    cache: WorkCache
    workers: Workers
    progress: Progress
    thumbnails: Path | None = None  # the folder for pictures and clips

    def run(self, search: Search, *, merge_gap_s: float, join: bool) -> Report:
        files = self.settings.detector_options.get("model"), self._given.get("calibration")
        basis = digest(self.settings, [stamp(Path(file)) for file in files if file])
        examined = self._examine(search.found, basis)
        recordings = [recording for recording in examined if recording.first]
        faults = {path: [fault] for path, fault in search.faults.items()}
        faults |= {r.found.path: list(r.faults) for r in examined if r.first or r.found.expected}
        if not recordings:
            causes = (texts[0] for texts in faults.values() if texts)
            cause = next(causes, "Name recordings, or folders that hold some.")
            raise InputError(f"There is no recording to survey. {cause}")
        is_fps_unused = "fps" in self._given and not any("fps" in r.options for r in recordings)
        if is_fps_unused and not self.settings.corrects_fps:  # so it is meant for a stated rate
            correcting = replace(self, settings=replace(self.settings, corrects_fps=True))
            return correcting.run(search, merge_gap_s=merge_gap_s, join=join)
        notes = self._notes_on_options(recordings)
        others = [r.found.path for r in examined if not (r.first or r.found.expected)]
        if left_out := sorted(search.left_out + others):
            notes.append(f"Not recordings, and left out: {_some(left_out)}.")

        rows = [Sitting(pieces, basis, self.cache) for pieces in sittings(recordings, join=join)]
        with self.progress("Surveying", lambda: sum(len(row.pieces) for row in rows)) as advance:
            for _ in work_through(rows, self.settings, self.workers):
                advance()
        self.cache.drop_unwanted()
        for row in rows:
            for path, texts in row.faults.items():
                faults[path] += texts
        visits = [visit for row in rows for visit in merged(row.tracks, merge_gap_s)]
        by_path = {recording.found.path: recording for recording in recordings}
        if self.thumbnails:
            self._film(visits, by_path, self.thumbnails)
            for path in {visit.best.file for visit in visits if not visit.film}:
                faults[path].append(NOT_FILMED)
        if saturated := [number for number, visit in enumerate(visits, 1) if visit.saturated]:
            notes.append(f"Saturated visits, which may be hotter: {_some(saturated)}.")
        told = {
            path: " ".join([*dict.fromkeys(t)][:MOST_FAULTS]) for path, t in faults.items() if t
        }
        return Report(visits, by_path, told, notes)

    def _film(self, visits: list[Visit], recordings: dict[Path, Recording], folder: Path) -> None:
        def is_made(name: str) -> bool:
            return all((folder / f"{name}.{kind}").exists() for kind in ("jpg", "mp4"))

        def jobs() -> Iterator[tuple[object, ...]]:
            for recording, batch in batches:
                takes = {}
                for visit in batch:
                    take = filming.plan(visit, recording, self.cache)
                    visit.film = filming.name(take, recording, self.settings)
                    if not is_made(visit.film):
                        takes[visit.film] = take
                if takes:
                    yield None, filming.film, recording, self.settings, takes
                advance()

        folder.mkdir(exist_ok=True)
        batches = list(filming.batches(visits, recordings))
        with self.progress("Making clips", batches.__len__) as advance:
            for _, files in self.workers.each(jobs()):
                for name, content in (files or {}).items():
                    with replacing(folder / name) as draft:
                        draft.write_bytes(content)
        for visit in visits:
            if visit.film and not is_made(visit.film):
                visit.film = None

    @property
    def _given(self) -> dict[str, str]:
        return self.settings.source_options

    def _examine(self, found: list[Found], basis: str) -> list[Recording]:
        by_key = {digest(basis, one): one for one in found}
        known = {key: kept for key in by_key if (kept := self.cache.get(key, Recording))}
        jobs = [(key, examine, by_key[key], self.settings) for key in by_key if key not in known]
        with self.progress("Opening", jobs.__len__) as advance:
            for key, recording in self.workers.each(jobs):
                known[key] = recording or Recording(by_key[key], faults=[CRASHED])
                self.cache.put(key, known[key], retry=bool(known[key].faults))
                advance()
        return [known[key] for key in by_key]

    def _notes_on_options(self, recordings: list[Recording]) -> list[str]:
        notes = [note for recording in recordings for note in recording.notes]
        if notes[MOST_NOTES:]:
            notes[MOST_NOTES:] = [f"So are {len(notes) - MOST_NOTES} more files."]
        others = [r for r in recordings if not r.notes]
        for name in self._given:
            option = "--" + name.replace("_", "-")
            unsuited = [r.found.path for r in others if name not in r.options]
            if len(unsuited) == len(recordings):
                raise InputError(
                    f"{option} applies to none of these recordings: they state their own, or "
                    "their pixels cannot take it. Leave it out."
                )
            if unsuited:
                notes.append(f"{option} does not apply to {_some(unsuited)}.")
        if untimed := [r.found.path for r in recordings if r.fps_is_assumed]:
            notes.append(
                f"The frame rate of {_some(untimed)} is assumed. Give the true one as --fps."
            )
        return notes


def _some(items: Sequence[object], most: int = 5) -> str:
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest
