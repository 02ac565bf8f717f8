import asyncio
import threading
from contextlib import ExitStack

import httpx
import pytest
from aiohttp.test_utils import TestServer

from earlyrisk.ledger.database import open_ledger
from earlyrisk.web.access import Access
from earlyrisk.web.server import application
from tests.web.browsers import chromium
from tests.web.trial import TOKEN


@pytest.fixture(scope="module")
def serve():
    """Serve a ledger on a free loopback port, and return its address."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    def wait(job):
        return asyncio.run_coroutine_threadsafe(job, loop).result()

    with ExitStack() as cleanup:

        def start(db, access=None, only=(), **options):
            engine = open_ledger(db)
            server = TestServer(application(engine, access or Access("127.0.0.1", TOKEN), only, **options))
            wait(server.start_server())
            cleanup.callback(engine.dispose)
            cleanup.callback(lambda: wait(server.close()))
            return str(server.make_url("/"))

        yield start
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture(scope="module")
def client():
    """A script that has the token."""
    with httpx.Client(trust_env=False, verify=False, headers={"Authorization": f"Bearer {TOKEN}"}) as client:
        yield client


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("downloads")) as page:
        yield page


@pytest.fixture
def page(browser):
    """A script error, a failed request or one that the page's policy blocked fails the test."""
    browser.emulate(1280)
    yield browser
    complaints = browser.complaints()
    browser.get("about:blank")
    browser.complaints()
    assert complaints == []
