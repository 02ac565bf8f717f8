"""Finding the servers' programs, and fetching the ones that this machine lacks."""

import logging
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from earlyrisk import shipped
from earlyrisk.errors import ServiceError
from earlyrisk.records import digest

log = logging.getLogger(__name__)

# A program's package on conda-forge, and on Debian.
_PACKAGES = {
    "java": ("openjdk>=17", "default-jre-headless"),
    "mvn": ("maven", "maven"),
    "redis-server": ("redis-server", "redis-server"),
    "initdb": ("postgresql", "postgresql"),
}


def find(program: str) -> Path:
    """Return an installed program, or else fetch conda-forge's build into the cache."""
    conda, debian = _PACKAGES[program]
    prefix = _cache() / program
    versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)  # Debian keeps these off PATH
    search = os.pathsep.join(map(str, [prefix / "bin", *os.get_exec_path(), *versions]))
    if found := shutil.which(program, path=search):
        return Path(found).resolve()
    if not shutil.which("micromamba"):
        raise ServiceError(f"{program} is missing: run `apt-get install {debian}`, or install micromamba")
    log.info("fetching %s from conda-forge", conda)
    try:
        call(["micromamba", "create", "-qy", "-p", prefix, "--override-channels", "-c", "conda-forge", conda])
    except BaseException:  # half of it would pass for the whole next time
        shutil.rmtree(prefix, ignore_errors=True)
        raise
    return prefix / "bin" / program


def kafka_jars() -> Path:
    pom = (shipped.SERVICES / "kafka" / "pom.xml").read_text()
    jars = _cache() / f"kafka-{digest(pom)[:8]}"
    if not jars.is_dir():
        log.info("fetching Kafka from Maven Central")
        with TemporaryDirectory(dir=_cache()) as folder:
            Path(folder, "pom.xml").write_text(pom)
            path = os.pathsep.join([str(find("java").parent), *os.get_exec_path()])
            command = ["-q", "-B", "dependency:copy-dependencies", "-DincludeScope=runtime"]
            call([find("mvn"), *command], cwd=folder, env=os.environ | {"PATH": path})
            Path(folder, "target", "dependency").rename(jars)
    return jars


def call(command: Sequence[str | Path], **how: Any) -> None:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **how)
    if done.returncode:
        raise ServiceError(f"{Path(command[0]).name} failed:\n{done.stdout[-2000:].strip()}")


def _cache() -> Path:
    # Root's home is closed to the account that Postgres then runs as.
    own = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(own if os.geteuid() else "/var/cache", "earlyrisk")
    folder.mkdir(parents=True, exist_ok=True)
    return folder
