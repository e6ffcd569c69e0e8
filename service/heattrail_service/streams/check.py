"""`heattrail serve --check`: what can be found wrong without opening a port or a camera."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from heattrail import Engine, InputError
from heattrail_drivers import open_source
from heattrail_drivers.calibrating import calibration_file, load_constants
from heattrail_drivers.live.address import Address
from heattrail_drivers.live.drivers import driver_for, is_camera
from heattrail_service.config import Settings, StreamSpec
from heattrail_service.events.event_log import copy_of_notes
from heattrail_service.events.zeromq import keys_for
from heattrail_service.streams.health import health_lines
from heattrail_service.streams.saved import SavedStream, SavedStreams
from heattrail_service.streams.source import worker_config
from heattrail_service.worker.detection import load_detector

WITHOUT_CONSTANTS = ("rtsp", "flir", "pipe")  # only an option can give these temperatures


def problems(settings: Settings) -> Iterator[str]:
    if problem := settings.media_problem:
        yield problem
    for key, path in settings:
        if (
            key.endswith("_file")
            and not key.startswith("tls_")
            and path
            and not os.access(path.expanduser(), os.R_OK)
        ):
            yield f"{key}: {path} cannot be read. Check the path and permissions."
    try:
        keys_for(settings.zmq, settings.zmq_keys_dir)
    except InputError as error:
        yield str(error)
    for spec, configured in _streams(settings):
        try:
            yield from health_lines(spec.id, None, _rule_problems(spec, settings, configured))
        except InputError as error:
            yield f"Stream {spec.id}: {error}"


def _streams(settings: Settings) -> Iterator[tuple[StreamSpec, StreamSpec | None]]:
    """As they would start, with what was changed through the API, and as they are configured."""
    saved = SavedStreams(copy_of_notes(settings.data_dir.expanduser()), settings)
    configured = saved.configured()
    for spec in configured:
        yield SavedStream(saved, spec, is_configured=True).restored(spec), spec
    for name, spec in saved.specs.items():
        if name not in {other.id for other in configured}:
            yield spec, None


def _rule_problems(
    spec: StreamSpec, settings: Settings, configured: StreamSpec | None
) -> dict[str, str | None]:
    """Raises InputError if the whole stream cannot work."""
    config = worker_config(spec, settings, configured)
    options, folder = config.options, Path(config.media_folder) if config.is_confined else None
    engine = Engine(ground=config.ground)
    load_detector(config.detector).attach(engine, late=False)
    if is_camera(spec.source):
        address = Address.parse(spec.source)
        driver_for(address).check(address)
        if location := calibration_file(options, folder):
            load_constants(location)
        lacks_temperatures = address.scheme in WITHOUT_CONSTANTS and not options.radiometry
        inputs = replace(engine.inputs, radiometric=False if lacks_temperatures else None)
    else:
        with open_source(spec.source, confine_to=folder, **asdict(options)) as source:
            engine.fps_is_assumed = source.info.fps_is_assumed
            engine.step(next(iter(source)))
        inputs = engine.inputs
    return {rule.name: inputs.problem(rule.to_rule()) for rule in spec.rules}
