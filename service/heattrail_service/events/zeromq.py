"""The ZeroMQ publisher."""

from __future__ import annotations

from pathlib import Path

import zmq
from zmq.auth.thread import ThreadAuthenticator

from heattrail import InputError
from heattrail_service.access.curve import Keys
from heattrail_service.access.settings import is_loopback

HIGH_WATER_MARK = 1000
FLUSH_MS = 500
MAX_SUBSCRIPTION_BYTES = 1024


def keys_for(address: str, keys_dir: Path | None) -> Keys | None:
    """Only an address that no other machine reaches may go without."""
    scheme, _, place = address.partition("://")
    if scheme not in ("tcp", "ipc"):  # multicast has no CURVE, and would be sent in the clear
        raise InputError(f"ZeroMQ cannot use {address}. Give --zmq tcp://HOST:PORT or ipc://PATH.")
    if keys_dir is not None:
        return Keys(keys_dir)
    if scheme == "ipc" or is_loopback(place.rpartition(":")[0].strip("[]")):
        return None
    raise InputError(
        f"Without keys ZeroMQ has no access control, so {address} is refused. "
        "Make them with `heattrail keys DIR` and set zmq_keys_dir, "
        "or give --zmq tcp://127.0.0.1:PORT or ipc://PATH."
    )


class Publisher:
    """Never blocks: a subscriber that is HIGH_WATER_MARK messages behind misses the next ones."""

    def __init__(self, address: str, keys_dir: Path | None = None) -> None:
        keys = keys_for(address, keys_dir)
        address = address.replace("tcp://localhost:", "tcp://127.0.0.1:")
        self._context = zmq.Context()
        # XPUB also tells of new subscribers, who can then be sent the state without a wait.
        self._socket = self._context.socket(zmq.XPUB)
        self._socket.set(zmq.XPUB_VERBOSE, 1)
        self._socket.set(zmq.SNDHWM, HIGH_WATER_MARK)
        self._socket.set(zmq.MAXMSGSIZE, MAX_SUBSCRIPTION_BYTES)
        self._socket.set(zmq.IPV6, "[" in address)
        self._doorkeeper = None
        if keys is not None:
            self._doorkeeper = ThreadAuthenticator(self._context)
            self._doorkeeper.configure_curve_callback(credentials_provider=keys)
            self._doorkeeper.start()
            self._socket.set(zmq.CURVE_SERVER, 1)
            self._socket.set(zmq.CURVE_SECRETKEY, keys.secret)
        try:
            self._socket.bind(address)
        except zmq.ZMQError as error:
            self.close()
            cause = zmq.strerror(error.errno or 0)
            raise InputError(
                f"Cannot publish on {address}: {cause}. Choose another --zmq."
            ) from None
        self.address = self._socket.get_string(zmq.LAST_ENDPOINT)

    def send(self, topic: str, text: str) -> None:
        self._socket.send_multipart([topic.encode(), text.encode()], zmq.NOBLOCK)

    def new_subscriptions(self) -> list[bytes]:
        """The topic prefixes that were subscribed to since the last call."""
        prefixes = []
        while self._socket.poll(0):
            notice = self._socket.recv()
            if notice.startswith(b"\x01"):
                prefixes.append(notice[1:])
        return prefixes

    def close(self) -> None:
        self._socket.close(linger=FLUSH_MS)
        if self._doorkeeper is not None:  # last, since without it any key is admitted
            self._doorkeeper.stop()
        self._context.term()
