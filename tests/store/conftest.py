import pytest

from support.discs import write_flicker


@pytest.fixture
def busy_config(tmp_path):
    """About twenty temperature events a second, without end."""
    flicker_tiff = write_flicker(tmp_path / "flicker.tiff")
    config = tmp_path / "busy.toml"
    config.write_text(
        f'[[streams]]\nid = "motor"\nsource = "{flicker_tiff}"\nscale = 0.01\nloop = true\n'
        "fps = 1\nspeed = 60\n"
        '[[streams.rules]]\nname = "hot"\nkind = "temperature"\nabove_c = 60\n'
        "points = [[0, 0], [64, 0], [64, 48], [0, 48]]\n"
    )
    return config


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def quick_rounds(monkeypatch):
    """For a store in the test's own process."""
    monkeypatch.setattr("heattrail_service.events.store.ROUND_S", 0.02)
    monkeypatch.setattr("heattrail_service.events.event_log.RETRY_S", 0.05)
