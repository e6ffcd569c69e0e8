import numpy as np
import pytest

from heattrail import InputError, LinearCalibration, UnitCalibration


def test_counts_times_scale_is_kelvin():
    celsius = LinearCalibration(0.04).to_celsius(np.uint16([6791, 65_535]))
    assert celsius.dtype == np.float32 and celsius == pytest.approx([-1.51, 2348.25], abs=1e-3)


@pytest.mark.parametrize("scale", [0, -0.01, 100, float("nan")])
def test_a_scale_that_no_camera_has_is_refused(scale):
    with pytest.raises(InputError, match="kelvin per count"):
        LinearCalibration(scale)


@pytest.mark.parametrize(
    ("unit", "body"), [("celsius", 37), ("kelvin", 310.15), ("fahrenheit", 98.6)]
)
def test_each_unit_gives_celsius_and_no_data_marks_give_nan(unit, body):
    celsius = UnitCalibration(unit).to_celsius(np.float32([body, -9999, np.inf, np.nan]))
    assert celsius[0] == pytest.approx(37, abs=1e-3) and np.isnan(celsius[1:]).all()


def test_an_unknown_unit_lists_the_known_ones():
    with pytest.raises(InputError, match="celsius, kelvin, fahrenheit"):
        UnitCalibration("rankine")


def test_the_offset_is_the_temperature_of_count_0():
    calibration = LinearCalibration(0.1, offset_c=-100)
    assert calibration.to_celsius(np.uint16([0, 1370, 3000])) == pytest.approx([-100, 37, 200])
    assert calibration.range_c == (-100, 6453.5)


def test_absolute_zero_and_the_no_data_count_are_no_readings():
    calibration, counts = LinearCalibration(0.01, no_data_count=65_535), np.uint16([0, 65_535])
    assert np.isnan(calibration.to_celsius(counts)).all()
    assert not calibration.is_saturated(counts).any()


@pytest.mark.parametrize(
    ("calibration", "counts", "flagged"),
    [
        (LinearCalibration(0.01), [65_534, 65_535], [False, True]),
        (LinearCalibration(0.04, max_count=16_383), [16_382, 16_383], [False, True]),
        (LinearCalibration(0.04), [16_382, 16_383], [False, True]),
        (LinearCalibration(0.04), [16_383, 16_384], [False, False]),  # so it is no 14-bit camera
        (LinearCalibration(0.02), [16_382, 16_383], [False, False]),  # that would end at 55 °C
    ],
)
def test_the_highest_count_is_saturated_and_keeps_its_temperature(calibration, counts, flagged):
    assert calibration.is_saturated(np.uint16(counts)).tolist() == flagged
    assert np.isfinite(calibration.to_celsius(np.uint16(counts))).all()
