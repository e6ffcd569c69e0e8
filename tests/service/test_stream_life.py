"""The state machine of a stream's life, and the measure of its pace."""

import random

import pytest

from heattrail_service.protocol import Status
from heattrail_service.streams.lifecycle import Action, Lifecycle
from heattrail_service.streams.pace import Pace

TICK_S = 0.05


def running(*, is_live=False, is_pipe=False):
    life = Lifecycle(is_live=is_live, is_pipe=is_pipe)
    assert life.tick(0) is Action.START_WORKER
    life.heard(Status("running"))
    return life


def next_action(life, **options):
    """With the seconds until it comes, or None if none does."""
    for count in range(1, 2000):
        if action := life.tick(TICK_S, **options):
            return action, pytest.approx(count * TICK_S, abs=1.1 * TICK_S)
    return None


def test_a_silent_worker_is_killed_and_replaced():
    life = running()
    assert next_action(life) == (Action.KILL_WORKER, 6)
    life.worker_gone("signal 9")
    assert life.status == Status("starting", "The worker stopped answering.")
    assert (next_action(life), life.restarts) == ((Action.START_WORKER, 0.1), 1)


def test_a_worker_that_loads_a_detector_gets_time_and_is_not_called_running():
    life = running()
    assert [life.tick(0.5, is_loading=True) for _ in range(40)] == [None] * 40
    assert life.status.state == "stalled"
    life.heard()
    assert life.status.state == "running"
    assert next_action(life, is_loading=True) == (Action.KILL_WORKER, 60)


def test_a_front_that_was_held_up_blames_no_worker():
    assert running().tick(30) is None


def test_restarts_slow_down_until_a_worker_lasts():
    life, delays = running(is_live=True), []
    for lasts_s in (0, 0, 0, 0, 0, 0, 0, 0, 11):
        life.heard(Status("running"))
        life.tick(lasts_s)
        life.worker_gone("status 1")
        assert life.status.state == "reconnecting"
        delays.append(next_action(life)[1])
    assert delays == [0.1, 0.5, 1, 2, 3, 5, 10, 10, 0.1]


def test_an_ended_recording_stays_ended_and_a_pipe_is_not_read_again():
    recording, pipe = running(), running(is_live=True, is_pipe=True)
    recording.heard(Status("ended"))
    for life in (recording, pipe):
        life.worker_gone("signal 9")
    assert (recording.status.state, next_action(recording)[0]) == ("ended", Action.START_WORKER)
    assert (pipe.status, pipe.is_over, next_action(pipe)) == (
        Status("failed", "signal 9"),
        True,
        None,
    )


def test_a_stream_that_cannot_begin_keeps_its_cause_and_is_tried_again():
    life = Lifecycle(is_live=False, is_pipe=False)
    life.tick(0)
    assert not life.is_settled
    life.heard(Status("failed", "No such model."))
    life.worker_gone("status 0")
    assert (life.is_settled, life.is_refused, life.status.error) == (True, True, "No such model.")
    assert next_action(life) == (Action.START_WORKER, 10)


@pytest.mark.parametrize("seed", range(20))
def test_there_is_one_worker_at_most_and_a_stream_without_one_is_never_running(seed):
    rng, has_worker = random.Random(seed), False
    life = Lifecycle(is_live=seed % 2 == 0, is_pipe=seed % 4 == 0)
    states = [
        Status("running"),
        Status("ended"),
        Status("reconnecting", "x"),
        Status("failed", "y"),
    ]
    for step in range(500):
        if step == 400:
            life.stop()
        action = life.tick(rng.choice([0.05, 0.5, 20]))
        assert action is None or (step < 400 and has_worker == (action is Action.KILL_WORKER))
        has_worker |= action is Action.START_WORKER
        if has_worker and (action is Action.KILL_WORKER or rng.random() < 0.05):
            has_worker = False
            life.worker_gone("z")
        elif has_worker and rng.random() < 0.1:
            life.heard(rng.choice(states))
        assert has_worker or life.status.state != "running"


def test_health_says_that_a_detector_is_too_slow_until_it_keeps_up():
    pace = Pace("cam")

    def problems_at(runs, frames=150):
        pace.frames, pace.detector_runs = pace.frames + frames, pace.detector_runs + runs
        pace.tick(5, is_hurried=False, is_detecting=True, camera_fps=None)
        return pace.detector_problem or ""

    assert problems_at(0) == ""  # it may have been switched on a moment ago
    assert "too slow" in problems_at(3)
    assert (problems_at(20), pace.detected_fps, problems_at(2, frames=2)) == ("", 4, "")


def test_frames_that_piled_up_before_the_start_are_no_overload():
    pace, problems = Pace("cam"), []
    for _ in range(2):
        pace.frames, pace.dropped_frames = pace.frames + 20, pace.dropped_frames + 10
        pace.tick(5, is_hurried=False, is_detecting=False, camera_fps=None)
        problems.append(bool(pace.problem))
    assert problems == [False, True]
