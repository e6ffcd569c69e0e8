import pytest

from heattrail import Box, InputError
from heattrail_drivers.labels.mot import read_truth
from heattrail_drivers.labels.mot.targets import Stretch, read_targets


def read(folder, text):
    """ID 7 is labelled in frames 2, 3 and 5 of 6."""
    (folder / "gt.txt").write_text("".join(f"{n},7,{n},20,30,40,1\n" for n in (2, 3, 5)))
    (folder / "targets.csv").write_text(text)
    return read_targets(folder / "targets.csv", read_truth(folder / "gt.txt"), 6)


@pytest.mark.parametrize(
    "text",
    [
        "id,first_frame,last_frame\n7,3,5\n",
        "7,3,5",
        "My target list\n\n7 3 5.0\n",
        "\ufeffTargets;;\r\nStart;End;Track ID;Note\r\n3;5;7;behind a pole\r\n;;;\r\n",
    ],
)
def test_a_row_gives_the_labels_of_its_frames(tmp_path, text):
    (stretch,) = read(tmp_path, text)
    first, last = (Box(*box) for box in read_truth(tmp_path / "gt.txt").paths.boxes[1:])
    assert stretch == Stretch(7, 2, [first, None, last])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,first_frame,last_frame\n", "lists 0 targets"),
        ("id,first_frame,length\n7,2,3", "line 2: the columns are not"),
        ("7,2,5\n7,2", "line 2: the row has only 2"),
        ("id,first,last\n7,n/a,5\n7,2,5", "'7,n/a,5' above it is neither"),
        ("7,2.5,5", "not a whole number"),
        ("7,0,5", "Count from 1 to 6"),
        ("7,2,7", "Count from 1 to 6"),
        ("7,5,2", "first before the last"),
        ("8,2,5", "no box for ID 8 in frame 2"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)
