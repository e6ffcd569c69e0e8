import random
import time
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from astral import Observer, sun

from heattrail import InputError
from heattrail.schedule import Schedule, Site
from heattrail_service.formats.rules import RuleSpec
from heattrail_service.formats.site import check_schedules

OSLO, TROMSO = Site("Europe/Oslo", 59.9, 10.7), Site("Europe/Oslo", 69.65, 18.96)
FRIDAY = "2026-01-16"


def spans(entries, day, site=OSLO, days=1, step_minutes=10):
    """When it holds, from noon to noon, as the site's clocks show it."""
    schedule, step = Schedule(entries), timedelta(minutes=step_minutes)
    noon = datetime.fromisoformat(f"{day}T12:00").replace(tzinfo=site.zone)
    when, end = noon.astimezone(UTC), (noon + timedelta(days=days)).astimezone(UTC)
    changes, was_on = [], False
    while when <= end:
        if (is_on := when < end and schedule.covers(when, site)) != was_on:
            changes.append(when)
        when, was_on = when + step, is_on
    return list(zip(changes[::2], changes[1::2], strict=True))


def said(entries, day=FRIDAY, site=OSLO, **options):
    found = spans(entries, day, site, **options)
    return ", ".join("-".join(f"{site.local(t):%a %H:%M}" for t in span) for span in found)


def hours(entries, day, site=OSLO):
    return sum((end - start).total_seconds() for start, end in spans(entries, day, site)) / 3600


@pytest.mark.parametrize(
    "typed",
    [
        *("22:00-06:00", " 22:00 \u2013 6:00 ", "22-6", "2200-0600", "22.00-06.00", "22h-6h"),
        *("10pm-6am", "10 PM to 6 AM", "from 22:00 until 06:00", "22:00:00-06:00:00"),
        *("daily 22h00-06h00", "Every day: 22:00-06:00", "mon-sun 22:00-06:00", "22-6 Fri"),
        *("22:00-24:00, 00:00-06:00", "10pm-midnight and 12am-6am", "Thurs.-Sat. 22-6"),
    ],
)
def test_a_night_runs_across_midnight_however_it_is_typed(typed):
    assert said(typed) == "Fri 22:00-Sat 06:00"


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ("sat,sun 00:00-24:00", "Sat 00:00-Mon 00:00"),
        ("Saturday & Sunday", "Sat 00:00-Mon 00:00"),
        ("weekends 0-0", "Sat 00:00-Mon 00:00"),
        ("sun to mon noon-1pm", "Sun 12:00-Sun 13:00"),
        ("sat 9-5pm", "Sat 09:00-Sat 17:00"),
        ("weekdays 18:00-07:00", "Fri 18:00-Sat 07:00"),  # a period belongs to the day of its start
        (["mon-fri 18:00-07:00", "sat sun"], "Fri 18:00-Mon 00:00"),
        ("sun sunset-sunrise", "Sun 16:00-Mon 09:00"),
    ],
)
def test_weekdays(entries, expected):
    assert said(entries, days=3) == expected


@pytest.mark.parametrize(
    "typed",
    [
        *("", "night", "22:00", "22:00-", "25:00-06:00", "22:60-06:00", "13pm-6am", "22:0-6"),
        *("s 22-6", "mon-22-6", "22-6-7", "sunset", "sunset+30-sunrise", "sunset+9h-sunrise"),
        *("mon 8-12, tue 9-13", "22:00-06:00 UTC", "not sat", "12345-6"),
        *("8-11pm", "10:30-6am", "12-6am"),
    ],
)
def test_what_cannot_be_read_is_refused_and_never_half_read(typed):
    with pytest.raises(InputError, match="cannot be read"):
        Schedule([typed])


def test_any_text_is_read_or_refused():
    words = "mon", "sun", "sunset", "dawn", "noon", "22", "6", ":00", "30", "pm", "to", *"mh--+,"
    rng = random.Random(0)
    for _ in range(2000):
        typed = "".join(rng.choice(words) + rng.choice(["", " "]) for _ in range(rng.randint(1, 6)))
        try:
            assert Schedule(typed).covers(datetime(2026, 1, 1, tzinfo=UTC), OSLO) in (True, False)
        except InputError as error:
            assert "cannot be read" in str(error)


def test_daylight_saving_makes_a_night_shorter_and_longer_and_keeps_its_ends():
    for eve, night_h, changed_h in ("2026-03-28", 7, 0), ("2026-10-24", 9, 2):
        assert said("22:00-06:00", eve) == "Sat 22:00-Sun 06:00"
        assert (hours("22:00-06:00", eve), hours("02:00-03:00", eve)) == (night_h, changed_h)
    assert said("02:30-06:00", "2026-03-28") == "Sun 03:00-Sun 06:00"


def test_without_a_timezone_the_machines_holds(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "America/New_York")
        time.tzset()
        name, nights = Site().zone_name, spans("22:00-06:00", "2026-03-07", Site())
    time.tzset()
    assert name == "America/New_York"
    assert nights == spans("22:00-06:00", "2026-03-07", Site("america/new york"))


