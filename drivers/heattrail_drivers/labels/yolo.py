"""Pictures labelled in YOLO's form: a text file beside each picture, or in a labels/ folder."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from heattrail import Box, InputError
from heattrail.evaluation.detection import LabelledBox
from heattrail_drivers import open_source
from heattrail_drivers.labels.coco import LabelledPicture, PictureSet
from heattrail_drivers.labels.rows import Row
from heattrail_drivers.labels.text import class_name, read_text
from heattrail_drivers.suffixes import PICTURE_SUFFIXES

YAML_SUFFIXES = (".yaml", ".yml")
_NAME_LISTS = ("classes.txt", "obj.names", "labels/classes.txt", "images/classes.txt")
_LARGEST_YAML_BYTES = 2**20
_SLACK = 0.05  # labelling tools let a box reach a little past the picture
_FORM = "Give the class, then the centre's x and y, the width and the height, from 0 to 1."


def read_yolo(path: Path) -> tuple[PictureSet, PictureSet | None]:
    """The training pictures, and those for validation if the set names any.

    `path` is a data set's YAML file, or a folder with one, or a folder with classes.txt.
    """
    if path.is_dir():
        found = sorted(each for each in path.iterdir() if each.suffix.lower() in YAML_SUFFIXES)
        if len(found) > 1:
            raise InputError(f"{path} holds {found[0].name} and {found[1].name}. Name one of them.")
        if not found:
            return _read_set(_pictures(path), _listed_names(path), path), None
        path = found[0]
    fields = _read_yaml(path)
    names = _stated_names(fields.get("names"), path)
    train, validation = (_split(fields, key, path) for key in ("train", "val"))
    held = sorted(set(validation) - set(train))
    return _read_set(train or _pictures(path.parent), names, path), (
        _read_set(held, names, path) if held and train else None
    )


def _read_yaml(path: Path) -> dict[str, Any]:
    if len(text := read_text(path)) > _LARGEST_YAML_BYTES:
        raise InputError(f"{path} is over 1 MiB. Give the data set's data.yaml.")
    try:
        fields = yaml.load(text, yaml.BaseLoader)  # all is text, so a class may be called `no`
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not YAML: {' '.join(str(error).split())[:200]}") from None
    return fields if isinstance(fields, dict) else {}


def _stated_names(names: object, path: Path) -> dict[str, str]:
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    names = names if isinstance(names, dict) else {}
    if not names or not all(isinstance(name, str) and name.strip() for name in names.values()):
        raise InputError(f"{path} does not name its classes. Add a line such as `names: [person]`.")
    return {number: class_name(name, path) for number, name in names.items()}


def _listed_names(folder: Path) -> dict[str, str]:
    for name in _NAME_LISTS:
        if (path := folder / name).is_file():
            return _stated_names(
                list(filter(None, map(str.strip, read_text(path).splitlines()))), path
            )
    raise InputError(f"{folder} has no data.yaml or classes.txt to name its classes. Add one.")


def _split(fields: dict[str, Any], key: str, path: Path) -> list[Path]:
    """An entry is a folder, or a text file of pictures' paths, or a list of those."""
    entries = fields.get(key) or []
    pictures = []
    for entry in entries if isinstance(entries, list) else [entries]:
        place = _located(str(entry), path, str(fields.get("path", "")))
        if place.is_dir():
            pictures += _pictures(place)
        else:
            lines = filter(None, map(str.strip, read_text(place).splitlines()))
            pictures += [_located(line, place) for line in lines]
    return pictures


def _located(entry: str, named_in: Path, root: str = "") -> Path:
    """A path from another machine, or Roboflow's `../train`, is tried with fewer leading parts."""
    parts = Path(entry.replace("\\", "/")).parts
    for start in range(len(parts) + (not parts)):
        for folder in (named_in.parent / root, named_in.parent):
            if (place := folder.joinpath(*parts[start:])).exists():
                return place.resolve()
    raise InputError(f"{named_in} names {entry!r}, which does not exist. Correct the path.")


def _pictures(folder: Path) -> list[Path]:
    return sorted(
        each
        for each in folder.rglob("[!.]*")
        if each.suffix.lower() in PICTURE_SUFFIXES and each.is_file()
    )


def _read_set(paths: Sequence[Path], names: dict[str, str], source: Path) -> PictureSet:
    pictures = []
    for path in paths:
        with open_source(path) as opened:
            size = opened.info.width, opened.info.height
        boxes = (_box(row, names, *size) for row in _rows(path))
        pictures.append(LabelledPicture(path, *size, tuple(b for b in boxes if b.box.area)))
    if not (used := {box.label for each in pictures for box in each.boxes}):
        raise InputError(
            f"{source} labels no box in its {len(paths)} pictures. Put NAME.txt beside each "
            "picture, or in a labels/ folder beside images/."
        )
    return PictureSet(tuple(pictures), tuple(dict.fromkeys(n for n in names.values() if n in used)))


def _rows(picture: Path) -> Iterator[Row]:
    """A picture without a label file shows only background."""
    places = [picture.with_suffix(".txt")]
    for folder in picture.parents:
        if folder.name.lower() == "images":
            inner = picture.relative_to(folder).with_suffix(".txt")
            places += [folder.with_name(name) / inner for name in ("labels", "Labels")]
    if path := next((each for each in places if each.is_file()), None):
        for line, text in enumerate(read_text(path).splitlines(), 1):
            if cells := text.split():
                yield Row(path, line, cells)


def _box(row: Row, names: dict[str, str], width: int, height: int) -> LabelledBox:
    kind, *shares = (row.number(place, _FORM) for place in range(len(row.cells)))
    if f"{kind:g}" not in names:
        raise row.fault(f"there is no class {kind:g}. The classes are {', '.join(names)[:80]}.")
    is_outline = len(shares) >= 6 and len(shares) % 2 == 0
    if not (is_outline or len(shares) == 4):
        raise row.fault(f"the row has {len(row.cells)} numbers. {_FORM}")
    if not all(-_SLACK <= share <= 1 + _SLACK for share in shares):
        raise row.fault(f"the numbers are not shares of the picture's size. {_FORM}")
    xs, ys = [x * width for x in shares[::2]], [y * height for y in shares[1::2]]
    if is_outline:
        box = Box(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))
    else:
        box = Box.around(xs[0], ys[0], max(xs[1], 0), max(ys[1], 0))
    return LabelledBox(box, names[f"{kind:g}"])
