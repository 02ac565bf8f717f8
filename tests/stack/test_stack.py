import os
from pathlib import Path

import psutil
import pytest
import yaml

from earlyrisk import InputError
from earlyrisk.records import MAX_MESSAGE_BYTES
from earlyrisk.stack import programs
from earlyrisk.stack.servers import Redis, Stack, running
from earlyrisk.stream.brokers import check_credentials, client_settings

ROOT = Path(__file__).parents[2]


def test_up_is_repeatable_and_binds_loopback_only_and_down_stops_all(servers, cli):
    folder = servers.kafka.folder.parent
    facts = cli("stack", "up", "--dir", folder, "--json").json
    assert facts == {**servers.urls, "env": servers.environment}
    processes = [server.process() for server in servers.servers]
    exports = cli("stack", "up", "--dir", folder).out.splitlines()
    assert exports == [f"export {name}={value}" for name, value in facts["env"].items()]
    assert [server.process() for server in servers.servers] == processes
    listening = [
        each for process in processes for each in process.net_connections() if each.status == "LISTEN"
    ]
    assert [each.laddr.ip.removeprefix("::ffff:") for each in listening] == ["127.0.0.1"] * 4
    assert cli("stack", "down", "--dir", folder).code == 0
    assert not any(map(running, processes))


def test_an_ended_process_that_nobody_has_collected_does_not_count_as_running():
    child = psutil.Popen(["true"])
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    assert (child.is_running(), running(child), running(psutil.Process())) == (True, False, True)
    child.wait()


def test_kafka_wants_its_password_on_both_ports(servers, monkeypatch):
    servers.up()
    addresses = (servers.kafka.url, f"127.0.0.1:{servers.kafka.controller_port}")
    for address in addresses:
        with pytest.raises(InputError, match="Kafka wants a password"):
            check_credentials(client_settings(address))
    for name, value in servers.kafka.login.items():
        monkeypatch.setenv(name, value)
    check_credentials(client_settings(servers.kafka.url))


def test_a_first_start_that_was_interrupted_is_made_afresh_and_data_never_is(tmp_path, monkeypatch):
    (tmp_path / "stack.json").touch()
    postgres, call = Stack(tmp_path).postgres, programs.call

    def interrupted(*arguments, **how):
        call(*arguments, **how)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(programs, "call", interrupted)
        postgres.start()
    postgres.start()
    postgres.wait()
    postgres.stop()
    (postgres.folder / postgres.last_prepared).unlink()
    postgres.set_up()
    assert (postgres.folder / "PG_VERSION").exists()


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
    built = [service["image"] for service in services.values() if "build" in service]
    assert len(set(built)) == len(built) == 2
    protocols = services["kafka"]["environment"]["KAFKA_LISTENER_SECURITY_PROTOCOL_MAP"].split(",")
    assert all(each.endswith(":SASL_PLAINTEXT") for each in protocols)
    assert services["kafka"]["environment"]["KAFKA_MESSAGE_MAX_BYTES"] == MAX_MESSAGE_BYTES