@pytest.mark.parametrize(
    ("site", "day"),
    [
        (OSLO, "2026-03-28"),
        (OSLO, "2026-10-24"),
        (Site("Australia/Sydney", -33.87, 151.21), "2026-01-16"),
        (Site("Pacific/Kiritimati", 1.87, -157.4), "2026-06-01"),  # a day ahead of its sun
    ],
)
def test_a_night_runs_from_sunset_to_sunrise(site, day):
    observer, eve = Observer(site.latitude, site.longitude), date.fromisoformat(day)
    ((start, end),) = spans("sunset-sunrise", day, site, step_minutes=1)
    morning = sun.sunrise(observer, eve + timedelta(days=1), ZoneInfo(site.timezone))
    assert abs(start - sun.sunset(observer, eve, ZoneInfo(site.timezone))) < timedelta(minutes=2)
    assert abs(end - morning) < timedelta(minutes=2)


def test_the_sun_goes_with_offsets_twilight_and_clock_times():
    assert said("Sunset + 30 min - sunrise-1h") == "Fri 16:30-Sat 08:10"
    assert said("dusk-dawn") == "Fri 16:50-Sat 08:10"
    assert said(["sunset-23:00", "06:00-sunrise"]) == "Fri 16:00-Fri 23:00, Sat 06:00-Sat 09:10"
    assert said(["sunset-22:00", "06:00-sunrise"], "2026-06-20") == ""  # and not the whole day
    reykjavik = Site("Atlantic/Reykjavik", 64.15, -21.94)  # whose sun sets after midnight
    assert said("sat sunset-sunrise", "2026-06-20", reykjavik) == "Sun 00:10-Sun 03:00"


def test_a_polar_summer_has_no_night_and_a_polar_winter_no_day():
    for day, night_h in ("2026-06-20", 0), ("2026-12-20", 24):
        assert hours("sunset-sunrise", day, TROMSO) == night_h
        assert hours("sunrise-sunset", day, TROMSO) == 24 - night_h
    assert hours("sunset-sunrise", "2026-06-20", Site("UTC", -90, 0)) == 24


def test_every_moment_of_an_arctic_year_is_day_or_night_as_the_sun_stands():
    night, day, observer = (
        Schedule("sunset-sunrise"),
        Schedule("sunrise-sunset"),
        Observer(69.65, 18.96),
    )
    for number in range(0, 365 * 24, 61):
        when = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=number)
        is_down = sun.elevation(observer, when, with_refraction=False) < -0.833
        assert (night.covers(when, TROMSO), day.covers(when, TROMSO)) == (is_down, not is_down)


def test_a_longitude_on_the_wrong_side_is_refused_and_far_corners_of_a_zone_are_not():
    for zone, longitude in ("America/New_York", -74), ("Australia/Perth", 115.9):
        with pytest.raises(InputError, match=f"so give {longitude}"):
            Site(zone, 30, -longitude)
    for zone, longitude in ("Asia/Shanghai", 74), ("Pacific/Kiritimati", -157), ("UTC", 120):
        assert Site(zone, 30, longitude).longitude == longitude


def rule(kind="line", **fields):
    return RuleSpec(name="a", kind=kind, points=[(0.0, 0.0), (99.0, 0.0), (99.0, 99.0)], **fields)


def test_a_clock_that_is_set_takes_effect_at_once():
    fence = rule(alarm=True, schedule=["sunset-sunrise"])
    clock = "1970-01-01T00:00Z", "2026-06-20T12:00Z", "2026-06-19T23:00Z", "2099-06-20T12:00Z"
    alarms = [fence.is_alarm("line.crossed", datetime.fromisoformat(t), OSLO) for t in clock]
    assert alarms == [True, False, True, False]


def test_which_events_are_alarms():
    def alarms(spec, *events, hour=23, armed=True):
        when = datetime(2026, 1, 16, hour, tzinfo=OSLO.zone)
        return [event for event in events if spec.is_alarm(event, when, OSLO, armed=armed)]

    visit, heat = (
        ("zone.entered", "zone.dwell", "zone.left"),
        ("temperature.alarm", "temperature.clear"),
    )
    zone = rule("zone", alarm=True, dwell_s=5.0, schedule="22-6")
    assert alarms(zone, *visit) == ["zone.entered", "zone.dwell"]
    assert alarms(zone, *visit, hour=12) == alarms(zone, *visit, armed=False) == []
    assert alarms(rule("zone"), *visit) == []
    assert alarms(rule("zone", dwell_s=5.0, dwell_only=True), *visit) == ["zone.dwell"]
    assert alarms(rule("zone", schedule="22-6"), "zone.entered") == ["zone.entered"]
    assert alarms(rule("zone", schedule="22-6", alarm=False), *visit) == []
    motor = rule("temperature", above_c=80.0, schedule=["22-6"])
    assert alarms(motor, *heat, armed=False) == ["temperature.alarm"]
    assert alarms(motor, *heat, hour=12) == []


def test_the_sun_without_a_place_is_refused_and_never_silences_a_rule():
    fence = rule(alarm=True, schedule=["sunset-sunrise"])
    with pytest.raises(InputError, match="latitude and longitude"):
        check_schedules([fence], Site())
    assert fence.is_alarm("line.crossed", datetime(2026, 6, 20, 12, tzinfo=UTC), Site())
