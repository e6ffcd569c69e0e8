from datetime import UTC, datetime, timedelta
from pathlib import PurePath

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from heattrail_drivers import open_source
from heattrail_drivers.clock_names import counts_files, in_time_order, successive


def played(folder, names):
    for level, name in enumerate(names):
        cv2.imwrite(str(folder / f"{name}.png"), np.full((4, 4), level, np.uint8))
    with open_source(folder) as source:
        frames = list(source)
    assert [frame.pixels[0, 0] for frame in frames] == list(range(len(names)))
    return source.info, frames


@pytest.mark.parametrize(
    "names",
    [
        "1715032800.0 1715032800.25 1715032800.5 1715032801.0",
        "ir_1715032800000 ir_1715032800250 ir_1715032800500 ir_1715032801000",
        "1715032800_750000000 1715032801_000000000 1715032801_250000000 1715032801_750000000",
        "20240506_235959_500 20240506_235959_750 20240507_000000_000 20240507_000000_500",
        "2024-05-06T22-20-09 2024-05-06T22-20-09.25 2024-05-06T22-20-09.5 2024-05-06T22-20-10",
        "23-59-59.5 23-59-59.75 00-00-00.0 00-00-00.5",
        "1715032800.840 1715032801.90 1715032801.340 1715032801.840",
        "1715032800.840000000 1715032801.90000000 1715032801.340000000 1715032801.840000000",
        "9_20240506_222009.5 10_20240506_222009.75 11_20240506_222010 12_20240506_222010.5",
    ],
)
def test_pictures_named_by_the_clock_play_at_those_times(tmp_path, names):
    info, frames = played(tmp_path, names.split())
    assert [frame.time_s for frame in frames] == [0, 0.25, 0.5, 1]
    assert not info.fps_is_assumed


@pytest.mark.parametrize(
    "form",
    [
        *(f"{site}%Y-%m-%d_%H-%M-%S" for site in ("market_1_", "dec_2_", "192.168.1.10_01_")),
        "%d-%m-%Y_%H-%M-%S",
        "%d.%m.%Y %H.%M.%S",
        "%m-%d-%Y-%H-%M-%S",
        "%d-%m-%Y-%H-%M-%S-000",
        "%d%b%Y_%H%M%S",
        "%Y-%b-%d_%H-%M-%S",
        "%B %d, %Y %H.%M.%S",
        "%Y-%m-%d %I-%M-%S %p",
        "Screenshot %Y-%m-%d at %I.%M.%S %p",
    ],
)
@given(first=st.datetimes(datetime(2001, 1, 1), datetime(2098, 1, 1)), step_s=st.integers(60, 9000))
def test_dates_are_read_as_people_write_them(form, first, step_s):
    names = [f"{first + timedelta(seconds=n * step_s):{form}}.png" for n in range(12)]
    pictures = in_time_order(sorted(names))
    assert [picture.name for picture in pictures] == names
    assert pictures[-1].time_s - pictures[0].time_s == 11 * step_s


@pytest.mark.parametrize(("name", "period_s"), [("s{:04}", 0.5), ("20240506_2220{:02}", 1)])
def test_single_tiffs_go_by_their_names_or_else_by_their_stated_interval(tmp_path, name, period_s):
    for n in range(4):
        path, pixels = tmp_path / f"{name.format(n)}.tif", np.zeros((4, 4), np.uint16)
        tifffile.imwrite(path, pixels, imagej=True, metadata={"finterval": 0.5})
    with open_source(tmp_path) as source:
        assert [frame.time_s for frame in source] == [n * period_s for n in range(4)]
        assert not source.info.fps_is_assumed


@pytest.mark.parametrize(
    ("names", "apart_s"),
    [
        ("20240101_000000 20240102_000000", 86_400),
        ("00-00-00 00-00-01", 1),
        ("20240506_225800.250000 20240506_225800.750000", 0.5),
    ],
)
def test_times_at_midnight_or_within_a_second_are_no_counters(tmp_path, names, apart_s):
    assert played(tmp_path, names.split())[1][1].time_s == apart_s


def test_only_unix_times_tell_the_hour_in_utc(tmp_path):
    assert played(tmp_path, ["1715032800", "1715032801"])[1][0].recorded_at == datetime(
        2024, 5, 6, 22, tzinfo=UTC
    )
    assert in_time_order(["20240506_220000.png", "20240506_220001.png"])[0].recorded_at is None


