"""PETS09-S2L1's labels as tracks, against a count that shares no code with the rules."""

import numpy as np
import pytest

from heattrail import Box, State, Track
from heattrail.rules import Line
from heattrail.rules.book import Rulebook
from support import needs

FPS = 7
# Name: the axis that is crossed (0 for x), where, and the line's two ends along the other axis.
LINES = {
    "x200": (0, 200, 576, 0),
    "x384": (0, 384, 576, 0),
    "x550": (0, 550, 576, 0),
    "y300": (1, 300, 0, 768),
    "short": (0, 450, 330, 200),
}


@pytest.fixture(scope="module")
def labels():
    return np.loadtxt(needs.data("multi/PETS09-S2L1/gt/gt.txt"), delimiter=",")


def worked_out(labels, axis, at, *ends, sway_px):
    """Each line is drawn so that its right side has the larger coordinate."""
    found = []
    for person in np.unique(labels[:, 1]):
        rows = labels[labels[:, 1] == person]
        rows = rows[rows[:, 0].argsort()]
        feet = np.c_[rows[:, 2] + rows[:, 4] / 2, rows[:, 3] + rows[:, 5]]
        across, along = feet[:, axis], feet[:, 1 - axis]
        changes = []
        for n in np.flatnonzero(np.diff(across >= at)):
            if changes and abs(across[changes[-1] + 1 : n + 1] - at).max() < sway_px:
                changes.pop()
            else:
                changes.append(n)
        for n in changes:
            share = (at - across[n]) / (across[n + 1] - across[n])
            if min(ends) <= along[n] + share * (along[n + 1] - along[n]) <= max(ends):
                found.append((int(person), "right" if across[n] < at else "left"))
    return sorted(found)


def counted(labels, axis, at, *ends):
    points = tuple((at, end) if axis == 0 else (end, at) for end in ends)
    events = []
    book = Rulebook(events.append)
    book.replace([Line("line", points, size=(768, 576))])
    for frame in range(1, 796):
        tracks = [
            Track(int(row[1]), frame, State.TRACKING, Box(*row[2:6]), (0, 0), 1)
            for row in labels[labels[:, 0] == frame].tolist()
        ]
        book.step(tracks, frame / FPS)
    book.conclude()
    return sorted((event.track.id, event.direction) for event in events)


@pytest.mark.parametrize("name", ["x550", "y300"])
def test_a_line_counts_every_change_of_side(labels, name):
    expected = worked_out(labels, *LINES[name], sway_px=0)
    assert len(expected) > 30
    assert counted(labels, *LINES[name]) == expected


@pytest.mark.parametrize("name", ["x200", "x384", "short"])
def test_except_where_someone_turns_back_within_half_a_bodys_width(labels, name):
    expected = worked_out(labels, *LINES[name], sway_px=15)
    assert 10 < len(expected) < len(worked_out(labels, *LINES[name], sway_px=0))
    assert counted(labels, *LINES[name]) == expected
