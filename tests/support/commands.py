"""The real `heattrail` command."""

import csv
import io
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from heattrail import Box

HEATTRAIL = str(Path(sys.executable).with_name("heattrail"))


# Importing takes longer than most commands, so these are forked from a process that has done it.
_FORKED_COMMANDS = ("track", "detect", "eval", "info", "record", "survey", "keys")
_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["heattrail_tools.cli.main", "support.commands"])


def run(*arguments, **options):
    command = [HEATTRAIL, *map(str, arguments)]
    if arguments and arguments[0] in _FORKED_COMMANDS and options.keys() <= {"cwd", "timeout"}:
        return _run_forked(command, **options)
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def _run_forked(command, cwd=".", timeout=None):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("stdout", "stderr")]
        process = _forks.Process(target=_main, args=(command, cwd, dict(os.environ), files))
        process.start()
        try:
            process.join(timeout)
            if (status := process.exitcode) is None:
                raise subprocess.TimeoutExpired(command, timeout)
        finally:
            process.kill()
        return subprocess.CompletedProcess(command, status, *(file.read_text() for file in files))


def _main(command, cwd, environment, files):
    from heattrail_tools.cli.main import main

    for descriptor, file in enumerate(files, start=1):
        os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = command
    main()


def output(*arguments, **options):
    result = run(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def refusal(*arguments, **options):
    """The one line with which a command turns its input down."""
    result = run(*arguments, timeout=60, **options)
    assert result.returncode != 0
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def box_of(fields):
    return Box(*(float(fields[key]) for key in "xywh"))
