"""Finds and reads an encoder's files. A cached encoder needs no request, and no import of transformers."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (it teaches numpy to read bfloat16 weights)
import numpy as np
from msgspec.structs import replace
from safetensors import SafetensorError
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from earlyrisk.errors import InputError, ServiceError
from earlyrisk.extras import import_extra
from earlyrisk.models.bundle import file_sha256
from earlyrisk.models.encoder.spec import EncoderSpec
from earlyrisk.records import digest

log = logging.getLogger(__name__)

CONFIG = "config.json"
TOKENIZER = "tokenizer.json"
INDEX = ".index.json"  # such a file lists the shards that hold the weights
WEIGHTS = ("model.safetensors", f"model.safetensors{INDEX}", "pytorch_model.bin", f"pytorch_model.bin{INDEX}")
VOCABULARIES = (TOKENIZER, "vocab.txt", "vocab.json", "sentencepiece.bpe.model")
MORE_VOCABULARIES = ("spm.model", "spiece.model")  # not in a folder's digest, which bundles have recorded
MORE_SETTINGS = ("bpe.codes",)  # nor is this
TOKENIZER_SETTINGS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt")


@dataclass(frozen=True)
class Checkpoint:
    """An encoder's files on this machine."""

    folder: Path
    spec: EncoderSpec  # pinned to these files

    @property
    def revision(self) -> str:
        return str(self.spec.revision)

    def config(self) -> dict[str, Any]:
        return _read_json(self.folder / CONFIG)

    def tokenizer(self) -> Tokenizer:
        if not (self.folder / TOKENIZER).is_file():
            auto = import_extra("transformers", f"{self.spec.name} has no {TOKENIZER}").AutoTokenizer
            built = auto.from_pretrained(self.folder, trust_remote_code=False)
            if not hasattr(built, "backend_tokenizer"):
                raise InputError(f"{self.folder} has no {TOKENIZER}, and transformers cannot make one for it")
            return built.backend_tokenizer
        try:
            return Tokenizer.from_file(str(self.folder / TOKENIZER))
        except Exception as error:  # the library raises nothing narrower
            raise InputError(f"{self.folder / TOKENIZER} is damaged: {error}") from None

    def tensors(self) -> dict[str, np.ndarray]:
        return {
            name: tensor
            for file in _weight_files(self.folder)
            for name, tensor in _read_tensors(self.folder / file).items()
        }


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}") from None


def _read_tensors(path: Path) -> dict[str, np.ndarray]:
    if path.suffix != ".safetensors":
        torch = import_extra("torch", f"the weights in {path} are not safetensors")
        tensors = torch.load(path, map_location="cpu", weights_only=True)
        return {name: tensor.float().numpy() for name, tensor in tensors.items()}
    try:
        return load_file(path)
    except SafetensorError as error:
        raise InputError(f"{path} is damaged: {error}") from None


def _weight_files(folder: Path) -> list[str]:
    """Return the names of the files that should hold the weights: one, or the shards that an index lists."""
    found = next((name for name in WEIGHTS if (folder / name).is_file()), WEIGHTS[0])
    if not found.endswith(INDEX):
        return [found]
    if not (shards := _read_json(folder / found).get("weight_map")):
        raise InputError(f"{folder / found} has no weight_map")
    return sorted({Path(shard).name for shard in shards.values()})


def find_checkpoint(spec: EncoderSpec) -> Checkpoint:
    """Return the folder that the spec names, or the hub's cached copy, which is downloaded if need be."""
    folder = Path(spec.name).expanduser()
    if not folder.is_dir():
        folder = _cached(spec) or _download(spec)
        return Checkpoint(_complete(folder), replace(spec, revision=folder.name))
    revision = _digest_files(_complete(folder))
    if spec.revision not in (None, revision):
        raise InputError(f"the encoder in {folder} is not the one that this model was trained with")
    return Checkpoint(folder, replace(spec, name=str(folder.resolve()), revision=revision))


def _missing(folder: Path) -> str | None:
    for names in ([CONFIG], *([name] for name in _weight_files(folder)), VOCABULARIES + MORE_VOCABULARIES):
        if not any((folder / name).is_file() for name in names):
            return names[0]
    return None


def _complete(folder: Path) -> Path:
    if name := _missing(folder):
        raise InputError(f"{folder} is not an encoder: it has no {name}")
    return folder


def _digest_files(folder: Path) -> str:
    hashes = []
    # Bundles have recorded these digests, so shards count only where no single file holds the weights.
    weights = [name for name in WEIGHTS if not name.endswith(INDEX) and (folder / name).is_file()]
    for name in (CONFIG, *(weights or _weight_files(folder)), *VOCABULARIES, *TOKENIZER_SETTINGS):
        if (folder / name).is_file():
            hashes += [name, file_sha256(folder / name)]
    return digest(*hashes)


def _cached(spec: EncoderSpec) -> Path | None:
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        config = try_to_load_from_cache(spec.name, CONFIG, revision=spec.revision)
    except HFValidationError:
        raise InputError(f"the encoder {spec.name} is neither a folder nor a name on the hub") from None
    return Path(config).parent if isinstance(config, str) and not _missing(Path(config).parent) else None


def _download(spec: EncoderSpec) -> Path:
    import httpx
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import RepositoryNotFoundError, RevisionNotFoundError

    def fetch(names: list[str], revision: str | None) -> Path:
        return Path(snapshot_download(spec.name, revision=revision, allow_patterns=names))

    # A warning, so that a program that has set up no logging shows it too, above the hub's progress bars.
    log.warning("downloading the encoder %s from the Hugging Face hub", spec.name)
    try:
        folder = fetch(
            [CONFIG, *VOCABULARIES, *MORE_VOCABULARIES, *TOKENIZER_SETTINGS, *MORE_SETTINGS], spec.revision
        )
        # The weights come last, so that an interrupted download never looks complete.
        any((fetch([name], folder.name) / name).is_file() for name in WEIGHTS)
        fetch(_weight_files(folder), folder.name)
    except (RepositoryNotFoundError, RevisionNotFoundError):
        raise InputError(
            f"the encoder {spec.name} is not a folder, and the hub does not offer it at revision "
            f"{spec.revision or 'main'}: check the name, or set HF_TOKEN if it is private"
        ) from None
    except (OSError, httpx.HTTPError) as error:
        raise ServiceError(
            f"cannot download the encoder {spec.name} ({type(error).__name__}): "
            "connect to the Hugging Face hub once, or copy its cache here and set HF_HOME"
        ) from None
    return folder
