"""Metres from pixels, against a camera that is worked out here, and against PETS09's truth."""

import math

import numpy as np
import pytest

from heattrail import Box, Detections, Engine, Frame, Ground, InputError
from heattrail.frame import Moment
from heattrail.ground import GroundMeter, PointError
from heattrail.ground.walkers import ground_from_walkers
from heattrail_drivers import open_source
from heattrail_drivers.recorder import Recorder
from heattrail_service.formats.ground import GroundSpec, ground_json
from support import needs

SIZE = (640, 480)
MAST = {"height_m": 6, "tilt_deg": 20, "hfov_deg": 45}
PLACES = [(-3, 10), (3.5, 11), (9, 30), (-8, 33), (1, 17), (-4, 22)]


def pixel(x_m, y_m, z_m=0.0, tilt_deg=20):
    """By angles, where the library uses matrices."""
    below_axis = math.atan2(6 - z_m, y_m) - math.radians(tilt_deg)
    focal_px = 320 / math.tan(math.radians(22.5))
    depth_m = math.hypot(y_m, 6 - z_m) * math.cos(below_axis)
    return 320 + focal_px * x_m / depth_m, 240 + focal_px * math.tan(below_axis)


def figure(x_m, y_m, height_m=1.8, tilt_deg=20):
    (x, foot), (_, top) = pixel(x_m, y_m, 0, tilt_deg), pixel(x_m, y_m, height_m, tilt_deg)
    return Box(x - (foot - top) / 6, top, (foot - top) / 3, foot - top)


def surveyed(places=PLACES):
    return [[*pixel(*place), *place] for place in places]


def walked(ground, boxes, size=SIZE, **options):
    """The last track of a walk at 10 frames a second."""
    engine = Engine(fps=10, ground=ground, **options)
    for box in boxes:
        step = engine.step(np.zeros(size[::-1], np.uint8), Detections.from_xyxy([box.xyxy], [0.9]))
    (track,) = step.tracks
    return track


@pytest.mark.parametrize(
    "ground", [MAST, {"size": SIZE, "points": surveyed()[:4]}, {"size": SIZE, "points": surveyed()}]
)
def test_a_track_has_its_position_speed_and_height(ground):
    track = walked(ground, [figure(-2 + 0.12 * n, 20 - 0.05 * n) for n in range(21)])
    assert (track.x_m, track.y_m) == pytest.approx((0.4, 19), abs=0.05)
    assert (track.speed_m_s, track.height_m) == pytest.approx((1.3, 1.8), abs=0.05)


def test_a_ground_scales_to_a_picture_of_another_size_and_shape():
    boxes = [Box(b.x / 2, b.y * 0.6, b.w / 2, b.h * 0.6) for b in [figure(2, 15)] * 8]
    for ground in Ground(size=SIZE, points=surveyed()), Ground(size=SIZE, **MAST):
        track = walked(ground, boxes, (320, 288))
        assert (track.x_m, track.y_m, track.height_m) == pytest.approx((2, 15, 1.8), abs=0.02)


@pytest.mark.parametrize("pixel_aspect", [0.75, 4 / 3, 2])
def test_a_video_that_says_it_is_stretched_gives_the_same_metres(tmp_path, pixel_aspect):
    size, (x, y, w, h) = (round(640 / pixel_aspect), 480), figure(2, 15)
    with Recorder(tmp_path / "a.tiff", pixel_aspect=pixel_aspect) as recorder:
        recorder.add(Frame(np.zeros(size[::-1], np.uint8)))
    with open_source(tmp_path / "a.tiff") as source:
        frame = next(iter(source))
    points = [[x_px / pixel_aspect, *rest] for x_px, *rest in surveyed()]
    for ground in MAST, {"size": size, **MAST}, {"size": size, "points": points}:
        track = Engine(ground=ground).seed(frame, Box(x / pixel_aspect, y, w / pixel_aspect, h))
        assert (track.x_m, track.y_m, track.height_m) == pytest.approx((2, 15, 1.8), abs=0.03)


