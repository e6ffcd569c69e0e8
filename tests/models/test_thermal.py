"""The built-in weights on real recordings. The floors lie a little under the measured scores."""

import itertools
from collections import Counter

import cv2
import numpy as np
import pytest

from heattrail import Engine, Frame
from heattrail.detection.choice import open_detector
from heattrail.detection.network import BUILT_IN, open_network
from heattrail.evaluation.detection import average_precision
from heattrail.evaluation.multi import Paths, score_tracks
from heattrail_drivers import open_source
from heattrail_drivers.labels.coco import read_coco
from heattrail_drivers.labels.mot import read_truth
from support.needs import data


def tracks_in(path, every=1, frames=None, **options):
    engine = Engine("thermal", threads=1, **options)
    with open_source(path) as source:
        chosen = itertools.islice(source, 0, frames, every)
        return [track for frame in chosen for track in engine.step(frame).tracks]


def test_the_weights_are_small():
    assert sum(each.stat().st_size for each in BUILT_IN.parent.glob("*.onnx")) < 25e6


def test_people_in_a_video_that_it_never_learned_from_keep_their_ids():
    tracks = tracks_in(data("thermal/camel_05/video.mp4"))
    truth = read_truth(data("thermal/camel_05/gt/gt.txt"))
    assert score_tracks(truth, Paths.of_tracks(tracks)).hota > 0.72
    assert Counter(track.label for track in tracks)["person"] > 0.97 * len(tracks)


def test_cars_on_a_road_are_vehicles():
    tracks = tracks_in(data("thermal/camel_09/video.mp4"), frames=40)
    labels = Counter({track.id: track.label for track in tracks}.values())
    assert labels["vehicle"] >= 10
    assert not labels["person"] + labels["animal"]


@pytest.mark.parametrize(
    "form",
    [
        lambda grey: grey,
        lambda grey: 255 - grey,
        lambda grey: 7000 + 9 * grey.astype(np.uint16),
        lambda grey: cv2.applyColorMap(grey, cv2.COLORMAP_JET),
    ],
    ids=["white-hot", "black-hot", "counts", "rainbow"],
)
def test_another_cameras_people_are_found_in_any_form(form):
    detector = open_network("faster-rcnn")
    pictures = read_coco(data("detection/osu_rain/annotations.json")).pictures
    found = [
        (detector.detect(Frame(form(cv2.imread(str(each.path), cv2.IMREAD_GRAYSCALE)))), each.boxes)
        for each in pictures
    ]
    assert average_precision(found) > 0.83


@pytest.mark.parametrize(
    ("clip", "animals"),
    [
        ("wildlife/hedgehog.cptv", 1),
        ("wildlife/noise_01.cptv", 0),
        ("unlabelled/lepton_animal_counts.tiff", 1),
    ],
)
def test_wildlife_is_no_person_and_no_vehicle(clip, animals):
    labels = {track.id: track.label for track in tracks_in(data(clip), every=2, frames=100)}
    assert set(labels.values()) <= {"animal", None}
    assert len(labels) == animals


def sliding_block():
    """Nothing that the network knows."""
    rng = np.random.default_rng(0)
    ground = cv2.resize(rng.normal(80, 12, (12, 16)), (336, 256))
    for index in range(40):
        grey = ground + rng.normal(0, 1.5, ground.shape)
        cv2.rectangle(grey, (9 * index - 100, 100, 30, 30), 220, -1)
        yield Frame(grey.astype(np.uint8), index, index / 10)


def test_what_moves_and_has_no_name_is_tracked_unless_classes_are_chosen():
    for classes, expected in ((None, [None]), (["person"], [])):
        engine = Engine("thermal", classes=classes, threads=1)
        *_, last = map(engine.step, sliding_block())
        assert [track.label for track in last.tracks] == expected


@pytest.mark.parametrize(
    ("fps", "every_frame", "looks"), [(30, False, 3), (9, False, 6), (30, True, 6)]
)
def test_frames_that_come_close_together_share_a_look(fps, every_frame, looks):
    detector = open_detector("thermal", threads=1, every_frame=every_frame)
    frames = (Frame(np.zeros((8, 8), np.uint8), n, n / fps) for n in range(6))
    assert sum(detector.detect(frame) is not None for frame in frames) == looks
