import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heattrail import Box, Engine, Frame, LinearCalibration, State
from heattrail.association import MAX_DETECTIONS, Associator, Histograms, with_hindsight
from heattrail.detection import Detection
from support.identities import started


def walker(time_s, x=50.0, speed=60.0, score=0.95, label=None):
    return Detection(Box(x + speed * time_s, 100, 30, 80), score, label)


WALL = Detection(Box(1800, 900, 60, 160), 0.1)  # shows how large the picture is


def run(detections_at, times_s, **options):
    engine = Engine(association=Associator(**options))
    return [engine.step_unseen(n, t, [WALL, *detections_at(t)]) for n, t in enumerate(times_s)]


def at_30_fps(seconds):
    return [n / 30 for n in range(round(seconds * 30))]


def kinds(steps):
    return [event.type for step in steps for event in step.events]


def test_a_flicker_and_weak_detections_start_no_track():
    steps = run(lambda t: [walker(t, score=0.3), *[walker(t, x=400)] * (t == 1)], at_30_fps(2))
    assert not any(step.tracks for step in steps)


def test_weak_detections_keep_a_track_going():
    steps = run(lambda t: [walker(t, score=0.95 if t < 1 else 0.2)], at_30_fps(3))
    assert {(t.id, t.state) for step in steps[1:] for t in step.tracks} == {(1, State.TRACKING)}
    assert steps[-1].tracks[0].box.iou(walker(3).box) > 0.8


def test_a_hidden_walker_coasts_is_unlisted_and_returns_under_the_old_id():
    steps = run(lambda t: [] if 2 < t < 4 else [walker(t)], at_30_fps(5))
    assert kinds(steps) == ["track.started", "track.lost", "track.found"]
    assert [t.state for t in steps[63].tracks] == [State.COASTING]
    assert steps[100].tracks == ()
    assert [t.id for t in steps[-1].tracks] == [1]


def test_after_a_minute_without_detections_a_newcomer_gets_a_new_id():
    steps = run(lambda t: [] if 2 < t < 62 else [walker(0)], at_30_fps(63))
    ended = [s.moment.time_s for s in steps for e in s.events if e.type == "track.ended"]
    assert ended == [pytest.approx(7, abs=0.1)]
    assert started(steps) == [1, 2]


def test_a_minute_without_frames_ends_a_track_too():
    steps = run(lambda _: [walker(0)], [*at_30_fps(1), 61, 61.1, 61.2])
    assert started(steps) == [1, 2]


def test_a_falling_rate_dropped_frames_and_a_gap_change_neither_id_nor_speed():
    rng = np.random.default_rng(0)
    times_s = at_30_fps(2) + [2 + n / 9 for n in range(54) if rng.random() > 0.3]
    times_s = [t + rng.uniform(0, 0.001) for t in times_s if not 4 < t < 5]
    steps = run(lambda t: [walker(t)], times_s)
    assert started(steps) == [1]
    assert steps[-1].tracks[0].velocity_px_s[0] == pytest.approx(60, rel=0.1)


def test_ids_hold_when_the_camera_swings_and_there_are_no_pictures():
    def crowd(t):
        pan = 300 + min(t, 2) * 60 * math.sin(5 * t)
        return [walker(t, x=pan + 70 * n, speed=0) for n in range(5)]

    steps = run(crowd, at_30_fps(6))
    for step in steps[1:]:
        assert [t.id for t in sorted(step.tracks, key=lambda t: t.box.x)] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("step_px", [9, 15])
def test_a_small_animal_that_outruns_its_own_length_is_one_track(step_px):
    engine = Engine(association=Associator(blobs=True))
    boxes = [Box(step_px * n, 50, 10, 8) for n in range(11)]
    steps = [engine.step_unseen(n, n / 9, [Detection(box, 0.9)]) for n, box in enumerate(boxes)]
    assert started(steps) == [1]
    assert steps[-1].tracks[0].box.iou(boxes[-1]) > 0.7


