import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heattrail import InputError
from heattrail_service.config import load_settings
from heattrail_service.delivery.channel import tls_context
from heattrail_service.delivery.discovery import identifier
from heattrail_service.delivery.topics import level


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mqtt": "anna:s3cret@broker"}, "SCHEME://"),
        ({"mqtt": "http://anna:s3cret@broker"}, "mqtts://"),
        ({"mqtt": "mqtt://anna:s3cret@broker/topic"}, "mqtts://"),
        ({"mqtt": "mqtt://broker", "mqtt_password": "s3cret"}, "mqtt_username"),
        ({"mqtt": "mqtt://anna:s3cret@broker", "mqtt_ca_file": "ca.pem"}, "no TLS"),
        ({"mqtt": "mqtts://broker", "mqtt_key_file": "own.key"}, "mqtt_cert_file"),
        ({"mqtt_discovery_prefix": "home/#"}, "mqtt_discovery_prefix"),
        ({"webhook": "receiver/s3cret"}, "http://"),
        ({"webhook": "https://anna:s3cret/x@receiver/"}, "%XX"),
        ({"webhook": "http://anna:s3cret@receiver", "webhook_token": "s3cret"}, "one of them"),
        ({"webhook_token": "Bearer s3cret"}, "token alone"),
        ({"webhook_types": ["line.cross"]}, "line.crossed"),
        ({"notify": ["json://127.0.0.1", "ntyf://anna:s3cret@127.0.0.1/a"]}, "notify[1]: Apprise"),
        ({"notify": ["tgram://s3cret"]}, "notify[0]: Apprise"),
        ({"notify": ["json://127.0.0.1/s3cret, json://127.0.0.1/b"]}, "on its own"),
        ({"notify": "tgram://s3cret"}, "notify[0]: Apprise"),  # one needs no brackets
        ({"public_url": "https://anna:s3cret@box"}, "address alone"),
    ],
)
def test_a_bad_setting_is_named_without_its_secret(options, cause):
    with pytest.raises(InputError, match=re.escape(cause)) as refusal:
        load_settings(None, options)
    assert "s3cret" not in str(refusal.value)


def test_a_certificate_file_that_is_missing_or_not_pem_is_named(tmp_path):
    with pytest.raises(InputError, match=r"ca\.pem: No such file"):
        tls_context(tmp_path / "ca.pem")
    (tmp_path / "ca.pem").write_text("no certificate")
    with pytest.raises(InputError, match="PEM"):
        tls_context(tmp_path / "ca.pem")


@given(st.lists(st.text("a_ /+#%25F\0\nü", min_size=1), min_size=2, unique=True))
def test_names_stay_apart_as_safe_levels_and_identifiers(names):
    levels, identifiers = set(map(level, names)), set(map(identifier, names))
    assert len(levels) == len(identifiers) == len(names)
    assert not re.search(r"[/+#\s\0]", "".join(levels))
    assert re.fullmatch(r"[a-zA-Z0-9_-]+", "".join(identifiers))
