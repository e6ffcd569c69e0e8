"""Settings, from CONFIG.toml, then the environment, then the command line; the last wins."""

from __future__ import annotations

import socket
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import platformdirs
from pydantic import Field, PrivateAttr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError
from pydantic_settings import EnvSettingsSource as Environment

from heattrail import InputError
from heattrail.detection.choice import check_choice
from heattrail_drivers import SourceOptions, is_camera
from heattrail_service.access.settings import AccessSettings
from heattrail_service.delivery.settings import DeliverySettings
from heattrail_service.formats.ground import GroundSpec
from heattrail_service.formats.names import NAME_PATTERN, stream_name
from heattrail_service.formats.rules import RuleList, RuleSpec
from heattrail_service.formats.site import SiteSettings, check_schedules
from heattrail_service.formats.validation import Strict, Text, describe_problems, read_toml
from heattrail_service.protocol import DetectorChoice

Speed = Annotated[float, Field(ge=0.05, le=64)]
Fraction = Annotated[float, Field(ge=0, le=1)]


class DetectorSpec(Strict):
    detector: Text | None = None
    model: Text | None = None
    classes: Annotated[list[Text], Field(max_length=1000)] | None = None
    association: Literal["default", "published"] | None = None
    min_score: Fraction | None = None
    sensitivity: Fraction | None = None
    min_size_px: float | None = None
    max_size_px: float | None = None
    min_temp_c: float | None = None
    max_temp_c: float | None = None
    ignore: list[list[tuple[float, float]]] | None = None

    def detection(self) -> dict[str, Any]:
        return self.model_dump(include=set(DetectorSpec.model_fields))

    def detector_options(self) -> dict[str, Any]:
        """As `open_detector` takes them."""
        apart = ("detector", "model", "association", "min_score")
        given = self.detection().items()
        return {key: value for key, value in given if key not in apart and value is not None}


class SourceOptionsSpec(Strict):
    fps: float | None = None
    scale: float | None = None
    offset_c: float | None = None
    unit: Text | None = None
    emissivity: float | None = None
    distance_m: float | None = None
    reflected_c: float | None = None
    air_c: float | None = None
    humidity: float | None = None
    calibration: Text | None = None

    def source_options(self) -> SourceOptions:
        return SourceOptions(**{f.name: getattr(self, f.name) for f in fields(SourceOptions)})


class StreamSpec(SourceOptionsSpec, DetectorSpec):
    id: Annotated[str, Field(pattern=NAME_PATTERN)]
    source: Annotated[Text, Field(repr=False)]  # it may hold a password
    loop: bool = False
    paused: bool = False
    speed: Speed = 1.0
    armed: bool = True
    ground: GroundSpec | None = None
    rules: RuleList = Field(default_factory=list)

    def changed(self, changes: Mapping[str, Any]) -> Self:
        try:
            return self.model_validate({**self.model_dump(), **changes})
        except ValidationError as error:
            raise InputError(describe_problems(error.errors())) from None

    def detector_choice(self, settings: Settings, configured: StreamSpec | None) -> DetectorChoice:
        """Only whoever started the service may name a model outside the models folder."""
        return DetectorChoice(
            name=self.detector,
            model=self.model,
            association=self.association,
            min_score=self.min_score,
            options=self.detector_options(),
            models_folder=str(settings.models_folder.absolute()),
            may_name_any_model=configured is not None and self.model == configured.model,
        )

    def check_playback(self) -> None:
        if self.paused and is_camera(self.source):
            raise InputError(
                f"{self.id} is a live camera, which cannot be paused: its alarms would stop. "
                "Leave paused out."
            )

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        self.source_options()
        check_choice(self.detector, model=self.model, **self.detector_options())
        if self.min_score is not None and self.detector is None:
            raise InputError("min_score is for a detector. Choose one, or leave it out.")
        return self


