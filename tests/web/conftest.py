import asyncio
import threading
from contextlib import ExitStack

import pytest
from aiohttp.test_utils import TestServer

from earlyrisk.ledger.database import open_ledger
from earlyrisk.web.server import application, guard


@pytest.fixture(scope="module")
def serve():
    """Serve a ledger on a free loopback port, and return its address."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    def wait(job):
        return asyncio.run_coroutine_threadsafe(job, loop).result()

    with ExitStack() as cleanup:

        def start(db, checks=None, only=()):
            engine = open_ledger(db)
            server = TestServer(application(engine, checks or guard("127.0.0.1", None), only))
            wait(server.start_server())
            cleanup.callback(engine.dispose)
            cleanup.callback(lambda: wait(server.close()))
            return str(server.make_url("/"))

        yield start
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()
