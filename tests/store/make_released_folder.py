"""Makes released_folder.tar.gz: a data folder that commit d29903a wrote, and what it answered.

Run it with the packages and tests/ of that commit on PYTHONPATH. Never make it with newer code.
"""

import hashlib
import json
import os
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import tifffile

from support.discs import disc_box, disc_frame
from support.service import Service, wait_for
from support.webhook import Receiver

CONFIG = '[[streams]]\nid = "yard"\nsource = "sim://size"\npaused = true\n'
AREA = [[40, 0], [96, 0], [96, 48], [40, 48]]
RULES = [
    {"name": "gate", "kind": "line", "points": [[48, 48], [48, 0]], "alarm": True},
    {"name": "porch", "kind": "zone", "points": AREA},
    {"name": "hot", "kind": "temperature", "points": AREA, "above_c": 30, "alarm": True},
]


def write_recording(path):
    frames = [disc_frame([(20 + n, 24, 34)], size=(96, 48)).pixels for n in range(60)]
    coarse = np.stack(frames) // 50 * 50  # without noise, it packs small
    tifffile.imwrite(path, coarse, photometric="minisblack", compression="zlib")
    os.utime(path, (1_800_000_000, 1_800_000_000))  # an archive keeps whole seconds


def run(folder):
    (folder / "site.toml").write_text(CONFIG)
    with Receiver(lambda event: 503 if event["event_id"] > 4 else 204) as receiver:
        env = {"HEATTRAIL_WEBHOOK": receiver.url, "HEATTRAIL_NODE": "gatehouse"}
        with Service(folder, folder / "site.toml", env=env) as service:
            write_recording(service.media / "walk.tiff")
            service.call("PUT", "/streams/yard/rules/gate", RULES[0])
            service.add("walk", "walk.tiff", scale=0.01, fps=15, paused=True, rules=RULES)
            service.seed("walk", disc_box(20, 24), label="Füchsin")
            service.play("walk")
            wait_for(lambda: service.stream("walk")["state"] == "ended")
            older_alarm = service.call("GET", "/alarms")[1]
            service.call("POST", "/alarms/acknowledge", {"up_to": older_alarm["event_id"]})
            paths = {
                e[key] for e in service.events() if "rule" in e for key in ("snapshot", "clip")
            }
            replies = {p: service.api.get(f"{service.url}/{p}") for p in paths if p}
            answers = {
                "evidence": {
                    path: hashlib.sha256(reply.raise_for_status().content).hexdigest()
                    for path, reply in replies.items()
                },
                "delivered": [event["event_id"] for event in receiver.taken()],
                "events": service.events(),
                "alarms": service.call("GET", "/alarms"),
                "counts": service.call("GET", "/counts"),
                "rules": {s: service.call("GET", f"/streams/{s}/rules") for s in ("yard", "walk")},
            }
    (folder / "answers.json").write_text(json.dumps(answers))


with tempfile.TemporaryDirectory() as scratch, tarfile.open(sys.argv[1], "w:gz") as archive:
    run(Path(scratch))
    for name in ("site.toml", "answers.json", "data"):
        archive.add(Path(scratch) / name, name)