@pytest.mark.parametrize("counter", ["{}", "{:03}"])
def test_pictures_that_are_numbered_within_a_second_share_it(tmp_path, counter):
    names = [f"20240506_22000{k // 4}_{counter.format(k % 4)}" for k in range(2, 13)]
    assert [frame.time_s for frame in played(tmp_path, names)[1]] == [k / 4 for k in range(11)]


@pytest.mark.parametrize(
    "names",
    [
        "000058 000059 000060 000100",
        "000001 000002 000003",
        "t0.125 t0.25 t0.5 t1.0 t10.0",
        "1.2 1.9 1.10 2.1",
        "20240506_222009_001 20240506_222009_002 20240506_222009_003",
        "20240506_222009_000 20240506_222009_010 20240506_222009_020",
        "cam_2024-05-06_000001 cam_2024-05-06_000002 cam_2024-05-06_000003",
        "a_1715032805 b_1715032800",
    ],
)
def test_other_names_play_in_the_order_of_their_numbers_at_a_guessed_rate(tmp_path, names):
    assert played(tmp_path, names.split())[0].fps_is_assumed


@pytest.mark.parametrize(
    ("names", "seconds"),
    [
        ("20.09 20.19 20.29", 10),
        ("59.45 59.55 00.05", 10),
        ("23.50 23.55 00.00", 300),
        ("2024-05-06/23/gate/59.55 2024-05-07/00/gate/00.05 2024-05-07/00/gate/00.15", 10),
        ("ch1_20240506235900 ch1_20240507000000 ch1_20240507000100", 60),
        ("2024-05-06/c_20240506-2359 2024-05-07/c_20240507-0000 2024-05-07/c_20240507-0001", 60),
        ("22.20.00-22.20.30[M] 22.20.30-22.21.00[M] 22.21.00-22.21.30[M]", 30),
        ("06-05-24_22-20-50 06-05-24_22-21-00 06-05-24_22-21-10", 10),
        ("cam_225950 cam_230000 cam_230010", 10),
        ("2024-05-31/23-59-55 2024-06-01/00-00-05 2024-06-01/00-00-15", 10),
        ("2024/05/31/235955 2024/06/01/000005 2024/06/01/000015", 10),
        ("2024-05-06/dav/21/21.59.55 2024-05-06/dav/22/22.00.05 2024-05-06/dav/22/22.00.15", 10),
        ("31-05-2024_23-59-55 01-06-2024_00-00-05 01-06-2024_00-00-15", 10),
        ("1-09-20240531235945 1-10-20240531235955 1-11-20240601000005", 10),
        ("1715032800 1715032810 1715032820", 10),
    ],
)
def test_files_named_by_the_clock_follow_each_other(names, seconds):
    paths = [PurePath(f"{name}.mp4") for name in reversed(names.split())]
    assert {pair[:2] for pair in successive(paths) if pair[2] == seconds} == {(2, 1), (1, 0)}


def test_two_cameras_are_not_mixed():
    names = ["ch1_20240506_222000", "ch2_20240506_222010", "other/ch1_20240506_222020"]
    assert not list(successive([PurePath(f"{name}.mp4") for name in names]))


def test_a_number_that_repeats_before_the_time_is_a_cameras():
    names = ["1-20240506222000", "2-20240506222005", "1-20240506222010", "2-20240506222015"]
    assert list(successive([PurePath(f"{n}.mp4") for n in names])) == [(0, 2, 10), (1, 3, 10)]


@pytest.mark.parametrize(
    ("first", "is_counter"),
    [
        *((name, True) for name in ("clip9", "2024-05-06_01", "20240506_0007", "00120001")),
        *((name, True) for name in ("20240506_222009_001", "20240506_222009_part7")),
        *((name, False) for name in ("2024-05-06", "gate_20240506", "20240506_2110")),
    ],
)
def test_a_day_or_a_minute_is_no_counter(first, is_counter):
    assert counts_files(first) == is_counter


@given(st.lists(st.text("0123459._-h", min_size=1, max_size=22), min_size=1, unique=True))
def test_any_names_are_all_played_and_their_times_never_go_back(stems):
    names = [f"20{stem}.png" for stem in stems]
    pictures = in_time_order(names)
    assert sorted(picture.name for picture in pictures) == sorted(names)
    times_s = [picture.time_s or 0 for picture in pictures]
    assert times_s == sorted(times_s)
    assert all(seconds > 0 for _, _, seconds in successive(list(map(PurePath, names))))
