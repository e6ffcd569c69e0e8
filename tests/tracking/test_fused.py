import time

import numpy as np
import pytest

from heattrail import Box, Frame, InputError, start_tracker
from heattrail.evaluation import evaluate, mean_scores
from heattrail_drivers import open_source
from heattrail_tools.evaluation.sequences import find_sequences
from heattrail_tools.evaluation.specs import parse_tracker
from support.discs import disc_box, disc_frame
from support.needs import data


def follow(frame_at, box, frames, **options):
    """The estimates by frame, from 1."""
    tracker = start_tracker("fused", frame_at(0), box, **options)
    return {index: tracker.update(frame_at(index)) for index in range(1, frames)}


@pytest.mark.parametrize("feature", ["temperature", "counts", "brightness"])
@pytest.mark.parametrize("disc_c", [34, 2, 300])
def test_it_follows_warm_cold_and_hot_targets_on_every_raw_feature(feature, disc_c):
    run = follow(
        lambda i: disc_frame([(40 + 3 * i, 60 + i, disc_c)], i),
        disc_box(40, 60),
        60,
        feature=feature,
    )
    assert run[59].box.iou(disc_box(217, 119)) > 0.8


def test_it_follows_a_colour_that_has_no_brightness_of_its_own():
    def frame(index):
        is_disc = disc_frame([(40 + 2 * index, 60, 34)]).temperatures_c()[..., None] > 22
        return Frame(
            np.where(is_disc, (0, 0, 200), (0, 102, 0)).astype(np.uint8), index, index / 30
        )

    assert follow(frame, disc_box(40, 60), 50)[49].box.iou(disc_box(138, 60)) > 0.7


@pytest.mark.parametrize("radius", [3, 100])
def test_it_takes_targets_from_six_pixels_to_most_of_the_frame(radius):
    run = follow(
        lambda i: disc_frame([(120 + i, 120, 34, radius)], i), disc_box(120, 120, radius), 80
    )
    assert run[79].box.iou(disc_box(199, 120, radius)) > 0.7


@pytest.mark.parametrize(("grow_x", "grow_y"), [(2, 2), (0.5, 0.5), (1.8, 1), (1, 0.6)])
def test_it_follows_size_and_aspect_ratio(grow_x, grow_y):
    def box(index):
        return Box.around(
            120 + index / 2, 120, 40 * grow_x ** (index / 120), 50 * grow_y ** (index / 120)
        )

    def frame(index):
        pixels = disc_frame([], index).pixels
        pixels[box(index).region(320, 240)] += 2000
        return Frame(pixels, index, index / 30)

    last = follow(frame, box(0), 121)[120].box
    assert (last.w, last.h) == pytest.approx((box(120).w, box(120).h), rel=0.15)


def test_mean_shifts_options_are_refused():
    with pytest.raises(InputError, match="kernel"):
        start_tracker("fused", disc_frame([(40, 60, 34)]), disc_box(40, 60), kernel="gaussian")


def test_it_stays_on_the_animal_in_a_real_lepton_clip():
    with open_source(data("unlabelled/lepton_animal_counts.tiff"), fps=9) as clip:
        frames = list(clip)
    for index, estimate in follow(frames.__getitem__, Box(38, 55, 11, 9), len(frames)).items():
        strip = frames[index].pixels[45:75, 25:90]
        rows, columns = np.nonzero(strip > (np.median(strip) + strip.max()) / 2)
        animal = (25.5 + columns.mean(), 45.5 + rows.mean())
        assert estimate.state == "tracking", index
        assert estimate.box.centre == pytest.approx(animal, abs=7), index  # it is 14 px long


def forward_scores(*folders):
    sequences, _ = find_sequences([str(data(folder)) for folder in folders])
    trackers = {"fused": parse_tracker("fused")}
    results = [evaluate(sequence, trackers, time.process_time, once=True) for sequence in sequences]
    return mean_scores([result.scores("fused") for result in results])


def test_real_people_in_crowds_are_kept_and_the_state_is_honest():
    """Each floor leaves room for one more of the eight to go astray on another processor."""
    scores = forward_scores("thermal/camel_06", "thermal/camel_19")
    assert scores.iou >= 0.6
    assert scores.tracking_off_target <= 0.12
    assert scores.doubting_on_target <= 0.06


def test_accuracy_on_other_cameras_stays_above_its_floor():
    names = ("vottir_birds", "vottir_horse", "otb_crossing", "otb_woman")
    assert forward_scores(*(f"single/{name}" for name in names)).iou >= 0.68
