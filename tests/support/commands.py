"""The real `heattrail` command."""

import contextlib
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
_FORKED_COMMANDS = ("track", "detect", "eval", "info", "record", "survey", "keys", "serve", "demo")
_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    ["heattrail_tools.cli.main", "heattrail_service.server", "support.commands"]
)


def _network():
    with contextlib.suppress(OSError):
        return Path("/proc/thread-self/ns/net").readlink()


_OUTER_NETWORK, _OUTER_ENVIRONMENT = _network(), dict(os.environ)


def _may_fork(command, environment):
    """A fork would stay outside a network namespace, and miss what only a new Python reads."""
    changed = dict(environment.items() ^ _OUTER_ENVIRONMENT.items())
    return (
        "PYTEST_CURRENT_TEST" in os.environ  # a benchmark measures the command as users start it
        and any(name in _FORKED_COMMANDS for name in command[1:2])
        and _network() == _OUTER_NETWORK
        and all(name.startswith(("HEATTRAIL_", "PYTEST_")) for name in changed)
    )


class _Fork:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, command, cwd, environment, files):
        self._command = command
        self._process = _forks.Process(target=_main, args=(command, cwd, environment, files))
        self._process.start()
        self.pid = self._process.pid
        self.terminate, self.kill = self._process.terminate, self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self._command, timeout)
        return self.poll()


def _main(command, cwd, environment, files):
    from heattrail_tools.cli.main import main

    for descriptor, file in enumerate(files, start=1):
        os.dup2(os.open(file, os.O_WRONLY), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = command
    main()


def start(arguments, stdout, stderr, cwd=".", env=None):
    """The command's process, which writes to these two files."""
    command, environment = [HEATTRAIL, *map(str, arguments)], dict(env or os.environ)
    with stdout.open("w") as out, stderr.open("w") as log:
        if _may_fork(command, environment):
            return _Fork(command, cwd, environment, (stdout, stderr))
        return subprocess.Popen(command, stdout=out, stderr=log, cwd=cwd, env=environment)


def run(*arguments, timeout=None, **options):
    if not options.keys() <= {"cwd", "env"}:
        command = [HEATTRAIL, *map(str, arguments)]
        return subprocess.run(
            command, capture_output=True, text=True, check=False, timeout=timeout, **options
        )
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("stdout", "stderr")]
        process = start(arguments, *files, **options)
        try:
            status = process.wait(timeout)
        finally:
            process.kill()
        return subprocess.CompletedProcess(arguments, status, *(file.read_text() for file in files))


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
