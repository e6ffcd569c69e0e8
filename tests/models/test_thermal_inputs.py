"""What the built-in network is shown: grey from any palette, and change on a fixed camera."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from heattrail.detection.network.changes import Changes
from heattrail.detection.palettes import to_grey


def scenery(seed=0, size=(400, 160)):
    coarse = np.random.default_rng(seed).integers(30, 200, (16, 40), dtype=np.uint8)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


@pytest.mark.parametrize(
    "palette", ["JET", "TURBO", "RAINBOW", "INFERNO", "HOT", "PLASMA", "MAGMA"]
)
def test_false_colour_keeps_the_order_of_temperatures_through_compression(palette):
    grey = cv2.normalize(scenery(), None, 0, 255, cv2.NORM_MINMAX)
    coloured = cv2.applyColorMap(grey, getattr(cv2, f"COLORMAP_{palette}"))
    stored = cv2.imdecode(cv2.imencode(".jpg", coloured)[1], cv2.IMREAD_COLOR)
    assert np.corrcoef(to_grey(stored).ravel(), grey.ravel())[0, 1] > 0.97


def test_a_picture_in_no_palette_gives_its_brightness():
    picture = cv2.merge([scenery(seed) for seed in range(3)])
    assert np.array_equal(to_grey(picture), cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY))


@pytest.mark.parametrize("fps", [2, 9, 30])
def test_a_walker_shows_as_change_and_automatic_contrast_does_not(fps):
    changes = Changes()
    for time_s in np.arange(0, 6, 1 / fps):
        grey = (scenery() * (1 - 0.04 * time_s) + 5 * time_s).astype(np.uint8)
        left = round(20 + 50 * time_s)
        grey[40:90, left : left + 15] = 255
        planes = changes.planes(grey, time_s)
    assert changes.camera_is_fixed
    assert planes[40:90, left : left + 15, 1].min() > 50
    assert planes[100:, :, 1:].max() < 10


@pytest.mark.parametrize(
    "view",
    [
        lambda n: scenery()[:, 3 * n : 3 * n + 200],
        lambda n: scenery(n),
        lambda n: scenery(size=(400 + 8 * n, 160 + 4 * n))[2 * n :, 4 * n :][:160, :400],
        lambda n: scenery(size=(400 + n % 2, 160)),
    ],
    ids=["pan", "unrelated pictures", "zoom", "other sizes"],
)
def test_no_change_is_shown_unless_the_camera_is_fixed(view):
    changes = Changes()
    assert not any(changes.planes(view(n), n / 15)[..., 1:].any() for n in range(40))


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=9)))
def test_any_still_picture_has_no_change(grey):
    changes = Changes()
    for time_s in (0, 1, 2, 0):
        assert np.array_equal(changes.planes(grey, time_s), np.dstack([grey, 0 * grey, 0 * grey]))
