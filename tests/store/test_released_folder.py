"""A data folder that the released version wrote opens whole. See make_released_folder.py."""

import hashlib
import json
import tarfile
from pathlib import Path

from support.discs import disc_box
from support.service import Service, wait_for
from support.webhook import Receiver


def test_a_data_folder_of_the_released_version_opens_whole(tmp_path):
    with tarfile.open(Path(__file__).with_name("released_folder.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    old = json.loads((tmp_path / "answers.json").read_text())
    arguments = (tmp_path / "site.toml", "--retention-days", 1e6)
    with (
        Receiver() as receiver,
        Service(tmp_path, *arguments, env={"HEATTRAIL_WEBHOOK": receiver.url}) as service,
    ):
        assert service.events()[: len(old["events"])] == old["events"]
        for path, digest in old["evidence"].items():
            content = service.api.get(f"{service.url}/{path}").content
            assert hashlib.sha256(content).hexdigest() == digest
            plain = service.api.get(f"{service.url}/{path}?overlay=false")
            assert plain.status_code == 404 and "only with the overlay" in plain.text
        assert {Path(path).suffix for path in old["evidence"]} == {".jpg", ".mp4"}
        assert service.call("GET", "/alarms") == old["alarms"]
        assert [
            count for count in service.call("GET", "/counts") if count["type"] != "zone.left"
        ] == old["counts"]

        streams = service.call("GET", "/streams")
        assert [(s["id"], s["state"]) for s in streams] == [("yard", "paused"), ("walk", "ended")]
        assert (streams[1]["position"], streams[1]["scale"], streams[1]["fps"]) == (59, 0.01, 15)
        old["rules"]["walk"][1]["counts"]["left"] += 1  # when that service stopped
        for stream, old_rules in old["rules"].items():
            rules = service.call("GET", f"/streams/{stream}/rules")
            for rule, old_rule in zip(rules, old_rules, strict=True):
                lasting = old_rule.keys() - {"occupancy", "temp_c"}
                assert {k: rule[k] for k in lasting} == {k: old_rule[k] for k in lasting}

        assert service.seed("walk", disc_box(79, 24))["id"] > 1
        due = service.events(f"after={old['delivered'][-1]}")
        wait_for(lambda: receiver.taken()[: len(due)] == due)
        assert "store" not in service.api.get(f"{service.url}/healthz").text
