import pytest

from .rig import rigged


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def rig(tmp_path, anyio_backend):
    async with rigged(tmp_path) as made:
        yield made
