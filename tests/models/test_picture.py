"""The mapping from raw frames to a network's picture."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from heattrail import Frame, LinearCalibration
from heattrail.detection.network.picture import to_picture

PERSON, ELSEWHERE = np.s_[100:140, 40:55], np.s_[:, :150]


def yard():
    """Centikelvin: ground that varies by 4 K, and a person 12 K above it."""
    rng = np.random.default_rng(0)
    counts = 28500 + np.linspace(0, 400, 240)[:, None] + rng.normal(0, 4, (240, 320))
    counts[PERSON] += 1200
    return counts.astype(np.uint16)


def test_a_person_stands_out_without_turning_white():
    picture = to_picture(Frame(yard()))
    assert np.median(picture) + 60 < picture[PERSON].min() <= picture[PERSON].max() < 255


@pytest.mark.parametrize("width_px", [2, 30, 100])
@pytest.mark.parametrize("counts", [0, 33000, 65535])
def test_a_hot_or_cold_object_leaves_the_rest_of_the_picture_alone(width_px, counts):
    upset = yard()
    upset[:, -width_px:] = counts
    before, after = (to_picture(Frame(each))[ELSEWHERE].astype(int) for each in (yard(), upset))
    assert np.abs(after - before).max() <= 2


def test_counts_and_temperatures_give_the_same_picture():
    counts = to_picture(Frame(yard()))
    calibrated = to_picture(Frame(yard(), calibration=LinearCalibration(0.01)))
    celsius = to_picture(Frame((yard() / 100 - 273.15).astype(np.float32)))
    assert np.array_equal(counts, calibrated)
    assert np.abs(counts.astype(int) - celsius).max() <= 1


def test_the_noise_of_a_blank_wall_stays_faint():
    wall = np.random.default_rng(0).normal(29000, 5, (240, 320)).astype(np.uint16)
    assert to_picture(Frame(wall)).std() < 5


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    st.sampled_from([np.uint16, np.float32]).flatmap(
        lambda dtype: arrays(dtype, array_shapes(min_dims=2, max_dims=2, max_side=12))
    )
)
def test_a_warmer_pixel_is_never_darker(pixels):
    picture = to_picture(Frame(pixels))
    assert (picture.dtype, picture.shape) == (np.uint8, pixels.shape)
    read = ~np.isnan(pixels)
    assert (np.diff(picture[read][np.argsort(pixels[read])].astype(int)) >= 0).all()
