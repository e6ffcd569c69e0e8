"""Which track IDs the people of a simulated scene were given."""

import functools
from collections import defaultdict

from heattrail.detection import Detection
from heattrail_drivers import SourceOptions
from heattrail_drivers.sim import open_sim


def scene(address):
    source = open_sim(f"sim://{address}", SourceOptions())
    source.truth = functools.cache(source.truth)  # it draws every figure
    return source


def true_detections(source, index):
    return [Detection(one.box, 0.95) for one in source.truth(index) if one.visible > 0.6]


def ids_by_person(source, seen):
    """`seen` has the boxes by ID for each frame's index. Only those who stand clear count."""
    ids = defaultdict(set)
    for index, boxes in seen.items():
        people = source.truth(index)
        for person in people:
            if sum(other.box.iou(person.box) > 0 for other in people) == 1:
                ids[person.id] |= {key for key, box in boxes.items() if box.iou(person.box) > 0.5}
    return dict(ids)


def started(steps):
    return [e.track.id for step in steps for e in step.events if e.type == "track.started"]
