import re

import pytest

from heattrail import Box, InputError
from heattrail.detection import Detection
from heattrail.evaluation.multi import score_tracks
from heattrail_drivers.labels.mot import (
    find_sequence_info,
    read_detections,
    read_results,
    read_truth,
)
from support import needs


@pytest.fixture
def write(tmp_path):
    def written(text, name="det.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return written


@pytest.mark.parametrize(
    "text",
    [
        "1,-1,10.5,20,30,40,0.9,-1,-1,-1\n3,-1,-1,2,3,4,0.5,-1,-1,-1\n",
        "3 -1 -1 2 3 4 .5\n1.0e+00\t-1\t10.5\t20\t30\t40\t0.9\n2 -1 5 5 0 9 0.7",
        "\ufeffGate camera\r\n\r\n1;-1;10.5;20;30;40;0.9;;\r\n;;;\r\n3;-1;-1;2;3;4;0.5;;\r\n",
        "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n"
        "1,-1,10.5,20,30,40,0.9,7,7,7\n3,-1,-1,2,3,4,0.5,7,7,7",
        "X,Y,Frame,BB Left,BB Top,BB Width,BB Height,Conf,Class\n"
        "7,7,1,10.5,20,30,40,0.9,-1\n7,7,3,-1,2,3,4,0.5,-1",
        "Score,Frame,Y,X,H,W\n0.9,1,20,10.5,40,30\n0.5,3,2,-1,4,3",
    ],
)
def test_detections_are_read_however_they_were_saved(write, text):
    assert read_detections(write(text)) == {
        0: [Detection(Box(10.5, 20, 30, 40), 0.9)],
        2: [Detection(Box(-1, 2, 3, 4), 0.5)],
    }


@pytest.mark.parametrize(
    ("header", "endings", "names", "labels"),
    [
        ("frame,id,x,y,w,h,conf,class\n", ["0", "2.0"], None, ["0", "2"]),
        ("frame,id,x,y,w,h,conf,class\n", ["0", "0"], "deer\nfox\n", ["deer", "deer"]),
        ("", ["1,-1", "2,-1"], "deer\r\nfox\r\n", ["deer", "fox"]),
        ("", ["wild boar", "-1"], None, ["wild boar", None]),
        ("", ["-4.15,7.3,0", "3,7.3,0"], None, [None, None]),
        ("", ["0,0,0", "0,0,0"], None, [None, None]),
    ],
)
def test_a_class_column_gives_labels(write, header, endings, names, labels):
    if names:
        write(names, "labels.txt")
    path = write(header + "".join(f"1,-1,5,5,9,9,0.9,{ending}\n" for ending in endings))
    assert [detection.label for detection in read_detections(path)[0]] == labels


def test_a_class_of_two_words_between_tabs(write):
    assert read_detections(write("1\t-1\t5\t5\t9\t9\t0.9\twild boar"))[0][0].label == "wild boar"


def test_a_class_has_plain_spaces_and_nothing_unseen(write):
    row = "1,-1,5,5,9,9,0.9,wild\N{NO-BREAK SPACE}boar"
    assert read_detections(write(row))[0][0].label == "wild boar"
    with pytest.raises(InputError, match="control character"):
        read_detections(write(row + "\0"))


@pytest.mark.parametrize(("name", "form"), [("xyxy", "two corners"), ("fractions", "fractions")])
def test_boxes_in_another_form_are_named(name, form):
    with pytest.raises(InputError, match=form):
        read_detections(needs.data(f"cases/box_forms/{name}.txt"))


def test_the_corners_of_a_target_that_rests_are_told_by_the_picture(write):
    def resting(x, y, *rest):
        return write("\n".join(f"{n},-1,{x + n % 2},{y},{rest[0]},{rest[1]}" for n in range(1, 60)))

    assert len(read_detections(resting(100, 100, 120, 160), picture=(640, 480))) == 59
    with pytest.raises(InputError, match="two corners"):
        read_detections(resting(500, 400, 530, 470), picture=(640, 480))


OWN = [
    ["frame", "time_s", "track_id", "state", "x", "y", "w", "h", "score", "temp_max_c", "label"],
    ["4", "0.4", "1", "tracking", "20", "30", "8", "9", "0.9", "", "wild boar"],
    ["5", "0.5", "1", "lost", "20", "30", "8", "9", "0", "", ""],
    ["6", "0.6", "2", "tracking", "50", "30", "8", "9", "0.8", "", ""],
]


@pytest.mark.parametrize(
    "saved",
    [
        "\n".join(";".join(row) for row in OWN),
        "\n".join("\t".join(row) for row in OWN),
        "\n".join(", ".join(reversed(row)) for row in OWN).replace("track_id", "Track ID"),
        "\n".join(
            f'"{n or ""}",' + ",".join(f'"{c or "NA"}"' for c in r) for n, r in enumerate(OWN)
        ),
        "Night 3,,\n\n" + "\n,,,\n".join([",".join(OWN[0]).upper(), *map(",".join, OWN[1:])]),
    ],
)
def test_our_own_table_is_read_as_other_programs_save_it(write, saved):
    assert read_detections(write(saved)) == {
        4: [Detection(Box(20, 30, 8, 9), 0.9, "wild boar")],
        6: [Detection(Box(50, 30, 8, 9), 0.8)],
    }


def test_a_large_box_near_the_origin_is_not_taken_for_corners(write):
    rows = [f"{n},-1,{n},{n / 2},{80 + n % 3},{200 + n},0.9" for n in range(1, 40)]
    assert len(read_detections(write("\n".join(rows)))) == 39


@pytest.mark.parametrize(("name", "mota"), [("perfect", 1), ("deer_only", 1 / 3)])
def test_every_class_that_cvat_names_is_scored(name, mota):
    folder = needs.data("cases/cvat_classes")
    truth, result = read_truth(folder / "seq/gt/gt.txt"), read_results(folder / f"{name}.txt")
    assert score_tracks(truth, result).mota == pytest.approx(mota)


def test_an_empty_file_is_a_recording_in_which_nothing_was_found(write):
    assert read_detections(write("")) == {}


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ([-1, 0.25, 1.0004], [1, 0.25, 1]),
        ([95, 0.5, 120], [0.95, 0.005, 1]),
        ([-0.5, 0, 3], [0.3775, 0.5, 0.9526]),
    ],
)
def test_scores_on_another_scale_become_0_to_1(write, written, read):
    found = read_detections(write("".join(f"1,-1,0,0,5,5,{score}\n" for score in written)))
    assert [detection.score for detection in found[0]] == pytest.approx(read, abs=1e-4)


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_detections, "0,-1,1,2,3,4,1", "line 1: frames are counted from 1"),
        (read_detections, "1.5,-1,1,2,3,4,1", "not a whole number"),
        (read_detections, "1,-1,1,2,3,4,1\n101,-1,1,2,3,4,1", "line 2: the frame is beyond"),
        (read_detections, "1,-1,1,2,-3,4,1", "below 0"),
        (read_detections, "1,-1,nan,2,3,4,1", "NaN"),
        (read_detections, "1,2,3,4", "has 4 numbers"),
        (read_detections, "1,-1,1,2,3,4,1\n2,-1,1,5,2,3,4,1", "line 2: the row has 8 numbers"),
        (read_detections, "1;-1;1,5;2;3;4;1", "decimal comma"),
        (read_detections, "frame,id,x1,y1,x2,y2\n1,1,1,2,3,4", "two corners"),
        (read_detections, "frame,id,cx,cy,w,h\n1,1,1,2,3,4", "a centre"),
        (read_detections, "frame,id,width,height,X_center,Y_center\n1,1,1,2,3,4", "a centre"),
        (read_detections, "no boxes here", "holds text"),
        (read_detections, "1,-1,1,2,3,4,0.9\n" * 20 + "1,-1,1,2,3,4,90", "line 21: the score"),
        (read_detections, "1,-1,1,2,3,4\n" * 2001, "over 2000 boxes"),
        (read_results, "1,-1,1,2,3,4,1", "not detections"),
        (read_results, "1,5,1,2,3,4\n2,5,1,2,3,4\n1,5,9,9,3,4", "line 3: this ID already"),
        (read_truth, "1,5,1,2,3,4,1,40,1", "the class"),
        (read_truth, "1,5,1,2,3,4,0,1,1", "no target"),
    ],
    ids=lambda value: str(value)[:30] if isinstance(value, str) else value.__name__,
)
def test_a_doubtful_file_is_refused_by_line_and_cause(write, read, text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read(write(text), 100)


def test_flags_and_classes_decide_what_is_scored_and_excused(write):
    rows = [f"1,{n},1,2,3,4,{kind},1" for n, kind in enumerate(["1,1", "0,1", "0,7", "0,6"])]
    path = write("\n".join(rows))
    assert read_truth(path).scored.tolist() == [True, False, False, False]
    assert read_truth(path).excused.tolist() == [False, False, True, False]
    assert read_truth(path, mot20=True).excused.tolist() == [False, False, True, True]


@pytest.mark.parametrize("ending", ["", ",1,-1,-1,-1", ",1,-4.15,7.3,0", ",1,0,1"])
def test_labels_without_classes_are_all_targets(write, ending):
    assert read_truth(write(f"1,1,1,2,3,4{ending}")).scored.all()


def test_sequence_info_is_found_one_folder_up_however_it_was_typed(write):
    detections = write("", "det/det.txt")
    assert find_sequence_info(detections) is None
    write("\ufeff[sequence]\r\nFrameRate = 7.5 ; true\r\n  seqLength: 80\r\n", "SeqInfo.ini")
    info = find_sequence_info(detections)
    assert (info.fps, info.frames, info.width) == (7.5, 80, None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[Sequence]\nframeRate=0", "frameRate is '0'"),
        ("[Sequence]\nframeRate=29,97", "decimal point"),
        ("[Sequence]\nseqLength=7.5", "whole number"),
        ("[Other]\nframeRate=7", "no [Sequence]"),
    ],
)
def test_doubtful_sequence_info_is_refused(write, text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        find_sequence_info(write(text, "seqinfo.ini").with_name("det.txt"))