@pytest.mark.parametrize("fps", [1, 9, 60])
@pytest.mark.parametrize(
    ("score", "min_score", "ids"),
    [(0.69, None, [1]), (0.5, None, [1]), (0.2, None, []), (0.2, 0.2, [1]), (0.69, 0.7, [])],
)
def test_weak_evidence_adds_up_above_the_floor(fps, score, min_score, ids):
    times_s = [n / fps for n in range(20)]
    steps = run(lambda t: [walker(t, score=score)], times_s, min_score=min_score)
    assert started(steps) == ids


def test_detections_that_are_too_weak_or_too_many_are_counted():
    grid = [Box(20 * (n % 40), 20 * (n // 40), 8, 8) for n in range(MAX_DETECTIONS + 30)]
    found = [Detection(box, 0.25 if n < 50 else 0.9) for n, box in enumerate(grid)]
    engine = Engine()
    steps = [engine.step_unseen(n, n / 30, found) for n in range(2)]
    counts = engine.associator.counts
    assert (counts.total, counts.over_limit, counts.too_weak) == (2 * len(grid), 60, 40)
    assert counts.best_too_weak == 0.25
    assert len(steps[-1].tracks) == len(grid) - 50
    assert all(found[t.detection_index].box.iou(t.box) > 0.9 for t in steps[-1].tracks)


@pytest.mark.parametrize(
    ("votes", "label"),
    [
        ([("truck", 0.9), ("car", 0.9), ("car", 0.9)], "car"),
        ([("car", 0.4), ("truck", 0.95), ("car", 0.4)], "truck"),
        ([("person", 0.9), (None, 0.6), (None, 0.6)], None),
        ([(None, 0.7), ("person", 0.6), ("animal", 0.5)], "person"),
    ],
)
def test_a_label_is_voted_by_score_and_never_splits_a_track(votes, label):
    def flickering(t):
        name, score = votes[round(30 * t) % 3]
        return [walker(t, score=score, label=name)]

    steps = run(flickering, at_30_fps(2))
    assert started(steps) == [1]
    assert {track.label for step in with_hindsight(steps) for track in step.tracks} == {label}


def test_two_boxes_of_different_classes_on_one_body_are_one_track():
    steps = run(lambda t: [walker(t, label="car"), walker(t, x=51, label="truck")], at_30_fps(1))
    assert started(steps) == [1]


def test_a_box_that_is_cut_to_a_third_keeps_its_id():
    def behind_a_car(t):
        box = walker(t).box
        return [Detection(Box(box.x, box.y, box.w, 26 if 1 < t < 3 else box.h), 0.9)]

    assert started(run(behind_a_car, at_30_fps(4))) == [1]


def test_hindsight_gives_a_row_from_the_first_sighting_to_the_last():
    def seen(t):
        return [walker(t, score=0.5)] if 1 <= t < 2 or 3 <= t < 4 else []

    live = run(seen, at_30_fps(10))
    steps = list(with_hindsight(live))
    assert [step.events for step in steps] == [step.events for step in live]
    assert (live[31].tracks, len(live[121].tracks)) == ((), 1)
    assert [step.moment.index for step in steps if step.tracks] == list(range(30, 120))
    for step in steps[30:120]:
        (track,) = step.tracks
        assert track.state is (State.TRACKING if seen(step.moment.time_s) else State.COASTING)
        assert track.box.iou(walker(step.moment.time_s).box) > 0.8


def test_filling_gaps_puts_a_track_where_it_was_and_marks_it():
    steps = run(lambda t: [] if 2 < t < 4.1 else [walker(t)], at_30_fps(12))
    assert list(with_hindsight(steps))[100].tracks == ()
    steps = list(with_hindsight(steps, fill_gaps=True))
    assert [step.moment.index for step in steps] == list(range(360))
    for step in steps[61:123]:
        (track,) = step.tracks
        assert (track.state, track.frame) == (State.COASTING, step.moment.index)
        assert track.box.iou(walker(step.moment.time_s).box) > 0.9


def test_hellinger_distance_by_hand():
    # ρ = √(0.5·0.5) = 0.5 between the first and the second.
    rows = np.array([[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]])
    assert Histograms().distances(rows[:1], rows)[0] == pytest.approx(
        [0, math.sqrt(0.5), 1], abs=1e-7
    )


def warm_bodies(index, bodies):
    counts = np.full((240, 640), 28000, np.uint16)
    for box, kelvin in bodies:
        counts[box.region(640, 240)] = kelvin * 100
    return Frame(counts, index, index / 30, LinearCalibration(0.01))


def test_the_published_rule_settles_a_double_overlap_by_histogram():
    left, right = Box(100, 100, 30, 80), Box(132, 100, 30, 80)
    engine = Engine(association=Associator("published"))
    for index, (warm, cool) in enumerate([(left, right)] * 3 + [(right, left)]):
        found = [Detection(box.grown(2, 0), 0.9) for box in (warm, cool)]
        step = engine.step(warm_bodies(index, [(warm, 305), (cool, 299)]), found)
    assert [t.box for t in step.tracks] == [d.box for d in found]


@pytest.mark.parametrize(("kelvin", "ids"), [(305, [1]), (297, [1, 2])])
def test_only_someone_of_the_same_temperature_inherits_an_id(kelvin, ids):
    engine, steps = Engine(), []
    for index in range(120):
        box = walker(index / 30).box
        bodies = [] if 45 < index < 90 else [(box, 305 if index < 90 else kelvin)]
        steps.append(engine.step(warm_bodies(index, bodies), [Detection(b, 1) for b, _ in bodies]))
    assert started(steps) == ids
    assert steps[-1].tracks[0].temp_mean_c == pytest.approx(kelvin - 273.15, abs=0.01)


def test_an_appearance_measure_can_be_given():
    class Width:
        def describe(self, frame, boxes):
            return boxes[:, 2:3]

        def distances(self, first, second):
            return (abs(first - second.T) > 1).astype(float)

    def ids(appearance):
        engine, steps = Engine(association=Associator(appearance=appearance)), []
        for index in range(90):
            box = walker(index / 30).box.grown(index >= 70, 0)
            found = [] if 45 < index < 70 else [Detection(box, 0.9)]
            steps.append(engine.step(warm_bodies(index, [(box, 305)]), found))
        return started(steps)

    assert (ids(None), ids(Width())) == ([1], [1, 2])


@pytest.mark.parametrize("every", [1, 3, 15])
def test_a_track_is_tracking_between_looks_and_coasts_and_ends_when_they_stop(every):
    engine, steps = Engine(), []
    for index in range(260):
        box = walker(index / 30).box
        found = [Detection(box, 0.9)] if index % every == 0 and index <= 90 else None
        steps.append(engine.step(warm_bodies(index, [(box, 305)]), found))
    for step in steps[20:95]:
        (track,) = step.tracks
        assert track.state is State.TRACKING
        assert track.box.iou(walker(step.moment.time_s).box) > 0.7
    assert State.COASTING in {track.state for step in steps[91:] for track in step.tracks}
    assert not any(step.tracks for step in steps[190:])
    assert kinds(steps) == ["track.started", "track.lost", "track.ended"]


def test_a_still_body_keeps_its_id_through_a_closed_shutter_and_a_jump_in_level():
    engine, steps, rng = Engine(association=Associator(blobs=True)), [], np.random.default_rng(0)
    box = Box(100, 100, 30, 20)
    scene = warm_bodies(0, [(box, 290)]).pixels + np.arange(640, dtype=np.uint16)
    for index in range(150):
        is_closed = 30 <= index < 120
        counts = np.full_like(scene, 29000) if is_closed else scene + 200 * (index >= 120)
        counts += rng.integers(0, 8, counts.shape, np.uint16)
        frame = Frame(counts, index, index / 30, LinearCalibration(0.01))
        steps.append(engine.step(frame, [] if is_closed else [Detection(box, 0.9)]))
    assert started(steps) == [1]


@pytest.mark.parametrize("seed_frame", [0, 20])
def test_a_seeded_target_is_not_listed_twice(seed_frame):
    engine = Engine()
    for index in range(70):
        boxes = [walker(index / 30).box, walker(index / 30, x=400).box]
        frame = warm_bodies(index, [(box, 305) for box in boxes])
        engine.step(frame, [Detection(box, 0.9) for box in boxes])
        if index == seed_frame:
            seeded = engine.seed([frame], boxes[0])
        if index > seed_frame:
            assert [t.id for t in engine.tracks if t.box.iou(boxes[0]) > 0] == [seeded.id]
            assert len(engine.tracks) == 2


def test_a_deleted_detected_track_stays_away():
    engine = Engine()
    for index in range(60):
        engine.step_unseen(index, index / 30, [walker(index / 30)])
        if index == 10:
            assert engine.end(1, "deleted")
    assert engine.tracks == ()


sides = st.floats(0, 300) | st.just(1e-3)
detection = st.builds(
    Detection, st.builds(Box, st.floats(-50, 90), st.floats(-50, 90), sides, sides), st.floats(0, 1)
)


@given(
    st.lists(st.tuples(st.floats(0, 8), st.lists(detection, max_size=4), st.integers(1, 4))),
    st.sampled_from(["default", "published"]),
    st.booleans(),
    st.booleans(),
)
def test_any_detections_give_finite_tracks_whose_events_are_in_order(scenes, rule, blobs, seen):
    engine, time_s, index, alive = Engine(association=Associator(rule, blobs=blobs)), 0.0, 0, set()
    pixels, steps = np.arange(64 * 64, dtype=np.uint16).reshape(64, 64), []
    for gap_s, detections, repeats in scenes:
        time_s += gap_s
        for _ in range(repeats):
            index, time_s = index + 1, time_s + 0.04
            if seen:
                steps.append(engine.step(Frame(pixels, index, time_s), detections))
            else:
                steps.append(engine.step_unseen(index, time_s, detections))
    for step in steps:
        for event in step.events:
            assert (event.track.id in alive) != (event.type == "track.started")
            alive = alive - {event.track.id} if "ended" in event.type else alive | {event.track.id}
        for track in step.tracks:
            assert track.id in alive
            assert 0 <= track.score <= 1
            assert all(map(math.isfinite, (*track.box, *track.velocity_px_s)))
    assert started(steps) == list(range(1, len(started(steps)) + 1))


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (700, 3, 3), (1, 400_000)])
def test_a_picture_of_any_shape_can_carry_tracks(shape):
    engine, rng = Engine(fps=30), np.random.default_rng(0)
    for index in range(6):
        found = None if index % 2 else [Detection(Box(0, 0, 2, 2), 0.9)]
        step = engine.step(rng.integers(0, 255, shape, np.uint8), found)
    assert [track.id for track in step.tracks] == [1]


@pytest.mark.parametrize("every", [1, 3])
def test_small_targets_keep_their_ids_when_the_camera_shakes(every):
    rng = np.random.default_rng(0)
    world = cv2.GaussianBlur(rng.normal(0, 500, (320, 400)), (0, 0), 3) + 8000
    bodies = [Box(120 + 14 * n, 150, 6, 14) for n in range(3)]
    for box in bodies:
        world[box.region(400, 320)] += 400
    engine = Engine(fps=30)
    for index, (x, y) in enumerate(rng.integers(30, 45, (45, 2)).tolist()):
        boxes = [box.moved(-x, -y) for box in bodies]
        found = None if index % every else [Detection(box, 0.9) for box in boxes]
        step = engine.step(world[y : y + 240, x : x + 320].astype(np.uint16), found)
        if index > 3:
            assert [track.id for track in step.tracks] == [1, 2, 3]
            assert all(t.box.iou(box) > 0.6 for t, box in zip(step.tracks, boxes, strict=True))
