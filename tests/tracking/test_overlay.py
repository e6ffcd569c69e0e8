import cv2
import numpy as np
import pytest

from heattrail import Box, Frame, State, Track
from heattrail.overlay import PALETTES, Overlay
from heattrail.overlay.labels import Labels

RAMP = np.tile(np.arange(256, dtype=np.uint8), (240, 1))


@pytest.mark.parametrize("pixels", [RAMP, cv2.merge([RAMP, RAMP, RAMP // 2 * 2])], ids=["1", "3"])
def test_every_palette_works_on_grey_video_however_many_channels_it_has(pixels):
    pictures = {palette: Overlay().plain(Frame(pixels), palette) for palette in PALETTES}
    assert np.abs(pictures.pop("auto") - RAMP[..., None].astype(int)).max() <= 1
    assert len({picture.tobytes() for picture in pictures.values()}) == 4
    assert np.ptp(pictures["inferno"][0, 150]) > 100


def test_a_colour_picture_keeps_its_colours():
    pixels = cv2.applyColorMap(RAMP, cv2.COLORMAP_JET)
    assert (Overlay().plain(Frame(pixels), "black-hot") == pixels).all()


@pytest.mark.parametrize("at", [(100, 100), (0, 0), (310, 230)])
def test_no_label_covers_another(at):
    def plates(count):
        picture = np.zeros((240, 320, 3), np.uint8)
        labels = Labels(picture)
        for number in range(count):
            labels.add(
                ("12 person 31.5 C",), Box(*at, 10, 10), (0, 0, number + 1), (0, 0, number + 1)
            )
        labels.draw()
        return np.bincount(picture[..., 2].ravel())[1:]

    (whole,), areas = plates(1), plates(4)
    assert len(areas) == 4
    assert (areas >= whole).all()


def test_a_crowd_is_drawn_and_the_plain_picture_is_left_alone():
    boxes = np.random.default_rng(0).uniform(-20, 260, (200, 2))
    crowd = [Track(n, 0, State.TRACKING, Box(*at, 9, 20), (0, 0), 1) for n, at in enumerate(boxes)]
    plain = Overlay().plain(Frame(RAMP))
    assert np.ptp(Overlay().marked(Frame(RAMP), crowd, plain=plain), axis=2).any()
    assert not np.ptp(plain, axis=2).any()
