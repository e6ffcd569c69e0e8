"""Basic and Digest login (RFC 2617), and keeping the password out of what a server says."""

from __future__ import annotations

import base64
import hashlib
import re
import secrets
from urllib.parse import quote

from heattrail_drivers.live.address import HIDDEN, Address, redacted

_MAX_SHOWN = 1000  # characters; longer than any honest line
_HASHES = {"MD5": "md5", "SHA-256": "sha256"}
_FIELD = re.compile(r'\b(\w{1,16}) ?= ?(?:"([^"]*)"|([^\s,"]*))')


class Login:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._challenge: dict[str, str] | None = None  # empty for Basic
        self._uses = 0
        self._is_given_up = False
        self.has_worked = False

    @property
    def was_asked_for(self) -> bool:
        return self._challenge is not None

    def accept(self, challenges: list[str]) -> bool:
        """Whether to answer one of these. Digest comes first, since it hides the password.

        A second challenge means a wrong password, unless it calls the nonce stale. Some cameras
        change the nonce without saying so, so a password that has just worked gets one more try.
        """
        if self._address.user is None:
            return False
        may_try, self.has_worked = self.has_worked or not self.was_asked_for, False
        for challenge in challenges:
            fields = {m[1].lower(): m[2] or m[3] or "" for m in _FIELD.finditer(challenge)}
            is_digest = challenge.lower().startswith("digest") and "nonce" in fields
            is_new = fields.get("nonce") != (self._challenge or {}).get("nonce")
            is_due = (may_try and is_new) or fields.get("stale", "").lower() == "true"
            if is_digest and is_due and fields.get("algorithm", "MD5").upper() in _HASHES:
                self._challenge, self._uses = fields, 0
                return True
        if not self.was_asked_for and any(text.lower().startswith("basic") for text in challenges):
            self._challenge = {}
            return True
        return False

    def give_up(self) -> None:
        self._is_given_up = True

    def headers(self, method: str, url: str) -> dict[str, str]:
        """Nothing until the server has asked."""
        if self._challenge is None or self._is_given_up:
            return {}
        if not self._challenge:
            return {"Authorization": f"Basic {self._basic()}"}
        return {"Authorization": f"Digest {self._digest(self._challenge, method, url)}"}

    def scrubbed(self, text: str) -> str:
        """A server's line as it may be shown. Servers repeat URLs and logins."""
        if password := self._address.password:
            text = text.replace(self._basic(), HIDDEN)
            either = (f"(?:{re.escape(c)}|(?i:{_escaped(c)}))" for c in password)
            text = re.sub("".join(either), HIDDEN, text)
        text = re.sub(r"\b\w{1,16}://\S+", lambda url: redacted(url[0]), text[:_MAX_SHOWN])
        return "".join(c if c.isprintable() else "?" for c in text)

    def _basic(self) -> str:
        return base64.b64encode(f"{self._address.user}:{self._address.password}".encode()).decode()

    def _digest(self, challenge: dict[str, str], method: str, url: str) -> str:
        def hashed(*parts: str) -> str:
            name = _HASHES[challenge.get("algorithm", "MD5").upper()]
            return hashlib.new(name, ":".join(parts).encode()).hexdigest()

        user, realm, nonce = (
            self._address.user or "",
            challenge.get("realm", ""),
            challenge["nonce"],
        )
        quoted = {"username": user, "realm": realm, "nonce": nonce, "uri": url}
        quoted |= {"opaque": challenge["opaque"]} if "opaque" in challenge else {}
        bare = {"algorithm": challenge["algorithm"]} if "algorithm" in challenge else {}
        salt = [nonce]
        if "auth" in re.split(r"[ ,]+", challenge.get("qop", "")):
            self._uses += 1
            bare |= {"qop": "auth", "nc": f"{self._uses:08x}"}
            quoted["cnonce"] = secrets.token_hex(8)
            salt += [bare["nc"], quoted["cnonce"], "auth"]
        secret = hashed(user, realm, self._address.password or "")
        quoted["response"] = hashed(secret, *salt, hashed(method, url))
        quoted["username"] = re.sub(r'(["\\])', r"\\\1", user)
        fields = [f'{name}="{value}"' for name, value in quoted.items()]
        return ", ".join(fields + [f"{name}={value}" for name, value in bare.items()])


def _escaped(character: str) -> str:
    return "".join(f"%{byte:02x}" for byte in character.encode())


def in_request(text: str) -> str:
    """A path or query with nothing that could end the request line."""
    return quote(text, safe="%/?&=:;,@+$!*'()[]")
