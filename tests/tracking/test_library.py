"""The engine as a program of one's own meets it."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import heattrail
from heattrail import Box, Detections, Engine, Frame, InputError, LinearCalibration, UnitCalibration
from heattrail.shutter import Shutter
from heattrail_drivers import open_source
from support.discs import disc_box, disc_celsius, disc_frame
from support.identities import scene
from support.needs import data

PIXELS = np.zeros((120, 160), np.uint8)
GATE = {"name": "gate", "kind": "line", "points": [[80, 120], [80, 0]]}


def boxes(index):
    return np.array([[130, 10, 140, 30], [10 + 2 * index, 50, 30 + 2 * index, 100]])


@pytest.mark.parametrize("wrap", [np.asarray, Frame])
def test_arrays_in_and_arrays_out(wrap):
    engine, events = Engine(fps=10, rules=[GATE]), []
    assert (engine.report().xyxy.shape, engine.report().ids.shape) == ((0, 4), (0,))
    for index in range(50):
        found = Detections.from_xyxy(boxes(index), [0.02, 0.9], np.array([2.0, 0.0]))
        step = engine.step(wrap(PIXELS), found)
        events += step.events
    (track,) = step.tracks
    assert (step.moment.index, step.moment.time_s, step.ids.tolist()) == (49, 4.9, [1])
    assert step.xyxy == pytest.approx(boxes(49)[1:], abs=1)
    assert (track.detection, track.detection_index, track.label) == (found[1], 1, "0")
    assert track.velocity_px_s[0] == pytest.approx(20, rel=0.1)
    assert [event.type for event in events] == ["track.started", "line.crossed"]


def test_any_callable_is_a_detector_and_may_skip_frames():
    def detect(frame):
        return None if frame.index % 3 else Detections.from_xyxy(boxes(frame.index)[1:])

    engine = Engine(detect, fps=30)
    steps = [engine.step(PIXELS) for _ in range(40)]
    assert {tuple(step.ids) for step in steps[15:]} == {(1,)}
    assert [step.detections is None for step in steps[:3]] == [False, True, True]


def test_tracks_coast_and_end_once_no_detector_looks():
    engine = Engine(fps=10)
    for index in range(20):
        engine.step(PIXELS, Detections.from_xyxy(boxes(index)[1:]))
    steps = [engine.step(PIXELS, None) for _ in range(120)]
    states = [track.state for step in steps for track in step.tracks]
    assert ("coasting" in states, states.count("tracking") <= 5) == (True, True)
    assert [event.type for step in steps for event in step.events] == ["track.lost", "track.ended"]


def test_a_detector_by_name_takes_its_options():
    def found(**options):
        engine = Engine("warm", **options)
        frames = (disc_frame([(2 * i, 100, 34)] * (i > 10), i) for i in range(60))
        return [engine.step(frame) for frame in frames][-1].ids.tolist()

    assert (found(), found(min_size_px=100)) == ([1], [])


def test_a_seed_on_an_array_that_is_filled_again_and_again():
    engine, pixels = Engine(fps=30), disc_frame([(100, 100, 34)]).pixels.copy()
    engine.seed(pixels, disc_box(100, 100))
    for index in range(1, 20):
        pixels[:] = disc_frame([(100 + 2 * index, 100, 34)], index).pixels
        (track,) = engine.step(pixels).tracks
    assert (track.frame, track.box.iou(disc_box(138, 100)) > 0.7) == (19, True)


def untimed():
    engine = Engine()
    for _ in range(2):
        engine.step(Frame(PIXELS))


@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [
        (untimed, r"Engine\(fps=30\)"),
        (lambda: Engine().step(PIXELS), r"Engine\(fps=30\)"),
        (lambda: Engine(fps=0), "fps=30"),
        (lambda: Engine(fps=9).step("walk.seq"), "open_source"),
        (lambda: Engine(fps=9).step(PIXELS.astype(float)), "float32"),
        (lambda: Engine(fps=9).step(PIXELS, [[1, 2, 30, 40]]), "from_xyxy"),
        (lambda: Engine(fps=9).step(PIXELS, boxes(0)), "from_xyxy"),
        (lambda: Engine(lambda frame: boxes(0), fps=9).step(PIXELS), "from_xyxy"),
        (lambda: Engine("yolo"), "Choose from"),
        (lambda: Engine(3), "function"),
        (lambda: Engine(min_size_px=3), 'detector="warm"'),
        (lambda: Engine(rules=["gate"]), r"Line\("),
        (lambda: Engine(rules=[{**GATE, "points": [1, 2, 3, 4]}]), r"\[\[x, y\]"),
        (lambda: Engine(fps=9).seed(PIXELS, (1, 2, 30, 40)), r"Box\(x, y, w, h\)"),
        (lambda: heattrail.start_tracker("fused", PIXELS, Box(1, 2, 9, 9)), r"Frame\(pixels"),
        (lambda: Engine().step(Frame(PIXELS, time_s=np.nan)), "in seconds"),
        (lambda: Engine().step(Frame(PIXELS, time_s=None)), "in seconds"),
        (lambda: Detections.from_xyxy([1, 2, 30, 40]), "one row for each"),
        (lambda: Detections.from_xyxy([[50, 50, 10, 20]]), "not a width"),
        (lambda: Detections.from_xyxy([[0.1, 0.1, 0.2, 0.5]]), "in pixels"),
        (lambda: Detections.from_xyxy([[1, 2, np.nan, 40]]), "NaN"),
        (lambda: Detections.from_xyxy(boxes(0), [0.9]), "2 boxes and 1 scores"),
        (lambda: Detections.from_xyxy(boxes(0), [90, 80]), "0 to 1"),
    ],
)
def test_a_wrong_argument_gets_a_message_that_shows_the_right_one(mistake, remedy):
    with pytest.raises(InputError, match=remedy):
        mistake()


@pytest.mark.parametrize("stuck_c", [382, 45, -270])
@pytest.mark.parametrize("at", [(100, 100), (100, 108)])
def test_a_stuck_pixel_is_no_part_of_a_body(stuck_c, at):
    celsius = disc_celsius([(100, 100, 34), (96, 97, 36, 3)])
    celsius[at] = stuck_c
    track = Engine().seed(
        Frame(celsius, calibration=UnitCalibration("celsius")), disc_box(100, 100)
    )
    assert (track.temp_max_c, track.temp_mean_c) == pytest.approx((36, 34.2), abs=0.4)
    assert celsius[track.hot_px[::-1]] == track.temp_max_c


@pytest.mark.parametrize("stuck_c", [382, -270])
@pytest.mark.parametrize("missing_share", [0.01, 0.1, 0.3])
def test_a_stuck_pixel_is_left_out_among_pixels_without_a_reading(stuck_c, missing_share):
    for seed in range(20):
        celsius = disc_celsius([(100, 100, 34)])
        celsius[np.random.default_rng(seed).random(celsius.shape) < missing_share] = np.nan
        celsius[100, 100] = stuck_c
        frame = Frame(celsius, calibration=UnitCalibration("celsius"))
        track = Engine().seed(frame, disc_box(100, 100))
        assert (track.temp_max_c, track.temp_mean_c) == pytest.approx((34, 34), abs=0.4)


def seeded_on_counts(celsius, box):
    counts = ((celsius + 273.15) * 100).round().clip(0, 65535).astype(np.uint16)
    return Engine().seed(Frame(counts, calibration=LinearCalibration(0.01)), box)


@pytest.mark.parametrize(
    "bad", [np.s_[100, 100:102], np.s_[[99, 100], [99, 100]], np.s_[99:101, 107:109], np.s_[:, 98]]
)
def test_nor_is_a_cluster_or_column_that_is_stuck_at_the_limit(bad):
    celsius = disc_celsius([(100, 100, 34)])
    celsius[bad] = 400
    track = seeded_on_counts(celsius, disc_box(100, 100))
    assert (track.temp_max_c, track.temp_mean_c) == pytest.approx((34, 34), abs=0.4)
    assert not track.saturated


def test_a_glowing_wire_is_kept_even_behind_the_sharpest_lens():
    celsius = np.full((60, 60), 10, np.float32)
    celsius[20:40, 30] = 1200
    assert seeded_on_counts(cv2.GaussianBlur(celsius, (0, 0), 0.4), Box(27, 18, 7, 24)).saturated


@pytest.mark.parametrize("blur_px", [0.65, 0.8, 1.2])
@pytest.mark.parametrize("hot_c", [35, 900])
@pytest.mark.parametrize(("width", "height"), [(1, 1), (2, 2), (3, 3), (1, 7)])
def test_a_small_thing_that_the_lens_has_blurred_keeps_its_peak(width, height, hot_c, blur_px):
    celsius = np.full((60, 60), 10, np.float32)
    celsius[30 : 30 + height, 30 : 30 + width] = hot_c
    celsius = cv2.GaussianBlur(celsius, (0, 0), blur_px)
    track = seeded_on_counts(celsius, Box(28, 28, width + 4, height + 4))
    assert track.temp_max_c == pytest.approx(min(celsius.max(), 382.2), abs=0.01)
    assert track.saturated == (celsius.max() > 382.2)


@pytest.fixture(scope="module")
def walk():
    source = scene("walkers?seed=1")
    return [source.frame(index) for index in range(60)], source.truth(10)[0].box


@pytest.mark.parametrize("late_s", [0, 0.1, 7.3, 86_400.7])
def test_nothing_before_its_seed_changes_a_seeded_track(walk, late_s):
    def tracks(lead, late_s):
        frames = [replace(frame, time_s=frame.time_s + late_s) for frame in walk[0]]
        engine = Engine()
        for frame in frames[10 - lead : 11]:
            engine.step(frame)
        return [engine.seed(frames[10], walk[1]), *(engine.step(f).tracks for f in frames[11:])]

    assert tracks(lead=10, late_s=late_s) == tracks(lead=0, late_s=0)


def test_a_lamp_that_a_box_passes_over_is_no_part_of_its_body():
    engine, peaks_c = Engine(), []
    for index in range(90):
        x, step_k = 40 + 2 * index, 1.5 * (index > 40)
        discs = [(x, 100, 33 + step_k), (140, 122, 60 + step_k, 4)]
        frame = disc_frame(discs, index, ground_c=10 + step_k)
        step = engine.step(frame, Detections.from_xyxy([[x - 20, 80, x + 20, 130]]))
        peaks_c += [track.temp_max_c - step_k for track in step.tracks]
    assert len(peaks_c) > 80
    assert peaks_c == pytest.approx([33] * len(peaks_c), abs=0.4)


def test_a_real_person_never_gets_the_peak_of_the_hot_disc_behind_them():
    engine = Engine("warm")
    with open_source(data("unlabelled/lepton_room_centikelvin.tiff"), scale=0.01, fps=9) as clip:
        peaks_c = [t.temp_max_c for frame in clip for t in engine.step(frame).tracks if t.hot_px]
    assert len(peaks_c) > 50
    assert 33 < max(peaks_c) < 34.5  # the disc has 35.1


def test_a_seeded_machine_keeps_its_peak_while_another_part_of_it_warms():
    def frame(index):
        return disc_frame([(100, 100, 30), (95, 100, 70, 3), (105, 100, 30 + index / 3, 4)], index)

    engine = Engine()
    engine.step(frame(0))
    engine.seed(frame(0), disc_box(100, 100), "meanshift")
    peaks_c = [engine.step(frame(index)).tracks[0].temp_max_c for index in range(1, 60)]
    assert peaks_c == pytest.approx([70] * 59, abs=0.5)


def correcting(pictures, fps=30):
    shutter, flagged = Shutter(), []
    for index, pixels in enumerate(pictures):
        if pixels is not None:
            shutter.step(Frame(pixels, index, index / fps))
            flagged += [index] * shutter.is_correcting
    return flagged


def test_a_shutter_shows_as_a_freeze_a_pause_or_a_step_and_a_slow_sensor_does_not():
    noise = list(np.random.default_rng(0).normal(8000, 3, (60, 24, 32)).astype(np.uint16))
    assert correcting(noise) == correcting(np.repeat(noise, 4, axis=0)) == []
    assert correcting([noise[0]] * 60) == []
    assert correcting(noise[:30] + [noise[29]] * 30 + noise[30:]) == list(range(35, 68))
    assert correcting(noise[:30] + [None] * 30 + noise[30:]) == list(range(60, 68))
    assert correcting(noise[:30] + [pixels + 100 for pixels in noise[30:]]) == list(range(30, 38))
