import os
from pathlib import Path

import psutil
import yaml

from earlyrisk.records import MAX_MESSAGE_BYTES
from earlyrisk.stack.servers import Redis

ROOT = Path(__file__).parents[2]


def test_up_is_repeatable_and_binds_loopback_only_and_down_stops_all(servers, cli):
    folder = servers.kafka.folder.parent
    assert cli("stack", "up", "--dir", folder, "--json").json == servers.urls
    processes = [server.process() for server in servers.servers]
    assert f"export EARLYRISK_DB={servers.urls['db']}\n" in cli("stack", "up", "--dir", folder).out
    assert [server.process() for server in servers.servers] == processes
    listening = [
        each for process in processes for each in process.net_connections() if each.status == "LISTEN"
    ]
    assert [each.laddr.ip.removeprefix("::ffff:") for each in listening] == ["127.0.0.1"] * 4
    assert cli("stack", "down", "--dir", folder).code == 0
    assert not any(map(psutil.Process.is_running, processes))


def test_a_stale_process_id_is_never_taken_for_a_server(tmp_path):
    (tmp_path / "redis").mkdir()
    (tmp_path / "redis.pid").write_text(f"{os.getpid()} 0.0")
    assert Redis(tmp_path / "redis", 1, "").process() is None


def test_a_wrong_folder_is_refused(cli, tmp_path):
    (tmp_path / "notes.txt").touch()
    for action, cause in (("up", "holds other files"), ("down", "there is no stack")):
        result = cli("stack", action, "--dir", tmp_path)
        assert (result.code, cause in result.err) == (2, True)


def test_compose_publishes_on_loopback_only_and_fixes_no_password():
    files = (ROOT / "docker-compose.yml", ROOT / "services" / "grafana" / "compose.yml")
    services = {
        name: each for file in files for name, each in yaml.safe_load(file.read_text())["services"].items()
    }
    for service in services.values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        secrets = [
            value for name, value in service["environment"].items() if name.endswith(("PASSWORD", "AUTH"))
        ]
        assert all(value.startswith("${") and ":-" not in value for value in secrets)
    assert services["kafka"]["environment"]["KAFKA_MESSAGE_MAX_BYTES"] == MAX_MESSAGE_BYTES
