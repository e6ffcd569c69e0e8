"""The unit, the files that go with it, and the backup of a running service."""

import io
import subprocess
import sys
import tarfile

from heattrail import Box
from support import needs
from support.commands import HEATTRAIL
from support.service import Service, wait_for

FOLDER = needs.REPOSITORY / "deploy" / "systemd"


def analyze(folder, *arguments):
    """systemd insists that the program exists, so the unit gets the one under test."""
    unit = folder / "heattrail.service"
    text = (FOLDER / unit.name).read_text()
    unit.write_text(text.replace("/opt/heattrail/bin/heattrail", HEATTRAIL))
    command = [needs.program("systemd-analyze"), *arguments, unit]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def back_up(folder):
    command = [sys.executable, FOLDER / "backup.py", folder]
    return subprocess.run(command, capture_output=True, check=False)


def test_systemd_knows_every_line_of_the_unit(tmp_path):
    result = analyze(tmp_path, "verify")
    assert result.returncode == 0, result.stderr
    assert "heattrail" not in result.stderr  # an unknown key is only a warning


def test_the_unit_is_exposed_by_at_most_2_of_10(tmp_path):
    result = analyze(tmp_path, "security", "--offline=true", "--threshold=20")
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_running_services_backup_restores_and_reuses_no_id(tmp_path):
    def newest_event_id():
        return service.events("order=desc&limit=1")[0]["event_id"]

    def seed():
        box = {"x": 300, "y": 280, "w": 40, "h": 120}
        return service.call("POST", "/streams/yard/tracks", {"box": box})["id"]

    rule = {"name": "warm", "kind": "temperature", "above_c": -20}
    rule["points"] = [[0, 0], [99, 0], [99, 99], [0, 99]]
    with Service(tmp_path) as service:
        service.add("yard", "sim://walkers", rules=[rule])
        (alarm,) = wait_for(lambda: service.events("type=temperature.alarm"))
        snapshot_path = f"/events/{alarm['event_id']}/snapshot.jpg"
        snapshot = service.api.get(snapshot_path).raise_for_status().content
        service.add("take", "sim://size", paused=True)
        service.seed("take", Box(300, 200, 40, 40))
        kept = service.api.get("/streams/take/tracks.csv").text
        backup = back_up(service.data)
        assert backup.returncode == 0, backup.stderr
        id_at_backup = newest_event_id()
        last_track_id = seed()
        wait_for(lambda: newest_event_id() > id_at_backup)
        last_event_id = newest_event_id()

    with tarfile.open(fileobj=io.BytesIO(backup.stdout)) as archive:
        archive.extractall(tmp_path / "new" / "data", filter="data")
        assert archive.getmember("heattrail.db").mode == 0o600
        assert not [name for name in archive.getnames() if name.endswith("-wal")]
    with Service(tmp_path / "new") as service:
        assert service.call("GET", f"/events/{alarm['event_id']}") == alarm
        assert service.api.get(snapshot_path).content == snapshot
        assert service.call("GET", "/streams/yard/rules/warm")["above_c"] == -20
        assert (service.api.get("/streams/take/tracks.csv").text, kept.count("\n")) == (kept, 2)
        assert seed() > last_track_id
        run = service.events("order=desc&limit=1")[0]["run"]
        assert run != alarm["run"]
        assert min(e["event_id"] for e in service.events() if e["run"] == run) > last_event_id


def test_a_backup_of_the_wrong_folder_fails_and_changes_nothing(tmp_path):
    result = back_up(tmp_path)
    assert (result.returncode, result.stdout) == (1, b"")
    assert b"holds no heattrail.db" in result.stderr
    assert not list(tmp_path.iterdir())
