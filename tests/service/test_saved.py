"""A change to a configured stream lasts until that part of the configuration changes."""

import pytest

from heattrail_service.config import load_settings
from heattrail_service.streams.saved import SavedStream, SavedStreams

pytestmark = pytest.mark.anyio


def line(name, x):
    return {"name": name, "kind": "line", "points": [[x, 0], [x, 99]]}


TABLE = {"id": "yard", "source": "yard.tiff", "rules": [line("a", 1), line("b", 2), line("c", 3)]}


def start(rig, table=None, typed=()):
    """The stream as a service with this configuration would start it, or None."""
    settings = load_settings(None, {"streams": [table] if table else []}, typed)
    all_saved = SavedStreams(rig.hub.store, settings)
    for spec in all_saved.configured():
        saved = SavedStream(all_saved, spec, is_configured=True)
        return saved, saved.restored(spec)
    return None


def places(spec):
    return {rule.name: rule.points[0][0] for rule in spec.rules}


async def test_each_change_lasts_until_its_own_part_is_configured_otherwise(rig, caplog):
    saved, spec = start(rig, TABLE)
    rules = [line("a", 10), line("c", 3), line("d", 40)]
    saved.save(spec.changed({"speed": 2, "detector": "warm", "min_size_px": 9, "rules": rules}))
    _, spec = start(rig, TABLE)
    assert (spec.speed, spec.min_size_px, places(spec)) == (2, 9, {"a": 10, "c": 3, "d": 40})

    _, spec = start(rig, {**TABLE, "speed": 4, "rules": [line("a", 1), line("b", 5), line("c", 6)]})
    assert (spec.speed, spec.detector) == (4, "warm")
    assert places(spec) == {"a": 10, "b": 5, "c": 6, "d": 40}
    assert "the change to speed is dropped" in caplog.text

    assert start(rig, TABLE)[1].speed == 1  # what gave way does not come back
    _, spec = start(rig, {**TABLE, "source": "another.tiff"})
    assert (spec.detector, places(spec)) == (None, {"a": 1, "b": 2, "c": 3})


async def test_a_deleted_stream_stays_away_until_its_table_changes(rig, caplog):
    start(rig, TABLE)[0].erase()
    assert (start(rig, TABLE), "was deleted" in caplog.text) == (None, True)
    assert start(rig, {**TABLE, "loop": True})
    assert start(rig, TABLE)


async def test_a_command_line_brings_its_stream_back_as_paused_as_it_says(rig):
    typed = [{"source": "yard.tiff", "paused": True}]
    saved, spec = start(rig, typed=typed)
    saved.save(spec.changed({"paused": False, "rules": [line("a", 1)]}))
    saved, spec = start(rig, typed=typed)
    assert (spec.paused, places(spec)) == (True, {"a": 1})
    saved.erase()
    assert places(start(rig, typed=typed)[1]) == {}


async def test_the_rules_alarms_and_cover_of_store_format_1_are_taken_over(rig):
    store = rig.hub.store
    store.saved("rules", dict).set("yard", {"view": "yard.tiff", "rules": [line("old", 7)]})
    store.saved("alarms_on", list).set("yard", ["motor"])
    store.saved("blind", bool).set("yard", True)
    for _ in range(2):
        saved, spec = start(rig, TABLE)
        checkpoint = saved.checkpoint()
        assert (places(spec)["old"], checkpoint.alarms_on, checkpoint.blind) == (
            7,
            ("motor",),
            True,
        )


async def test_a_deletion_in_store_format_1_holds_although_tables_have_gained_keys(rig):
    rules = [{**rule, "alarm": False} for rule in TABLE["rules"]]
    table = {**TABLE, "loop": False, "paused": False, "speed": 1.0, "rules": rules}
    rig.hub.store.saved("deleted", dict).set("yard", table)
    assert start(rig, TABLE) is None
