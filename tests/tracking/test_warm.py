"""The warm detector, on small scenes of ovals and on the simulator, alone and through an engine."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from heattrail import Box, Engine, Frame, InputError, LinearCalibration, State
from heattrail.detection.warm import WarmDetector
from heattrail_drivers.opening import open_source
from support import needs

SURE = 0.7
CENTIKELVIN = LinearCalibration(0.01)
LAIR = Box(70, 60, 18, 10)


class Field:
    """160×120 of mottled ground at about 10 °C, with a warm rock."""

    def __init__(self, seed=0):
        self.rng = np.random.default_rng(seed)
        self.ground_c = 10 + sum(
            sigma_k * cv2.resize(self.rng.normal(size=(rows, rows)), (160, 120), None, 0, 0, 2)
            for rows, sigma_k in ((6, 1.0), (40, 0.3))
        )
        self.ground_c[15:27, 120:140] = 24

    def celsius(self, *bodies):
        """Each body is an oval: (box, °C)."""
        scene_c, (rows, columns) = self.ground_c.copy(), np.ogrid[0.5:120, 0.5:160]
        for box, body_c in bodies:
            x, y = box.centre
            scene_c[np.hypot((columns - x) / box.w, (rows - y) / box.h) < 0.5] = body_c
        return cv2.GaussianBlur(scene_c, (5, 5), 0.7) + self.rng.normal(0, 0.05, scene_c.shape)


def counts(scene_c, time_s):
    pixels = np.rint((scene_c + 273.15) * 100).astype(np.uint16)
    return Frame(pixels, round(time_s * 30), time_s, CENTIKELVIN)


def stretched(scene_c, low_c=5, high_c=32, gamma=1.0):
    return np.rint(255 * ((scene_c - low_c) / (high_c - low_c)).clip(0, 1) ** gamma).astype("u1")


def times(start_s, end_s, fps=9):
    return np.arange(start_s, end_s, 1 / fps).tolist()


def arriving(time_s):
    """Out of the picture until 1 s, and in its lair from 4 s."""
    return LAIR.moved(-30 * max(4 - time_s, 0), 0)


def sure(detections):
    return [detection.box for detection in detections if detection.score >= SURE]


def last_sure(frames, **options):
    detector = WarmDetector(**options)
    return sure([detector.detect(frame) for frame in frames][-1])


def visit(body_c=25, field=None):
    field = field or Field()
    return [counts(field.celsius((arriving(t), body_c)), t) for t in times(0, 6)]


def follow(frames):
    """The steps, and every track as it started."""
    engine = Engine("warm")
    steps = [engine.step(frame) for frame in frames]
    return steps, [e.track for step in steps for e in step.events if e.type == "track.started"]


def seen(step):
    return [track for track in step.tracks if track.state is State.TRACKING]


def with_holes(scene_c):
    pixels = scene_c.astype(np.float32)
    pixels[:20, :50], pixels[::17, ::13], pixels[100, 100] = np.nan, np.nan, np.inf
    return pixels


FORMS = {
    "counts": lambda c: np.rint(3000 + 30 * c).astype(np.uint16),
    "floats with holes": with_holes,
    "tiny floats": lambda c: (c * 1e-6).astype(np.float32),
    "white hot": stretched,
    "black hot": lambda c: 255 - stretched(c),
    "palette": lambda c: cv2.applyColorMap(stretched(c), cv2.COLORMAP_INFERNO),
    "80×60": lambda c: cv2.resize(stretched(c), (80, 60), interpolation=cv2.INTER_AREA),
    "1281×1023": lambda c: cv2.resize(stretched(c), (1281, 1023)),
}


@pytest.mark.parametrize("fps", [2, 9])
@pytest.mark.parametrize("form", FORMS)
def test_one_tight_box_in_every_form_of_picture(form, fps):
    field = Field()
    frames = [Frame(FORMS[form](field.celsius((arriving(t), 25))), 0, t) for t in times(0, 6, fps)]
    (box,) = last_sure(frames)
    scale = np.tile([160 / frames[0].width, 120 / frames[0].height], 2)
    assert Box(*(list(box) * scale)).iou(LAIR) > 0.7


def test_a_body_is_found_in_a_rainbow_that_draws_it_as_bright_as_the_ground():
    field = Field()
    field.ground_c[40:90] = 10.4
    scenes_c = [(field.celsius((arriving(t), 28.6)), t) for t in times(0, 6)]
    frames = [Frame(cv2.applyColorMap(stretched(c), cv2.COLORMAP_JET), 0, t) for c, t in scenes_c]
    grey = [replace(f, pixels=stretched(c)) for f, (c, _) in zip(frames, scenes_c, strict=True)]
    (box,), (as_in_grey,) = last_sure(frames), last_sure(grey)
    assert box.iou(as_in_grey) > 0.99


@pytest.mark.parametrize("body_c", [0, 13, 200])
def test_bodies_may_be_cold_faint_or_very_hot(body_c):
    (box,) = last_sure(visit(body_c))
    assert box.iou(LAIR) > 0.7


@pytest.mark.parametrize(
    ("sensitivity", "found"), [(0, [25]), (0.5, [10.7, 25]), (1, [10.35, 10.7, 25])]
)
def test_sensitivity_moves_the_faintest_body_that_is_found(sensitivity, found):
    def seen_at(body_c):
        field = Field()
        field.ground_c[40:90] = 10
        return last_sure(visit(body_c, field), sensitivity=sensitivity)

    assert [body_c for body_c in (10.35, 10.7, 25) if seen_at(body_c)] == found


@pytest.mark.parametrize("size", [(160, 120), (640, 480), (1280, 1024)])
@pytest.mark.parametrize("step_px", [1, 11])
def test_a_speck_of_four_pixels_is_found_at_any_speed(size, step_px):
    rng, detector = np.random.default_rng(0), WarmDetector()
    sky = np.linspace(40, 90, size[1])[:, None] + rng.normal(0, 1, size[::-1])
    for index in range(10):
        pixels, speck = np.roll(sky, index, axis=1), Box(9 + step_px * index, 51, 4, 4)
        pixels[speck.region(*size)] += 40 * (index > 0)
        boxes = sure(detector.detect(Frame(pixels.astype(np.uint8), index, index / 30)))
        if index > 1:
            assert [box.iou(speck) > 0.4 for box in boxes] == [True]


@pytest.mark.parametrize("fps", [1, 9, 60])
def test_a_walker_has_one_box_of_its_own_size_within_a_second_at_any_rate(fps):
    field, detector = Field(), WarmDetector()
    for t in times(0, 4, fps):
        walker = Box(20 + 12 * t, 45, 14, 44)  # in the first picture, and slower than its own width
        boxes = sure(detector.detect(counts(field.celsius((walker, 28)), t)))
        if t >= 2.2:  # a second after it has left its first place
            assert [box.iou(walker) > 0.7 for box in boxes] == [True], t


def test_people_side_by_side_are_parted_and_an_animal_on_four_legs_is_not():
    def boxes(*parts):
        field = Field()
        later = [(part, 28) for part in parts]
        return last_sure(counts(field.celsius(*later * (t > 1)), t) for t in times(0, 2))

    assert len(boxes(Box(40, 40, 18, 50), Box(57.5, 42, 18, 50))) == 2
    assert len(boxes(Box(30, 50, 70, 22), Box(36, 52, 12, 46), Box(80, 52, 12, 46))) == 1


def test_a_busy_road_is_learned_through_its_traffic():
    field, detector = Field(), WarmDetector()
    for t in times(0, 12):
        cars = [Box((45 * t + 50 * n) % 200 - 20, 70, 20, 10) for n in range(4)]
        scene_c = field.celsius(*[(car, 16 + 4 * n) for n, car in enumerate(cars)])
        boxes = sure(detector.detect(counts(scene_c, t)))
        for car in cars:
            if t > 3 and car.share_inside(160, 120) == 1:
                assert max(box.iou(car) for box in boxes) > 0.7, t


def test_the_cameras_own_background_shows_a_body_that_never_moves():
    field = Field()
    empty = counts(field.celsius() - 3, 0).pixels
    frames = [replace(counts(field.celsius((LAIR, 25)), t), background=empty) for t in times(0, 12)]
    assert last_sure(frames[:1]) == last_sure(frames) == [LAIR]


@pytest.mark.parametrize("back_s", [0, 600])
def test_someone_who_stands_still_outlasts_a_reconnection(back_s):
    field = Field()
    later = [counts(field.celsius((LAIR, 25)) + 1, back_s + t) for t in times(0, 12, fps=3)]
    assert last_sure(visit(field=field) + later) == [LAIR]


def test_a_camera_that_creeps_makes_no_body():
    field, detector = Field(), WarmDetector()
    for t in times(0, 10):
        pixels = stretched(turned(field.celsius(), 0.8 * t, 0.3 * t))
        assert sure(detector.detect(Frame(pixels, 0, t))) == [], t


def test_a_see_through_patch_is_a_body_only_if_it_travels():
    field = Field()

    def lit(box, time_s):
        scene_c = field.celsius()
        scene_c[box.grown(4, 6).region(160, 120)] += 3 * (time_s > 1)
        return counts(scene_c, time_s)

    assert follow(lit(LAIR, t) for t in times(0, 8))[1] == []
    assert len(last_sure(lit(arriving(t), t) for t in times(0, 8))) == 1


def test_a_head_and_legs_are_one_body_when_the_coat_matches_the_ground():
    field = Field()

    def person(time_s):
        x = arriving(time_s).x
        return (Box(x + 4, 40, 7, 8), 32), (Box(x, 68, 6, 27), 22), (Box(x + 8, 68, 6, 27), 22)

    (box,) = last_sure(counts(field.celsius(*person(t)), t) for t in times(0, 6))
    assert box.iou(Box(70, 40, 14, 55)) > 0.8


@pytest.mark.parametrize(
    ("options", "found"),
    [
        ({"min_size_px": 15, "max_size_px": 22, "min_temp_c": 24, "max_temp_c": 26}, 1),
        ({"min_size_px": 22}, 0),
        ({"max_size_px": 15}, 0),
        ({"min_temp_c": 26}, 0),
        ({"max_temp_c": 24}, 0),
        ({"ignore": [[(60, 50), (100, 50), (100, 80), (60, 80)]] * 2}, 0),
        ({"ignore": [[(-50, -50), (400, 0), (0, 50)]]}, 1),
    ],
)
def test_limits_choose_the_bodies(options, found):
    assert len(last_sure(visit(), **options)) == found


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sensitivity": 1.5}, "sensitivity is 1.5"),
        ({"sensitivity": float("nan")}, "sensitivity is nan"),
        ({"min_size_px": -1}, "min_size_px is -1"),
        ({"max_temp_c": float("nan")}, "max_temp_c is nan"),
        ({"min_temp_c": "30"}, "min_temp_c is '30'"),
        ({"min_size_px": 9, "max_size_px": 3}, "Swap"),
        ({"ignore": [(0, 0), (9, 0), (9, 9)]}, "list of polygons"),
        ({"ignore": [[(0, 0), (9, 0)]]}, "three or more"),
        ({"ignore": [[(0, 0), (9, 0), (9, float("nan"))]]}, "not a polygon"),
        ({"ignore": None}, "not a polygon"),
        ({"min_temp_c": 20}, "this source gives none"),
    ],
)
def test_bad_limits_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        WarmDetector(**options).detect(Frame(np.zeros((60, 80), np.uint16)))


def test_a_picture_too_small_to_have_a_background_is_refused():
    with pytest.raises(InputError, match="at least 8 px"):
        WarmDetector().detect(Frame(np.zeros((4, 80), np.uint8)))


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    st.sampled_from([np.uint8, np.uint16, np.float32]).flatmap(
        lambda kind: hnp.arrays(kind, st.tuples(st.just(5), st.integers(8, 24), st.integers(8, 24)))
    ),
    st.lists(st.floats(-1, 100), min_size=5, max_size=5),
)
def test_any_pictures_at_any_times_give_boxes_inside_the_picture(pictures, gaps_s):
    detector = WarmDetector()
    for pixels, time_s in zip(pictures, np.cumsum(gaps_s).tolist(), strict=True):
        for found in detector.detect(frame := Frame(pixels, 0, time_s)):
            assert found.box.share_inside(frame.width, frame.height) == 1
            assert 0.05 <= found.score <= 1


def turned(scene_c, right_px, down_px, degrees=0.0):
    move = cv2.getRotationMatrix2D((80, 60), degrees, 1) + np.array(
        [[0, 0, right_px], [0, 0, down_px]]
    )
    return cv2.warpAffine(scene_c, move, (160, 120), borderMode=cv2.BORDER_REFLECT)


def in_the_sun(scene_c):
    rows, columns = np.ogrid[:120, :160]
    return scene_c + 2 * np.exp(-((rows - 95) ** 2 + (columns - 30) ** 2) / 15**2)


UPSETS = {
    "less contrast": lambda c: stretched(c, 0, 90),
    "more contrast": lambda c: stretched(c, 8.5, 20),
    "another curve": lambda c: stretched(c, gamma=0.6),
    "nudge": lambda c: stretched(turned(c, 0.6, -0.4)),
    "bump": lambda c: stretched(turned(c, 4.3, 2.5, degrees=0.5)),
    "sun": lambda c: stretched(in_the_sun(c)),
}


@pytest.mark.parametrize("upset", UPSETS)
def test_an_upset_makes_no_body_and_loses_none(upset):
    field, detector = Field(), WarmDetector()
    for t in times(0, 14):
        pixels = (stretched if t < 6 else UPSETS[upset])(field.celsius((arriving(t), 25)))
        boxes = sure(detector.detect(Frame(pixels, 0, t)))
        if t > 4:
            assert [box.iou(LAIR) > 0.3 for box in boxes] == [True], t


@pytest.mark.parametrize("before", ["another view", "a lens cap", "another size", "no readings"])
def test_a_new_view_is_learned_afresh(before):
    other, field = Field(1), Field()
    picture = {
        "another view": lambda: other.celsius()[::-1],
        "a lens cap": lambda: other.rng.normal(20, 0.05, (120, 160)),
        "another size": lambda: other.celsius()[:90],
        "no readings": lambda: np.full((120, 160), np.nan),
    }[before]
    frames = [Frame(picture().astype(np.float32), 0, t) for t in times(-6, -3)]
    frames += [Frame(field.celsius((arriving(t), 25)).astype("f4"), 0, t) for t in times(-3, 6)]
    steps, started = follow(frames)
    assert len(started) == 1
    assert seen(steps[-1])[0].box.iou(LAIR) > 0.7


@pytest.mark.parametrize("speed_px_s", [0, 4])
@pytest.mark.parametrize("pause", ["frozen", "missing"])
def test_an_animal_keeps_its_id_through_a_flat_field_correction(pause, speed_px_s):
    field = Field()
    stripes_k = field.rng.normal(0, 0.25, 160)

    def animal(time_s):
        return arriving(time_s).moved(speed_px_s * max(time_s - 4, 0), 0)

    frames = [counts(field.celsius((animal(t), 25)), t) for t in times(0, 7)]
    frames += [replace(frames[-1], time_s=t) for t in times(7, 10) if pause == "frozen"]
    frames += [counts(field.celsius((animal(t), 25)) + 2 + stripes_k, t) for t in times(10, 20)]
    steps, (first,) = follow(frames)
    for frame, step in zip(frames[-80:], steps[-80:], strict=True):
        (track,) = seen(step)
        assert track.id == first.id
        assert track.box.iou(animal(frame.time_s)) > 0.6


def test_a_covered_lens_shows_nothing_and_the_background_outlasts_it():
    field = Field()
    frames = visit(field=field)
    frames += [counts(field.rng.normal(20, 0.05, (120, 160)), t) for t in times(6, 11)]
    assert last_sure(frames) == []
    assert last_sure([*frames, counts(field.celsius((LAIR, 25)) + 2, 11)]) == [LAIR]


def test_a_warm_rock_that_a_cool_body_hid_for_a_while_is_no_body():
    field, cool = Field(), Box(112, 9, 36, 24)
    frames = [counts(field.celsius(*[(cool, 10)] * (2 < t < 8)), t) for t in times(0, 10)]
    assert last_sure(frames) == []


def test_an_animal_that_lies_still_for_20_minutes_keeps_its_id_and_leaves_no_ghost():
    field, leaves_s = Field(), 1205
    cooling_k = np.linspace(-4, -2, 160)  # uneven, so that no single offset explains it

    def frame(time_s):
        away_s = max(time_s - leaves_s, 0)
        bed = LAIR, 10 + 4 * np.exp(-away_s / 60)  # the ground that it has warmed
        bodies = [bed] * (time_s > leaves_s) + [(arriving(time_s).moved(30 * away_s, 0), 25)]
        return counts(field.celsius(*bodies) + cooling_k * time_s / leaves_s, time_s)

    clock = times(0, 5) + times(5, leaves_s, fps=0.25) + times(leaves_s, leaves_s + 20)
    steps, (first,) = follow(map(frame, clock))
    for time_s, step in zip(clock, steps, strict=True):
        if 6 < time_s < leaves_s:
            assert [(t.id, t.box.iou(LAIR) > 0.7) for t in seen(step)] == [(first.id, True)]
    assert not any(step.tracks for step in steps[-90:])


@pytest.mark.parametrize(("body_c", "speed_px_s"), [(25, 30), (25, 4), (0, 15)])
def test_an_animal_there_from_the_start_is_tracked_once_it_moves(body_c, speed_px_s):
    field = Field()

    def animal(time_s):
        return LAIR.moved(min(speed_px_s * max(time_s - 30, 0), 50), 0)

    clock = times(0, 30, fps=1) + times(30, 44)
    steps, (first,) = follow(counts(field.celsius((animal(t), body_c)), t) for t in clock)
    assert first.frame > 30 * 30
    (track,) = steps[-1].tracks
    assert track.box.iou(animal(44)) > 0.7


@pytest.mark.parametrize("fps", [9, 30])
def test_the_real_animal_is_followed_under_one_id(fps):
    with open_source(needs.data("unlabelled/lepton_animal_counts.tiff"), fps=fps) as source:
        frames = list(source)
    steps, (first,) = follow(frames)
    # It is in the first picture, and has walked its own length by frame 20.
    for frame, step in zip(frames[20:], steps[20:], strict=True):
        (track,) = seen(step)
        assert (track.id, track.box.area < 200) == (first.id, True)
        assert frame.pixels[track.box.region(160, 120)].max() > np.median(frame.pixels) + 150


@pytest.mark.parametrize("fps", [9, 30])
def test_the_real_person_is_the_only_track(fps):
    with open_source(needs.data("unlabelled/lepton_person_counts.tiff"), fps=fps) as source:
        steps, (first,) = follow(source)
    for step in steps[33:52]:
        assert [(track.id, track.box.h > 80) for track in seen(step)] == [(first.id, True)]
    assert not any(seen(step) for step in steps[60:])


@pytest.mark.parametrize(
    ("seed", "every", "seconds"), [(0, 90, 600), (1, 6, 35), (2, 1, 2), (8, 6, 10), (15, 2, 3)]
)
def test_an_empty_windy_scene_gives_no_track(seed, every, seconds):
    source = open_source(f"sim://windy?seed={seed}")
    _, started = follow(map(source.frame, range(0, seconds * 30, every)))
    assert started == []


def test_simulated_walkers_get_one_tight_box_each():
    source, detector, overlaps = open_source("sim://crossing?seed=1"), WarmDetector(), []
    for index in range(0, 300, 3):
        boxes, people = sure(detector.detect(source.frame(index))), source.truth(index)
        assert len(boxes) <= 4
        overlaps += [
            max(box.iou(person.box) for box in boxes)
            for person in people
            if index > 45 and sum(person.box.grown(9, 9).iou(p.box) > 0 for p in people) == 1
        ]
    assert min(overlaps) > 0.6
    assert np.mean(overlaps) > 0.85