@pytest.mark.parametrize(
    "on_plan",
    [lambda x, y: (x, -y), lambda x, y: (y, x), lambda x, y: (597_000 - y, 6_643_000 + x)],
    ids=["a drawing's y runs down", "x and y swapped", "a map's grid"],
)
def test_any_frame_of_reference_gives_the_same_heights(on_plan):
    points = [[*pixel(*place), *on_plan(*place)] for place in PLACES]
    view, box = Ground(size=SIZE, points=points).view(SIZE), figure(2, 25)
    assert view.to_ground(*pixel(2, 25)) == pytest.approx(on_plan(2, 25), abs=0.01)
    assert view.height_m(box.centre[0], box.y + box.h, box.y) == pytest.approx(1.8, abs=0.02)
    assert view.camera_m == pytest.approx((*on_plan(0, 0), 6), abs=0.1)


def test_what_cannot_be_known_is_none():
    def metres(box, ground=MAST | {"tilt_deg": 10}, **options):
        track = walked(ground, [box] * 8, **options)
        known = {name: getattr(track, name) for name in ("x_m", "y_m", "speed_m_s", "height_m")}
        return [name for name, value in known.items() if value is not None]

    assert metres(Box(300, 200, 20, 60)) == ["x_m", "y_m", "speed_m_s", "height_m"]
    assert metres(Box(300, 20, 20, 60)) == []  # in the sky
    assert metres(Box(300, 400, 30, 80)) == []  # without feet
    assert metres(Box(300, 0, 60, 200)) == ["x_m", "y_m", "speed_m_s"]  # without a head
    assert metres(Box(0, 200, 20, 60)) == ["x_m", "y_m", "height_m"]  # half out at the side
    assert metres(Box(300, 200, 20, 60), fps_is_assumed=True) == ["x_m", "y_m", "height_m"]
    assert metres(Box(300, 200, 20, 30), MAST | {"tilt_deg": 90}) == ["x_m", "y_m", "speed_m_s"]
    assert metres(Box(300, 200, 20, 60), None) == []


def test_the_ground_changes_under_a_running_track_and_a_prediction_has_no_metres():
    engine, seen = Engine(fps=10), Detections.from_xyxy([figure(0, 20).xyxy], [0.9])
    pictures = (np.full((480, 640), level, np.uint8) for level in range(10))
    (before,) = [engine.step(next(pictures), seen) for _ in range(8)][-1].tracks
    engine.set_ground(MAST)
    (after,) = engine.step(next(pictures), seen).tracks
    assert (before.y_m, after.id, after.y_m) == (None, before.id, pytest.approx(20, abs=0.01))
    (unseen,) = engine.step(next(pictures), []).tracks
    assert (unseen.state, unseen.y_m, unseen.height_m) == ("coasting", None, None)


@pytest.mark.parametrize("count", [5, 6])
def test_a_mistyped_point_is_named(count):
    for wrong in range(count):
        points = surveyed()[:count]
        points[wrong][2] += 5
        with pytest.raises(PointError, match=rf"Point {wrong + 1} \[.*disagrees") as caught:
            Ground(size=SIZE, points=points)
        assert caught.value.point == wrong


def test_points_as_rough_as_a_mouse_and_a_tape_make_them_are_taken():
    rng = np.random.default_rng(0)
    for _ in range(10):
        points = surveyed() + rng.normal(size=(6, 4)) * [1.5, 1.5, 0.05, 0.05]
        place = Ground(size=SIZE, points=points).view(SIZE).to_ground(*pixel(2, 20))
        assert math.dist(place, (2, 20)) < 0.4