class Settings(BaseSettings, AccessSettings, DeliverySettings, SiteSettings):
    model_config = SettingsConfigDict(
        env_prefix="HEATTRAIL_", env_ignore_empty=True, extra="forbid", allow_inf_nan=False
    )

    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    zmq: Text = "tcp://127.0.0.1:5556"
    node: Text = Field(default_factory=socket.gethostname)
    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("heattrail"))
    media_dir: Path | None = None
    log_format: Literal["text", "json"] = "text"
    lost_timeout_s: Annotated[float, Field(gt=0)] = 30.0
    retention_days: Annotated[float, Field(gt=0)] = 90.0
    retention_mb: Annotated[float, Field(ge=1)] = 4096.0
    max_tracks_mb: Annotated[float, Field(gt=0)] = 512.0
    streams: list[StreamSpec] = []
    _command_line_ids: list[str] = PrivateAttr(default_factory=list)

    @property
    def command_line_ids(self) -> list[str]:
        return self._command_line_ids

    @property
    def media_folder(self) -> Path:
        return (self.media_dir or self.data_dir / "media").expanduser()

    @property
    def models_folder(self) -> Path:
        return (self.data_dir / "models").expanduser()

    @property
    def logins_folder(self) -> Path:
        return (self.data_dir / "logins").expanduser().absolute()

    @property
    def tracks_folder(self) -> Path:
        return (self.data_dir / "tracks").expanduser().absolute()

    @property
    def media_problem(self) -> str | None:
        """The default folder is made when it is needed; one that the user names must exist."""
        if self.media_dir is None or self.media_folder.is_dir():
            return None
        return f"The media folder {self.media_dir} does not exist. Create it."

    @model_validator(mode="after")
    def _check_streams(self) -> Self:
        names = [stream.id for stream in self.streams]
        if len(names) > self.max_streams:
            raise ValueError(
                f"There are {len(names)} streams, and max_streams is {self.max_streams}. "
                "Raise it, or share them between services."
            )
        if twice := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"Two streams have the id {twice.pop()!r}. Rename one.")
        for stream in self.streams:
            stream.check_playback()
            check_schedules(stream.rules, self.site)
        return self


def load_settings(
    config: Path | None, options: Mapping[str, Any], sources: Iterable[Mapping[str, Any]] = ()
) -> Settings:
    """`sources` are streams that need no id, and come on top of those in the file."""
    try:
        given = {name: value for name, value in options.items() if value is not None}
        merged = {**(_read_config(config) if config else {}), **Environment(Settings)(), **given}
        settings = Settings.model_validate(merged)
        configured = len(settings.streams)
        for source in sources:
            name = stream_name(source["source"], [stream.id for stream in settings.streams])
            streams = [*settings.streams, StreamSpec(**{"id": name, **source})]
            settings = Settings.model_validate({**merged, "streams": streams})
    except ValidationError as error:
        known = [
            key
            for table in (Settings, StreamSpec, RuleSpec, GroundSpec)
            for key in table.model_fields
        ]
        where = f"{config}: " if config else ""
        raise InputError(where + describe_problems(error.errors(), known)) from None
    except SettingsError as error:
        raise InputError(f'{error}. Write a list as JSON, such as ["a", "b"].') from None
    settings.command_line_ids.extend(stream.id for stream in settings.streams[configured:])
    return settings


def _read_config(path: Path) -> dict[str, Any]:
    table = read_toml(path, "Give a TOML file here, and a recording with --source.")
    _anchor_paths(table, path.absolute().parent)
    return table


def _anchor_paths(table: dict[str, Any], folder: Path) -> None:
    """Relative paths in a configuration start at its own folder, wherever the service starts."""
    streams = table.get("streams")
    for entry in [table, *(streams if isinstance(streams, list) else [])]:
        files = [key for key in Settings.model_fields if key.endswith(("_dir", "_file"))]
        for key in (*files, "source", "calibration", "model"):
            value = entry.get(key) if isinstance(entry, dict) else None
            if not isinstance(value, str) or not value or "://" in value:
                continue
            if key == "model" and not (folder / value).exists():
                continue  # a hub name, or a file in the models folder
            if key != "calibration" or value.count(":") != 2:  # not COUNTS:CELSIUS,…
                entry[key] = str(folder / Path(value).expanduser())
