"""`heattrail serve` and `heattrail demo`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from heattrail import InputError
from heattrail_tools.cli.detector_options import MinScoreOption, parsed, with_detector_options
from heattrail_tools.cli.options import Command, Given, option_group, with_source_options

if TYPE_CHECKING:
    from heattrail_service.config import Settings

DEMO = {
    "id": "demo",
    "source": "sim://walkers?seed=1",
    "detector": "thermal",
    "rules": [
        {"name": "path", "kind": "line", "points": [[200, 480], [200, 295]]},
        {
            "name": "porch",
            "kind": "zone",
            "points": [[440, 295], [610, 295], [610, 380], [440, 380]],
            "dwell_s": 4,
        },
        {
            "name": "door",
            "kind": "temperature",
            "points": [[500, 205], [550, 205], [550, 285], [500, 285]],
            "above_c": 30,
        },
    ],
}

ConfigArgument = Annotated[
    Path | None,
    typer.Argument(metavar="[CONFIG.toml]", envvar="HEATTRAIL_CONFIG", show_default=False),
]
CheckOption = Annotated[
    bool, typer.Option("--check", help="Only check the configuration, its files and its models.")
]

with_service_options = option_group(
    "options",
    "Service",
    source=(list[str], "A source to start with. Repeat it for more."),
    loop=(bool, "Play each --source again and again."),
    paused=(bool, "Hold each --source at its first frame."),
    host=(str, "The address to listen on (127.0.0.1). Beyond loopback, a token is required."),
    port=(int, "The HTTP port (8000); 0 picks a free one."),
    zmq=(str, "Where ZeroMQ publishes (tcp://127.0.0.1:5556)."),
    mqtt=(str, "A broker to publish to, as mqtt://HOST:PORT or mqtts://HOST:PORT."),
    data_dir=(Path, "Where the service keeps its files (the user's data folder)."),
    media_dir=(Path, "The only folder that the API opens files in (media/ in the data folder)."),
    allowed_host=(list[str], "A name by which a proxy or a network reaches the service."),
    log_format=(str, "text (the default), or json for one object a line."),
    tls_cert_file=(Path, "Serve HTTPS with this PEM certificate."),
    tls_key_file=(Path, "Its key, if that is in another file."),
    root_path=(str, "The sub-path under which a proxy serves it, such as /thermal."),
    zmq_keys_dir=(Path, "Encrypt ZeroMQ with the keys that `heattrail keys` made there."),
    node=(str, "This machine's name in messages (its host name)."),
    lost_timeout_s=(float, "End a seeded track that has been lost for this long (30)."),
    retention_days=(float, "Delete events, with their evidence, at this age (90)."),
    retention_mb=(float, "Keep events and evidence within this many MiB (4096)."),
)


def _command(title: str, streams: list[Given]) -> Command:
    @with_source_options
    @with_detector_options
    @with_service_options
    def run(
        config: ConfigArgument = None,
        check: CheckOption = False,
        min_score: MinScoreOption = None,
        *,
        options: Given,
        detector_options: Given,
        source_options: Given,
    ) -> None:
        if min_score is not None:
            detector_options["min_score"] = min_score
        settings = _settings(config, options, source_options | parsed(detector_options), streams)
        _check(settings) if check else _serve(settings)

    run.__doc__ = title
    return run


serve = _command("Run the service: console, REST, WebSocket, MJPEG and ZeroMQ.", [])
demo = _command("Run the service on a simulated night scene, with a detector and rules.", [DEMO])


def _serve(settings: Settings) -> None:
    import asyncio

    from heattrail_service import server
    from heattrail_service.formats import logs

    if settings.log_format == "json":
        logs.log_as_json(node=settings.node)
    asyncio.run(server.serve(settings))


def _check(settings: Settings) -> None:
    from heattrail_service.api.connections import tls_context
    from heattrail_service.streams.check import problems

    tls_context(settings)
    if found := list(problems(settings)):
        raise InputError(" ".join(found))
    print(f"The configuration is good. Streams: {len(settings.streams)}.")


def _settings(
    config: Path | None, options: Given, source_options: Given, built_in: list[Given]
) -> Settings:
    from heattrail_service.config import load_settings

    sources = options.pop("source", [])
    source_options |= {name: options.pop(name) for name in ("loop", "paused") if name in options}
    if source_options and not sources:
        raise InputError(
            "Source and detector options apply to --source, and there is none. "
            "For a stream in CONFIG.toml, set them in its [[streams]] table."
        )
    options["allowed_hosts"] = options.pop("allowed_host", None)
    specs = [{"source": s, **source_options} for s in sources]
    return load_settings(config, options, [*built_in, *specs])
