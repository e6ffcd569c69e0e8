import json
import stat
import subprocess
import sys

import pytest
import zmq
import zmq.auth

from heattrail import InputError
from heattrail_service.access.curve import make_pairs
from heattrail_service.events.zeromq import Publisher
from support import commands
from support.needs import REPOSITORY
from support.network import loopback_only
from support.service import Service, until


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_keys_are_private_and_never_overwritten(tmp_path):
    folder = tmp_path / "keys"
    assert "client.key_secret" in commands.output("keys", folder)
    first = contents(folder)
    assert set(first) == {"server.key", "server.key_secret", "client.key", "client.key_secret"}
    with pytest.raises(InputError, match="--client"):
        make_pairs(folder, ["client"])
    for names in (["new", "client"], ["Server"], ["../up"]):
        with pytest.raises(InputError):
            make_pairs(folder, names)
    assert contents(folder) == first
    commands.output("keys", folder, "--client", "gimbal")
    assert first.items() < contents(folder).items()
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_only_known_keys_hear_anything(tmp_path):
    keys = tmp_path / "keys"
    make_pairs(keys, ["client", "revoked"])
    (keys / "damaged.key").write_text("public-key\n")

    def subscriber(pair):
        server = zmq.auth.load_certificate(keys / "server.key")[0]
        return service.subscribe(
            curve_publickey=pair[0], curve_secretkey=pair[1], curve_serverkey=server
        )

    def pair_of(name):
        return zmq.auth.load_certificate(keys / f"{name}.key_secret")

    options = ("--zmq", "tcp://0.0.0.0:5556", "--zmq-keys-dir", keys)
    with (
        loopback_only(),
        Service(tmp_path, *options, "--source", "sim://size", "--paused") as service,
    ):
        service.zmq_address = "tcp://127.0.0.1:5556"
        (keys / "revoked.key").unlink()
        make_pairs(keys, ["later"])
        strangers = [
            service.subscribe(),
            *map(subscriber, [zmq.curve_keypair(), pair_of("revoked")]),
        ]
        until(subscriber(pair_of("later")), type="tracks")
        script = [sys.executable, REPOSITORY / "examples/newest_state.py", "size"]
        script += ["--keys", keys / "client.key_secret", keys / "server.key"]
        with subprocess.Popen(script, stdout=subprocess.PIPE) as example:
            state = json.loads(example.stdout.readline())
            example.kill()
        assert state["frame"] == 0
        assert [stranger.poll(400) for stranger in strangers] == [0, 0, 0]


@pytest.mark.parametrize("address", ["tcp://0.0.0.0:*", "tcp://*:*", "tcp://[::]:*", "tcp://lo:*"])
def test_beyond_loopback_it_is_refused_without_keys(address):
    with pytest.raises(InputError, match="heattrail keys DIR"):
        Publisher(address)


@pytest.mark.parametrize("text", [None, "", 'public-key = "a"\nsecret-key = "b"', "public-key"])
def test_a_missing_or_damaged_key_names_the_remedy(tmp_path, text):
    if text is not None:
        (tmp_path / "server.key_secret").write_text(text)
    with pytest.raises(InputError, match="heattrail keys"):
        Publisher("tcp://127.0.0.1:*", tmp_path)
