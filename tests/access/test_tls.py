import asyncio
import json
import re
import ssl
import subprocess

import httpx
import pytest
from websockets.asyncio.client import connect

from heattrail import InputError
from heattrail_service.api.connections import tls_context
from heattrail_service.config import load_settings
from support.broker import certificate
from support.commands import HEATTRAIL
from support.needs import program
from support.service import PATIENCE_S


async def first_message(url, **options):
    """The threaded client reads and writes one TLS socket at once, which can hang it."""
    async with connect(url, proxy=None, open_timeout=PATIENCE_S, **options) as socket:
        return json.loads(await socket.recv())


def test_https_is_served_directly(tmp_path):
    cert, key = certificate(tmp_path)
    trust = ssl.create_default_context(cafile=cert)
    (tmp_path / "site.toml").write_text(
        f'port = 0\nzmq = "tcp://127.0.0.1:*"\ndata_dir = "data"\ntoken = "s3cret"\n'
        f'tls_cert_file = "{cert.name}"\ntls_key_file = "{key.name}"\n'
    )
    command = [HEATTRAIL, "serve", tmp_path / "site.toml", "--source", "sim://size", "--paused"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as service:
        try:
            url = re.search(r"https://\S+/", service.stdout.readline())[0] + "api/v1"
            bearer = {"Authorization": "Bearer s3cret"}
            reply = httpx.post(f"{url}/session", headers=bearer, verify=trust, trust_env=False)
            assert "Secure" in reply.headers["Set-Cookie"]
            wss = f"{url.replace('https', 'wss')}/ws"
            first = asyncio.run(first_message(wss, ssl=trust, additional_headers=bearer))
            assert first["type"] == "tracks"
            with pytest.raises(httpx.TransportError):
                httpx.get(url.replace("https", "http"), trust_env=False)
        finally:
            service.terminate()
        assert service.wait(PATIENCE_S) == 0


def test_files_that_cannot_serve_name_their_fault(tmp_path):
    (cert, key), (_, other_key) = certificate(tmp_path), certificate(tmp_path, "other")
    locked, both = tmp_path / "locked.key", tmp_path / "both.pem"
    lock = ["pkey", "-in", key, "-out", locked, "-aes128", "-passout", "pass:word"]
    subprocess.run([program("openssl"), *lock], check=True)
    both.write_text(cert.read_text() + key.read_text())
    assert tls_context(load_settings(None, {"tls_cert_file": both}))
    for cert_file, key_file, cause in [
        (tmp_path / "none.pem", key, "No such file.*tls_cert_file"),
        (cert, tmp_path, "directory.*tls_key_file"),
        (cert, other_key, "is not the key of"),
        (cert, locked, "has a passphrase"),
        (cert, None, "its PEM key as tls_key_file"),
        (key, cert, "Give a PEM certificate"),
    ]:
        with pytest.raises(InputError, match=cause):
            tls_context(load_settings(None, {"tls_cert_file": cert_file, "tls_key_file": key_file}))
