from collections import deque
from functools import cache

import pytest

from heattrail import Engine, State
from support.identities import ids_by_person, scene, started, true_detections


@cache
def with_warm(address, every):
    source, engine = scene(address), Engine("warm")
    return [engine.step(source.frame(n)) for n in range(0, source.count_frames(), every)]


def assert_one_id_each(address, steps, people):
    seen = {
        step.moment.index: {t.id: t.box for t in step.tracks if t.state is State.TRACKING}
        for step in steps
    }
    ids = ids_by_person(scene(address), seen)
    assert sorted(map(sorted, ids.values())) == [[n + 1] for n in range(people)]
    assert len(started(steps)) == people


@pytest.mark.parametrize(("seed", "every"), [(0, 2), (1, 3), (2, 4)])
def test_four_walkers_who_cross_get_exactly_four_ids(seed, every):
    address = f"crossing?seed={seed}"
    assert_one_id_each(address, with_warm(address, every), 4)


@pytest.mark.parametrize("through", [0, 1])
@pytest.mark.parametrize("seed", [0, 1])
def test_ids_follow_two_people_who_merge_and_part(seed, through):
    address = f"meeting?seed={seed}&through={through}"
    assert_one_id_each(address, with_warm(address, 2), 2)


def test_the_score_drops_when_two_who_part_look_alike():
    def scores_after_parting(address):
        steps = with_warm(address, 2)
        merged = [n for n, s in enumerate(steps) if State.COASTING in {t.state for t in s.tracks}]
        return [track.score / track.detection.score for track in steps[merged[-1] + 8].tracks]

    assert max(scores_after_parting("meeting?alike=1")) < 0.7
    assert min(scores_after_parting("meeting?seed=0&through=0")) > 0.9


def with_lag(source, frames, lag):
    """The detector looks at one frame in `lag`, and answers when the next is due."""
    engine, held, steps = Engine(), deque(maxlen=lag), []
    for frame in map(source.frame, range(frames)):
        if frame.index and frame.index % lag == 0:
            engine.apply_late(list(held), true_detections(source, held[0].index))
        held.append(frame)
        steps.append(engine.step(frame))
    return steps


@pytest.mark.parametrize("seed", [0, 1])
def test_detections_half_a_second_late_keep_ids_and_move_tracks_on_every_frame(seed):
    address = f"walkers?seed={seed}"
    source = scene(address)
    steps = with_lag(source, 450, lag=15)
    assert_one_id_each(address, steps, 4)
    overlaps = [
        max((track.box.iou(person.box) for track in step.tracks), default=0)
        for step in steps[90:]
        for person in source.truth(step.moment.index)
    ]
    assert sum(overlaps) / len(overlaps) > 0.6


def test_a_slow_networks_first_sure_result_starts_a_track():
    source = scene("walkers?seed=0")
    steps = with_lag(source, 16, lag=15)
    assert len(steps[-1].tracks) == len(true_detections(source, 0)) > 0
