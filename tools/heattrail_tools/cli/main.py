"""The entry point, which turns a user's mistake into one line."""

from __future__ import annotations

import io
import logging
import os
import signal
import sys
from typing import Annotated

import cv2
import typer

from heattrail import InputError
from heattrail_tools.cli import (
    detect,
    evaluate,
    info,
    keys,
    model,
    probe,
    record,
    serve,
    survey,
    track,
)
from heattrail_tools.cli.progress import LogAboveProgress

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
app.command("demo")(serve.demo)
app.command("serve")(serve.serve)
for command in (info.info, probe.probe, track.track, detect.detect, record.record):
    app.command()(command)
app.command()(survey.survey)
app.command()(keys.keys)
app.command("eval")(evaluate.evaluate)
app.add_typer(model.app, name="model")


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Track targets in thermal cameras and recordings, with their temperatures."""
    if version:
        from importlib import metadata

        print("heattrail", metadata.version("heattrail"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def main() -> None:
    logging.basicConfig(format="%(levelname)s: %(message)s", handlers=[LogAboveProgress()])
    for package in ("heattrail", "heattrail_service", "heattrail_tools"):
        logging.getLogger(package).setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may not suit the terminal
    cv2.setNumThreads(1)  # patches are small, and threads cost more than they save
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that files are cleaned up
    try:
        status = app(standalone_mode=False)
        sys.stdout.flush()
    except typer.TyperException as error:
        status = _complain(f"{error.format_message().rstrip('.')}. See --help.", error.exit_code)
    except InputError as error:
        status = _complain(str(error))
    except BrokenPipeError:  # as after `| head`; Python would complain again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        status = _complain(f"{where}{error.strerror or error}.")
    except (KeyboardInterrupt, typer.Abort):
        status = 130
    sys.exit(status)


def _complain(message: str, status: int = 1) -> int:
    print("heattrail:", " ".join(message.splitlines()), file=sys.stderr)
    return status
