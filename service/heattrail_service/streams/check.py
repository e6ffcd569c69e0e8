"""`heattrail serve --check`: what can be found wrong without opening a port or a camera."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import asdict, replace

from heattrail import Engine, InputError
from heattrail_drivers import open_source
from heattrail_drivers.calibrating import calibration_file, load_constants
from heattrail_drivers.live.address import Address
from heattrail_drivers.live.drivers import driver_for, is_camera
from heattrail_service.config import Settings, StreamSpec
from heattrail_service.events.zeromq import keys_for
from heattrail_service.streams.health import health_lines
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
    for spec in settings.streams:
        try:
            yield from health_lines(spec.id, None, _rule_problems(spec, settings))
        except InputError as error:
            yield f"Stream {spec.id}: {error}"


def _rule_problems(spec: StreamSpec, settings: Settings) -> dict[str, str | None]:
    """Raises InputError if the whole stream cannot work."""
    engine, options = (
        Engine(ground=spec.ground.to_ground() if spec.ground else None),
        spec.source_options(),
    )
    load_detector(spec.detector_choice(settings, configured=spec)).attach(engine, late=False)
    if is_camera(spec.source):
        address = Address.parse(spec.source)
        driver_for(address).check(address)
        if location := calibration_file(options, None):
            load_constants(location)
        lacks_temperatures = address.scheme in WITHOUT_CONSTANTS and not options.radiometry
        inputs = replace(engine.inputs, radiometric=False if lacks_temperatures else None)
    else:
        with open_source(spec.source, **asdict(options)) as source:
            engine.fps_is_assumed = source.info.fps_is_assumed
            engine.step(next(iter(source)))
        inputs = engine.inputs
    return {rule.name: inputs.problem(rule.to_rule()) for rule in spec.rules}
