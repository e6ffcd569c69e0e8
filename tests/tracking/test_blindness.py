from functools import cache
from itertools import islice

import cv2
import numpy as np
import pytest

from heattrail import Frame
from heattrail.blindness import BlindWatcher
from heattrail.contrast import stretch_limits
from heattrail_drivers import open_source
from heattrail_drivers.sim.scenes import SCENES
from support import needs

COUNTS_PER_K = 42
SHAPE = (480, 640)
CLIPS = [
    "unlabelled/lepton_animal_counts.tiff",
    "unlabelled/lepton_person_counts.tiff",
    "unlabelled/lepton_room_centikelvin.tiff",
    "unlabelled/car",
    "single/ptbtir_airplane",
    "single/rgbt234_diamond",
    "single/rgbt234_elecbike3",
    "single/vottir_birds",
    "single/vottir_horse",
    "single/otb_girl",
]


@cache
def pictures(source, count=1):
    with open_source(source) as frames:
        return [frame.pixels for frame in islice(frames, count)]


def yard():
    return pictures("sim://walkers")[0].astype(np.float32)


@cache
def noise(seed):
    """40 mK of grain, and column stripes."""
    rng = np.random.default_rng(seed)
    grain = 1.7 * rng.standard_normal(SHAPE, np.float32)
    return grain + 1.5 * rng.standard_normal(SHAPE[1], np.float32)


def cap():
    y, x = np.ogrid[-1:1:480j, -1:1:640j]
    return (4000 + 0.2 * COUNTS_PER_K * (x**2 + y**2)).astype(np.float32)


def hand():
    patches_k = np.random.default_rng(1).standard_normal((3, 4), np.float32)
    return 4600 + COUNTS_PER_K * cv2.resize(patches_k, SHAPE[::-1], interpolation=cv2.INTER_CUBIC)


def faded(share):
    view = yard()
    return view.mean() + np.float32(share) * (view - view.mean())


def raw(signal):
    return signal.astype(np.uint16)


def stretched(signal):
    black, white = stretch_limits(Frame(signal))
    return np.clip((signal - black) * (255 / (white - black)), 0, 255).astype(np.uint8)


def compressed(signal):
    jpeg = cv2.imencode(".jpg", stretched(signal), [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR)


def changes(pixels_at, duration_s, fps=2):
    """The times at which the verdict flips, starting from clear."""
    watcher, flips = BlindWatcher(), []
    for index in range(round(duration_s * fps)):
        if watcher.step(Frame(pixels_at(index / fps), index, index / fps)) != len(flips) % 2:
            flips.append(index / fps)
    return flips


def filmed(signal_at, output=raw):
    return lambda time_s: output(signal_at(time_s) + noise(int(time_s * 2) % 5))


@pytest.mark.parametrize("output", [raw, stretched, compressed])
@pytest.mark.parametrize("cover", [cap, hand])
def test_a_cover_is_one_change_and_its_removal_another(cover, output):
    view, covered = yard(), cover()
    blind_s, clear_s = changes(filmed(lambda t: covered if 5 <= t < 15 else view, output), 20)
    assert 8 < blind_s <= 10
    assert 15 < clear_s <= 18


@pytest.mark.parametrize("fps", [1, 9, 30])
@pytest.mark.parametrize("output", [raw, stretched])
def test_a_cap_on_from_the_start_is_found_and_never_becomes_normal(output, fps):
    capped = output(cap() + noise(0))
    (blind_s,) = changes(lambda _: capped, 400, fps)
    assert blind_s <= 5


@pytest.mark.parametrize("output", [raw, stretched])
def test_fog_that_takes_a_minute_is_one_change(output):
    fog = filmed(lambda t: faded(np.interp(t, [20, 80], [1, 0.03])), output)
    thick = fog(80)
    (blind_s,) = changes(lambda t: fog(t) if t < 90 else thick, 600)
    assert 70 < blind_s <= 85


def test_the_same_loss_of_contrast_over_hours_is_not_blindness():
    steps = [raw(faded(share) + noise(0)) for share in np.geomspace(1, 0.03, 40)]
    assert changes(lambda t: steps[int(t / 180)], 7200, fps=0.25) == []


@pytest.mark.parametrize("fps", [2, 9, 30])
@pytest.mark.parametrize("start_s", [5.0, 5.2, 5.45])
def test_a_shutter_of_three_seconds_and_a_level_jump_are_not_blindness(start_s, fps):
    views = raw(yard()), raw(cap()), raw(yard() + 5 * COUNTS_PER_K)
    assert changes(lambda t: views[(t >= start_s) + (t >= start_s + 3)], 15, fps) == []


def test_a_person_who_fills_a_third_is_not_blindness():
    near = yard()
    near[:, 200:414] = hand()[:, 200:414]
    assert changes(filmed(lambda t: near if 5 <= t < 15 else yard()), 25) == []


@pytest.mark.parametrize("scene", SCENES)
def test_no_simulated_scene_is_blind(scene):
    (view,) = pictures(f"sim://{scene}")
    views = view, stretched(view.astype(np.float32))
    assert changes(lambda t: views[t >= 10], 20) == []


@pytest.mark.parametrize("clip", CLIPS)
def test_no_real_clip_is_blind_even_when_its_contrast_drops(clip):
    views = pictures(str(needs.data(clip)), 60)

    def pixels_at(time_s):
        view = views[int(time_s * 2) % len(views)]
        return view // 4 + 60 if time_s >= 30 and view.dtype == np.uint8 else view

    assert changes(pixels_at, 60) == []


def test_a_clock_that_starts_again_does_not_stop_the_watch():
    watcher, capped = BlindWatcher(), raw(cap())
    assert not watcher.step(Frame(raw(yard()), 0, 1000.0))
    assert [watcher.step(Frame(capped, time_s=time_s)) for time_s in range(6)][-1]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "pixels",
    [
        np.zeros((1, 1, 3), np.uint8),
        np.zeros((3, 500), np.uint16),
        np.full((60, 80), np.nan, np.float32),
        np.full((60, 80), np.inf, np.float32),
    ],
)
def test_a_picture_that_says_nothing_changes_nothing(pixels):
    assert changes(lambda _: pixels, 10) == []
