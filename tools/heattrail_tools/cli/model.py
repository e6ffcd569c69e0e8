"""`heattrail model`: fetching, converting and training detectors."""

from __future__ import annotations

import shutil
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from heattrail import InputError
from heattrail.detection.network import hub, open_model
from heattrail_drivers.extras import require_extra
from heattrail_service.formats.files import check_targets, replacing
from heattrail_tools.cli.progress import progress

if TYPE_CHECKING:
    from heattrail_drivers.labels.coco import PictureSet

app = typer.Typer(help="Fetch, convert or train a neural detector.")

Output = Annotated[Path, typer.Option("--output", "-o", help="The ONNX file to write.")]


class Backbone(StrEnum):
    RESNET18 = "resnet18"
    RESNET50 = "resnet50"
    RESNET101 = "resnet101"


@app.command()
def fetch(
    name: Annotated[
        str | None, typer.Argument(help="OWNER/NAME; without it, a Faster R-CNN for COCO.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also save a copy, for an offline box.")
    ] = None,
) -> None:
    """Download a model from the Hugging Face hub, and print where it is."""
    path = hub.find_model(name or hub.ZOO_REPOSITORY)
    open_model(path, threads=1)  # a wrong file shows here, not on the box
    if output:
        _check_output(output, [path])
        with replacing(output) as draft:
            shutil.copyfile(path, draft)
    print(output or path)


@app.command()
def export(
    source: Annotated[
        str,
        typer.Argument(
            help="fasterrcnn_resnet50_fpn or fasterrcnn_resnet50_fpn_v2; a checkpoint of "
            "torchvision's Faster R-CNN; or a DETR model, such as facebook/detr-resnet-50."
        ),
    ],
    output: Output,
    names: Annotated[
        list[str] | None, typer.Option("--class", help="A checkpoint's classes, from label 1 on.")
    ] = None,
    megapixels: Annotated[
        float, typer.Option(min=0.01, max=8, help="Frames are scaled to this. More is slower.")
    ] = 0.3072,  # 640×480, which a CPU can afford
) -> None:
    """Convert a PyTorch detector to a model file."""
    require_extra("train")
    _check_output(output, [source])
    with replacing(output) as draft:
        from heattrail_tools.training.export import export_model

        export_model(source, draft, names, round(megapixels * 1e6))
    print(output)


@app.command()
def train(
    annotations: Annotated[
        Path, typer.Argument(help="A COCO JSON file, or a YOLO folder or data.yaml.")
    ],
    output: Output,
    backbone: Annotated[
        Backbone, typer.Option(case_sensitive=False, help="Deeper is slower.")
    ] = Backbone.RESNET18,
    weights: Annotated[
        str | None,
        typer.Option(
            help="The start: thermal (resnet18's default), a ResNet file or hub name, or none."
        ),
    ] = None,
    validation: Annotated[
        Path | None, typer.Option(help="Labels to score on, in place of a part of ANNOTATIONS.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="By default 1,000, and more for large sets.")
    ] = None,
    device: Annotated[str | None, typer.Option(help="By default cuda if present, or cpu.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
) -> None:
    """Fine-tune Faster R-CNN on your own pictures."""
    require_extra("train")
    labels, other = _read_labels(annotations)
    if validation:
        whole, part = _read_labels(validation)
        other = part or whole
    pictures = [each.path for each in labels.pictures + (other.pictures if other else ())]
    _check_output(output, [annotations, validation, weights, *pictures])
    with replacing(output) as draft:
        from heattrail_tools.training.job import Training, TrainingOptions

        options = TrainingOptions(backbone.value, weights, steps, device, seed)
        training = Training(labels, other, options)
        with progress("Training", lambda: training.steps) as advance:
            score = training.run(draft, advance)
    print(
        f"Validation AP at IoU 0.5 on {score.pictures} pictures: {score.as_recorded:.3f}; "
        f"with altered contrast and noise: {score.altered:.3f}"
    )


def _read_labels(path: Path) -> tuple[PictureSet, PictureSet | None]:
    """The pictures to train on, and those that the set itself keeps for validation."""
    from heattrail_drivers.labels.coco import read_coco
    from heattrail_drivers.labels.yolo import YAML_SUFFIXES, read_yolo

    if path.is_dir() or path.suffix.lower() in YAML_SUFFIXES:
        return read_yolo(path)
    return read_coco(path), None


def _check_output(output: Path, inputs: list[str | Path | None]) -> None:
    if output == Path("-") or (output.exists() and not output.is_file()):
        raise InputError(f"A model cannot be written to {output}. Name a file.")
    check_targets([output], inputs)
