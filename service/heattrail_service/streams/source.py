"""What a stream's source may reach, and the trial of a new one."""

from __future__ import annotations

import asyncio
import re
from dataclasses import replace

import msgspec

from heattrail import InputError
from heattrail_drivers import is_camera, redacted
from heattrail_drivers.calibrating import calibration_file
from heattrail_drivers.live.address import HIDDEN, Address
from heattrail_service import protocol
from heattrail_service.config import Settings, StreamSpec
from heattrail_service.logins import LoginRecord
from heattrail_service.streams.lifecycle import LOADING_LIMIT_S
from heattrail_service.streams.process import WorkerProcess

ONE_CLIENT = ("gige:", "usb:")  # the stream itself keeps a trial away from these cameras
LEFT_AS_IT_WAS = "The stream is left as it was."
_HIDDEN_PART = re.compile(rf"[:/=]{re.escape(HIDDEN)}(?=[@&]|\Z)")
_HIDDEN_FIELD = re.compile(rf"(\w+=){re.escape(HIDDEN)}(?=&|\Z)")


def worker_config(
    spec: StreamSpec, settings: Settings, configured: StreamSpec | None
) -> protocol.WorkerConfig:
    """For a worker that follows no other. Only the configuration may name any file."""
    media, options = settings.media_folder.absolute(), spec.source_options()
    is_network = is_camera(spec.source) and not protocol.is_pipe(spec.source)
    is_free = configured is not None and (spec.source == configured.source or is_network)
    is_as_configured = configured is not None and spec.calibration == configured.calibration
    if is_free and not is_as_configured and (file := calibration_file(options, media)):
        options = replace(options, calibration=str(media / file.given))  # `check_change` has
    return protocol.WorkerConfig(
        stream_id=spec.id,
        source=spec.source,
        options=options,
        media_folder=str(media),
        logins_folder=str(settings.logins_folder),
        is_confined=not is_free,
        max_tracks_mb=settings.max_tracks_mb,
        max_pixels=settings.max_pixels,
        detector=spec.detector_choice(settings, configured),
        rules=[rule.model_dump() for rule in spec.rules],
        ground=spec.ground.model_dump() if spec.ground else None,
        paused=spec.paused,
        loop=spec.loop,
        speed=spec.speed,
        lost_timeout_s=settings.lost_timeout_s,
        json_logs=settings.log_format == "json",
    )


async def check_change(
    before: StreamSpec,
    spec: StreamSpec,
    settings: Settings,
    configured: StreamSpec | None,
    has_frames: bool,
) -> None:
    """Raises InputError unless the new source works. The stream runs on meanwhile."""
    if protocol.is_pipe(spec.source) and spec.source == before.source:
        raise protocol.Conflict("A pipe cannot be opened again. Restart with the new options.")
    file = calibration_file(spec.source_options(), settings.media_folder)
    if file and not (configured and spec.calibration == configured.calibration):
        file.resolve()  # raises for one outside the media folder
    if is_same_camera(spec.source, before.source) and spec.source.lower().startswith(ONE_CLIENT):
        return
    LoginRecord(settings.logins_folder, spec.source).forget()
    status = await _first_status(worker_config(spec, settings, configured))
    may_be_absent = not has_frames or spec.source == before.source
    if status.error and not (may_be_absent and status.state == "reconnecting"):
        raise InputError(f"{status.error} {LEFT_AS_IT_WAS}")


async def _first_status(config: protocol.WorkerConfig) -> protocol.Status:
    outcome: asyncio.Future[protocol.Status] = asyncio.get_running_loop().create_future()

    def hear(message: protocol.Report | None) -> None:
        if message == protocol.NO_FRAME_YET or outcome.done():
            return
        if isinstance(message, protocol.Status):
            outcome.set_result(message)

    config = msgspec.structs.replace(config, rules=[])
    worker = WorkerProcess(config, hear, lambda cause: hear(protocol.Status("failed", cause)))
    try:
        return await asyncio.wait_for(outcome, LOADING_LIMIT_S)
    except TimeoutError:
        return protocol.Status("failed", f"No frame came within {LOADING_LIMIT_S:g} s.")
    finally:
        await worker.stop("the trial is over")


def is_same_camera(one: str, other: str) -> bool:
    if not (is_camera(one) and is_camera(other)):
        return False
    try:
        addresses = Address.parse(one), Address.parse(other)
    except InputError:
        return False
    return len({(address.scheme, address.host.lower(), address.port) for address in addresses}) == 1


def with_passwords(given: str, stored: str) -> str:
    """`given`, with the secrets that replies hide put back. They go to no other camera."""
    if given == redacted(stored):
        return stored
    if not (is_camera(given) and _HIDDEN_PART.search(given)):
        return given
    login, at, place = given.rpartition("@")
    has_hidden_login = bool(_HIDDEN_PART.search(login))
    refusal = InputError(
        "The password is kept only for the same camera, port and user. Type it again."
    )
    stored_login, _, stored_place = stored.rpartition("@")

    def secret(field: re.Match[str]) -> str:
        if not (found := re.search(rf"\b{field[1]}[^&]*", stored_place)):
            raise refusal
        return found[0]

    if has_hidden_login and login != redacted(stored).rpartition("@")[0]:
        raise refusal
    whole = (stored_login if has_hidden_login else login) + at + _HIDDEN_FIELD.sub(secret, place)
    if not is_same_camera(whole, stored):
        raise refusal
    return whole