def crossed_over():
    points = surveyed()[:4]
    points[2][2:], points[3][2:] = points[3][2:], points[2][2:]
    return points


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "lacks height_m and tilt_deg and hfov_deg"),
        (MAST | {"tilt_deg": -30}, "only sky"),
        (MAST | {"hfov_deg": 0}, "hfov_deg is 0"),
        (MAST | {"height_m": math.nan}, "height_m is nan"),
        (MAST | {"size": [0, 480]}, "width, height"),
        (MAST | {"hfov": 40}, "has no hfov"),
        (MAST | {"points": surveyed()}, "one or the other"),
        ({"size": None, "points": surveyed()}, "lacks size"),
        ({"points": surveyed()[:3]}, "has 3 points"),
        ({"points": [[1, 2]] * 4}, "x_px, y_px, x_m, y_m"),
        ({"points": [[x, y, u, v] for u, v, x, y in surveyed()]}, "Point 1 .* outside"),
        ({"points": surveyed() + surveyed()[1:2]}, "Point 7 .* same place .* point 2"),
        ({"points": surveyed([(0, 10), (1, 15), (2, 20), (4, 30)])}, "one line"),
        ({"points": surveyed([(0, 10), (1, 15), (2, 20), (-5, 30)])}, "Point 2 .* points 1, 3"),
        ({"points": [[*p[:2], 60 + p[3] / 1e5, p[2] / 1e5] for p in surveyed()]}, "not as latit"),
        ({"points": crossed_over()}, "the four disagree"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_ground_that_cannot_be_right_is_refused(fields, cause):
    with pytest.raises(InputError, match=cause):
        Engine(ground={"size": SIZE} | fields)


def test_any_points_are_refused_or_give_a_ground_that_can_be_drawn():
    rng = np.random.default_rng(0)
    for _ in range(30):
        points = rng.integers(0, 5, (rng.integers(4, 7), 4)) * [160, 120, 7, 7]
        try:
            spec = GroundSpec.of(Ground(size=SIZE, points=points))
        except PointError:
            continue
        drawn = ground_json(spec, spec.to_ground().view(SIZE))
        assert np.isfinite([*np.ravel(drawn["matrix"]), *drawn["camera"]]).all()


def test_a_page_is_given_the_matrix_the_camera_and_the_field_of_view():
    spec = GroundSpec(size=SIZE, points=surveyed())
    drawn = ground_json(spec, spec.to_ground().view((320, 240)))
    x, y, depth = np.array(drawn["matrix"]) @ (2, 15, 1.7, 1)
    assert (2 * x / depth, 2 * y / depth) == pytest.approx(pixel(2, 15, 1.7), abs=0.5)
    assert drawn["camera"] == pytest.approx([0, 0, 6], abs=0.1)
    assert drawn["misses_m"] == [0] * 6
    corners = [pixel(*place) for place in drawn["field_of_view"]]
    assert np.array(corners) == pytest.approx(np.array([(0, 0), (640, 0), SIZE, (0, 480)]), abs=1)
    far = max(y for _, y in Ground(**MAST | {"tilt_deg": 5}).view(SIZE).field_of_view())
    assert figure(0, far, 1.7, tilt_deg=5).h == pytest.approx(4, abs=0.1)  # not up to the horizon


def strolls(*legs, height_m=1.7):
    """Each leg is one walker's, at 1.3 m/s and 5 frames a second."""
    for number, (start, end) in enumerate(legs):
        places = np.linspace(start, end, round(math.dist(start, end) / 1.3 * 5))
        yield from ((number, n / 5, figure(*at, height_m), None) for n, at in enumerate(places))


ACROSS = [((-4, 12), (4, 12)), ((-10, 30), (10, 30))]


def test_walkers_give_the_mounting_whatever_else_moves():
    people = list(strolls(*ACROSS, ((2, 11), (-3, 35))))
    child = [(9, *rest) for _, *rest in strolls(((-4, 14), (4, 14)), height_m=1.0)]
    fox = [(8, n / 5, Box(10 * n, 300, 60, 30), None) for n in range(50)]
    post = [(7, n / 5, Box(100, 100, 30, 150), None) for n in range(500)]
    ground = ground_from_walkers(people + child + fox + post, SIZE)
    assert (ground.height_m, ground.tilt_deg, ground.hfov_deg) == pytest.approx((6, 20, 45), 0.05)


def test_walkers_in_a_stretched_video_give_the_same_mounting():
    people = strolls(*ACROSS, ((2, 11), (-3, 35)))
    narrow = [(n, time_s, Box(b.x / 2, b.y, b.w / 2, b.h), None) for n, time_s, b, _ in people]
    ground = ground_from_walkers(narrow, (320, 480), pixel_aspect=2)
    assert (ground.height_m, ground.tilt_deg, ground.hfov_deg) == pytest.approx((6, 20, 45), 0.05)


def test_walks_that_cannot_tell_the_mounting_are_refused():
    with pytest.raises(InputError, match="for 0 s"):
        ground_from_walkers([], SIZE)
    with pytest.raises(InputError, match="one distance only"):
        ground_from_walkers(strolls(ACROSS[1], ACROSS[1]), SIZE)
    with pytest.raises(InputError, match="Give the lens's hfov_deg"):
        ground_from_walkers(strolls(*ACROSS), SIZE)
    assert ground_from_walkers(strolls(*ACROSS), SIZE, 45).height_m == pytest.approx(6, abs=0.05)


PETS_SIZE, PETS_FPS = (768, 576), 7


@pytest.fixture(scope="module")
def world():
    return np.loadtxt(needs.data("multi/PETS09-S2L1/world.txt"), delimiter=",")


def measured(world, ground):
    meter = GroundMeter(ground)
    rows = [
        meter.measure(row[1], Moment(time_s=row[0] / PETS_FPS), Box(*row[2:6]))
        for row in world.tolist()
    ]
    return np.array(rows, float)


def spread_points(world, count, seed):
    """From a random foot point, each next one is the furthest from those before."""
    feet = np.c_[world[:, 2] + world[:, 4] / 2, world[:, 3] + world[:, 5]]
    rows = np.random.default_rng(seed).choice(np.flatnonzero(feet[:, 1] < 570), 30, replace=False)
    chosen = [rows[0]]
    while len(chosen) < count:
        chosen.append(max(rows, key=lambda row: np.hypot(*(feet[chosen] - feet[row]).T).min()))
    return np.c_[feet[chosen], world[chosen, 7:9]]


@pytest.mark.parametrize(("count", "seed"), [(5, 0), (5, 1), (6, 2), (6, 3)])
def test_pets09_from_points(world, count, seed):
    found = measured(world, Ground(size=PETS_SIZE, points=spread_points(world, count, seed)))
    assert np.isfinite(found[:, 0]).mean() > 0.97
    assert np.nanmedian(np.hypot(*(found[:, :2] - world[:, 7:9]).T)) < 0.15
    assert np.nanmedian(found[:, 2]) == pytest.approx(0.98, abs=0.1)
    assert np.nanmedian(found[:, 3]) == pytest.approx(1.77, abs=0.12)


def test_a_slip_of_two_metres_on_pets09_is_mostly_named(world):
    """Far away, along the line of sight, it spans too few pixels to show."""
    named = 0
    for seed in range(12):
        points = spread_points(world, 6, seed)
        points[seed % 6, 2 + seed % 2] += 2
        try:
            Ground(size=PETS_SIZE, points=points)
        except PointError as error:
            named += error.point == seed % 6
    assert named >= 10


def test_pets09_from_walkers(world):
    sightings = [(row[1], row[0] / PETS_FPS, Box(*row[2:6]), None) for row in world.tolist()]
    found = measured(world, ground_from_walkers(sightings, PETS_SIZE))
    known = np.isfinite(found[:, 0])
    ours, true = (places - places.mean(axis=0) for places in (found[known, :2], world[known, 7:9]))
    left, _, right = np.linalg.svd(ours.T @ true)  # the estimate has its own origin and heading
    assert np.median(np.hypot(*(ours @ left @ right - true).T)) < 0.4
    assert np.nanmedian(found[:, 2]) == pytest.approx(0.98, abs=0.1)
    assert np.nanmedian(found[:, 3]) == pytest.approx(1.77, abs=0.12)
