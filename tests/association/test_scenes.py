from collections import deque

import pytest

from heattrail import Engine, State
from heattrail.association import Associator
from heattrail.detection.warm import WarmDetector
from support.identities import ids_by_person, scene, started, true_detections


def with_warm(source, every=1):
    engine, detector = Engine(association=Associator(blobs=True)), WarmDetector()
    frames = map(source.frame, range(0, source.count_frames(), every))
    return [engine.step(frame, detector.detect(frame)) for frame in frames]


def assert_one_id_each(source, steps, people):
    ids = ids_by_person(source, steps)
    assert sorted(map(sorted, ids.values())) == [[n + 1] for n in range(people)]
    assert len(started(steps)) == people


@pytest.mark.parametrize(("seed", "every"), [(0, 1), (1, 3), (2, 3)])
def test_four_walkers_who_cross_get_exactly_four_ids(seed, every):
    source = scene(f"crossing?seed={seed}")
    assert_one_id_each(source, with_warm(source, every), 4)


@pytest.mark.parametrize("through", [0, 1])
@pytest.mark.parametrize("seed", [0, 1])
def test_ids_follow_two_people_who_merge_and_part(seed, through):
    source = scene(f"meeting?seed={seed}&through={through}")
    assert_one_id_each(source, with_warm(source, 2), 2)


def test_the_score_drops_when_two_who_part_look_alike():
    def lowest_score_after_parting(address):
        steps = with_warm(scene(address), 2)
        merged = [n for n, s in enumerate(steps) if State.COASTING in {t.state for t in s.tracks}]
        return min(track.score for track in steps[merged[-1] + 8].tracks)

    assert lowest_score_after_parting("meeting?alike=1") < 0.7
    assert lowest_score_after_parting("meeting?alike=0") > 0.8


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
    source = scene(f"walkers?seed={seed}")
    steps = with_lag(source, 450, lag=15)
    assert_one_id_each(source, steps, 4)
    overlaps = [
        max((track.box.iou(person.box) for track in step.tracks), default=0)
        for step in steps[90:]
        for person in source.truth(step.moment.index)
    ]
    assert sum(overlaps) / len(overlaps) > 0.6


@pytest.mark.parametrize("lag", [4, 8, 15])
def test_a_slow_networks_first_sure_result_starts_a_track(lag):
    source = scene("walkers?seed=0")
    steps = with_lag(source, 31, lag)
    assert len(steps[-1].tracks) == len(true_detections(source, 0)) > 0
