"""Several runs on the same posts, with each model and each encoder at work once."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from earlyrisk.models.bundle import Bundle


class _Shared:
    """Stands in for a model or an encoder, and answers a repeated call of one method from memory."""

    def __init__(self, original: Any, method: str) -> None:
        self._original = original
        self.results: dict[tuple[str, ...], Any] = {}
        setattr(self, method, self._remembering(getattr(original, method)))

    def _remembering(self, method: Callable[[Sequence[str]], Any]) -> Callable[[Sequence[str]], Any]:
        def call(texts: Sequence[str]) -> Any:
            key = tuple(texts)
            if key not in self.results:
                self.results[key] = method(texts)
            return self.results[key]

        return call

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)


class Sharing:
    """Equal bundles share `read`. Different ones whose encoders have one identity share `embed`."""

    def __init__(self) -> None:
        self._models: dict[str, Any] = {}
        self._encoders: dict[str, _Shared] = {}

    def share(self, bundle: Bundle) -> Bundle:
        """Return a bundle that gives the same results, and shares its work with the others given here."""
        if bundle.hash not in self._models:
            model = bundle.model
            if (encoder := getattr(model, "encoder", None)) and hasattr(encoder, "identity"):
                model = copy(model)
                shared = self._encoders.setdefault(encoder.identity, _Shared(encoder, "embed"))
                object.__setattr__(model, "encoder", shared)  # models are frozen
            self._models[bundle.hash] = _Shared(model, "read")
        return replace(bundle, model=self._models[bundle.hash])

    def clear(self) -> None:
        """Let go of a batch's results, once every run has had them."""
        for shared in (*self._models.values(), *self._encoders.values()):
            shared.results.clear()
