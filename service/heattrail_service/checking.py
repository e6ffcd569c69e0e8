"""`heattrail serve --check`: what can be found wrong without opening a port or a camera."""

from __future__ import annotations

import os
from collections.abc import Iterator

from heattrail import InputError
from heattrail.rules import check_source
from heattrail_drivers import open_source
from heattrail_drivers.calibrating import calibration_file, load_constants
from heattrail_drivers.live.address import Address
from heattrail_drivers.live.drivers import driver_for, is_camera
from heattrail_drivers.options import SourceOptions
from heattrail_service.api.connections import tls_context
from heattrail_service.events.zeromq import keys_for
from heattrail_service.streams.settings import Settings, StreamSpec
from heattrail_service.worker.detecting import load_detector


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
        tls_context(settings)
        keys_for(settings.zmq, settings.zmq_keys_dir)
    except InputError as error:
        yield str(error)
    for spec in settings.streams:
        try:
            _check_stream(spec, settings)
        except InputError as error:
            yield f"Stream {spec.id}: {error}"


def _check_stream(spec: StreamSpec, settings: Settings) -> None:
    folder, options = str(settings.models_folder), spec.source_options()
    detector = load_detector(**spec.detection(), models_folder=folder, any_model=True).detector
    if is_camera(spec.source):
        address = Address.parse(spec.source)
        driver_for(address).check(address)
        if location := calibration_file(SourceOptions(**options), None):
            load_constants(location)
        return
    with open_source(spec.source, **options) as source:
        size = source.info.width, source.info.height
        check_source([rule.to_rule() for rule in spec.rules], source.info.radiometric, size)
        if detector is not None:
            detector.detect(next(iter(source)))
