import pytest

from sources.http import Web
from sources.kalshi import Kalshi
from tests.support.kalshi import FakeKalshi


@pytest.fixture
async def fake():
    async with FakeKalshi() as fake:
        yield fake


@pytest.fixture
async def web():
    web = Web()
    yield web
    await web.close()


@pytest.fixture
def kalshi(web, fake):
    return Kalshi(web, url=fake.url, rps=1e6)
