import sys

import pytest

from tests.stream.rig import Rig


@pytest.fixture(autouse=True)
def cached_bytecode(monkeypatch, tmp_path_factory):
    """These tests start a hundred processes, and compiling the libraries is most of a start."""
    if sys.dont_write_bytecode:
        monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.getbasetemp() / "bytecode"))


@pytest.fixture
def rig(servers, postgres_url, light_bundle, tmp_path, monkeypatch):
    servers.up()
    for name, value in servers.kafka.login.items():
        monkeypatch.setenv(name, value)
    rig = Rig(servers.urls | {"db": postgres_url}, light_bundle, tmp_path)
    yield rig
    rig.close()
    servers.up()
    with rig.admin() as admin:
        admin.delete_topics(list(rig.topics.names.values()), raise_errors=False)


@pytest.fixture
def command(rig, cli, monkeypatch):
    """The command line, pointed at the rig's servers."""
    for name, url in rig.environment.items():
        monkeypatch.setenv(name, url)
    return cli
