"""Several runs on the same posts, with each model and each encoder at work once."""

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

from earlyrisk.models.bundle import Bundle
from earlyrisk.monitor.model import History
from earlyrisk.records import Post


class _Shared:
    """Stands in for a model or an encoder. Each method given a key answers a repeated call from memory."""

    def __init__(self, original: Any, **keys: Callable[..., Hashable]) -> None:
        self._original = original
        self.results: dict[tuple[str, Hashable], Any] = {}
        for name, key in keys.items():
            setattr(self, name, partial(self._call, name, key))

    def _call(self, name: str, key: Callable[..., Hashable], *arguments: Any) -> Any:
        call = name, key(*arguments)
        if call not in self.results:
            self.results[call] = getattr(self._original, name)(*arguments)
        return self.results[call]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)


def _reading_key(texts: Sequence[str], contexts: Sequence[tuple[Post, ...]] = ()) -> Hashable:
    return tuple(texts), tuple(contexts)


def _history_key(histories: Sequence[History]) -> Hashable:
    """Equal posts have the very same readings, which stay alive among the results of `read`."""
    return tuple([(h.memory, *[tuple(map(id, readings)) for readings in h.rounds]) for h in histories])


class Sharing:
    """Equal bundles share `read` and `fold`. Others share `embed`, if their encoders give the same bits."""

    def __init__(self) -> None:
        self._models: dict[Hashable, Any] = {}
        self._encoders: dict[Hashable, _Shared] = {}

    def share(self, bundle: Bundle) -> Bundle:
        """Return a bundle that gives the same results, and shares its work with the others given here."""
        which = bundle.name, bundle.hash  # two lambdas of one file have one hash
        if which not in self._models:
            model = bundle.model
            if (encoder := getattr(model, "encoder", None)) and hasattr(encoder, "identity"):
                model = copy(model)
                key = encoder.identity, encoder.precision, encoder.device
                shared = self._encoders.setdefault(key, _Shared(encoder, embed=tuple))
                object.__setattr__(model, "encoder", shared)  # models are frozen
            self._models[which] = _Shared(model, read=_reading_key, fold=_history_key)
        return replace(bundle, model=self._models[which])

    def clear(self) -> None:
        """Let go of a batch's results, once every run has had them."""
        for shared in (*self._models.values(), *self._encoders.values()):
            shared.results.clear()
