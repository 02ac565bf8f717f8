"""The encoder in torch, for a GPU: segments lie end to end, so the projections see no padding."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention.varlen import varlen_attn

from earlyrisk.models.encoder.spec import Output
from earlyrisk.models.encoder.weights import Affine, Tokens, Weights

BATCH_TOKENS = 2**16

_Attention = Callable[[Tensor], Tensor]  # [tokens, 3, heads, size] -> [tokens, heads, size]


class CudaNetwork:
    """It also runs on torch's CPU device, which lets all but the flash kernel be tested without a GPU."""

    def __init__(self, weights: Weights, pooling: Output, device: str, exact: bool) -> None:
        self._device = torch.device(device)
        self._on_gpu = self._device.type == "cuda"
        self._dtype = torch.float32 if exact else torch.float16
        self._pooling, self._heads, self._epsilon = pooling, weights.heads, weights.epsilon
        self._words, self._positions = self._place(weights.words), self._place(weights.positions)
        self._norm = self._place_affine(weights.norm)
        self._layers = [[self._place_affine(part) for part in layer] for layer in weights.layers]
        self._bias = None if weights.position_bias is None else self._place(weights.position_bias)
        self._flash = (
            self._on_gpu
            and not exact
            and self._bias is None
            and weights.dim // weights.heads % 8 == 0
            and torch.backends.cuda.is_flash_attention_available()
            and torch.cuda.get_device_capability(self._device) >= (8, 0)
        )
        self.batch_tokens = BATCH_TOKENS  # it falls for good when the GPU runs out of memory

    @torch.inference_mode()
    def run(self, groups: Iterable[Sequence[Tokens]]) -> np.ndarray:
        """Return each segment's vector. The GPU works on one group while the next is tokenised."""
        started = [self._start(group) for group in groups]
        if self._on_gpu:
            torch.cuda.current_stream(self._device).synchronize()
        return np.concatenate([vectors.numpy()[ranks] for vectors, ranks in started])

    def _start(self, group: Sequence[Tokens]) -> tuple[Tensor, np.ndarray]:
        """Return the vectors, longest segment first and still being copied, and each segment's row."""
        lengths = np.fromiter(map(len, group), np.int32)
        order = np.argsort(-lengths)
        vectors, done = [], 0
        while done < len(order):
            waiting = lengths[order[done:]]
            costs = waiting if self._flash else np.full_like(waiting, waiting[0])
            count = max(1, int(np.searchsorted(np.cumsum(costs), self.batch_tokens, "right")))
            try:
                vectors.append(self._forward([group[i] for i in order[done : done + count]], waiting[:count]))
                done += count
            except torch.OutOfMemoryError:
                if count == 1:
                    raise
                self.batch_tokens = int(costs[:count].sum()) // 2
        owners = np.repeat(order, lengths[order]) if self._pooling == "none" else order
        return torch.cat(vectors).to("cpu", non_blocking=True), np.argsort(owners, kind="stable")

    def _forward(self, segments: Sequence[Tokens], lengths: np.ndarray) -> Tensor:
        bounds = np.concatenate([[0], np.cumsum(lengths)], dtype=np.int32)
        places = np.arange(bounds[-1], dtype=np.int32) - np.repeat(bounds[:-1], lengths)
        offsets = self._send(bounds)
        attend = (
            _flash_attention(offsets, int(lengths[0])) if self._flash else self._padded_attention(lengths)
        )

        states = self._look_up(segments, len(places)).add_(self._positions[self._send(places)])
        states = self._normalise(states, self._norm)
        for qkv, out, attention_norm, up, down, output_norm in self._layers:
            context = attend(functional.linear(states, *qkv).view(len(places), 3, self._heads, -1))
            states = self._normalise(functional.linear(context.flatten(1), *out).add_(states), attention_norm)
            inner = functional.gelu(functional.linear(states, *up))
            states = self._normalise(functional.linear(inner, *down).add_(states), output_norm)
        if self._pooling == "none":
            return states.float()
        if self._pooling == "cls":
            return states[offsets[:-1]].float()
        return torch.segment_reduce(states.float(), "mean", offsets=offsets, unsafe=True)

    def _look_up(self, segments: Sequence[Tokens], count: int) -> Tensor:
        if isinstance(segments[0], np.ndarray):
            return self._send(np.concatenate(segments)).to(self._dtype)
        return self._words[self._send(np.fromiter(chain.from_iterable(segments), np.int32, count))]

    def _padded_attention(self, lengths: np.ndarray) -> _Attention:
        """For older GPUs, float32 and MPNet's position bias, which the flash kernel does not take."""
        longest = int(lengths[0])
        real = np.arange(longest) < lengths[:, None]
        spread = self._send(np.cumsum(real).reshape(real.shape) - 1)
        gather = self._send(np.flatnonzero(real))
        mask = self._send(np.where(real, 0, -np.inf)).to(self._dtype)[:, None, None]
        if self._bias is not None:
            mask = mask + self._bias[:, :longest, :longest]

        def attend(qkv: Tensor) -> Tensor:
            query, key, value = qkv[spread].permute(2, 0, 3, 1, 4)
            context = functional.scaled_dot_product_attention(query, key, value, mask)
            return context.transpose(1, 2).flatten(0, 1)[gather]

        return attend

    def _normalise(self, states: Tensor, norm: tuple[Tensor, Tensor]) -> Tensor:
        return functional.layer_norm(states, states.shape[1:], *norm, self._epsilon)

    def _send(self, array: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(array)
        return tensor.pin_memory().to(self._device, non_blocking=True) if self._on_gpu else tensor

    def _place(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._device, self._dtype)

    def _place_affine(self, affine: Affine) -> tuple[Tensor, Tensor]:
        return self._place(affine.weight), self._place(affine.bias)


def _flash_attention(offsets: Tensor, longest: int) -> _Attention:
    def attend(qkv: Tensor) -> Tensor:
        query, key, value = qkv.unbind(1)
        return cast(Tensor, varlen_attn(query, key, value, offsets, offsets, longest, longest))

    return attend
