"""The encoder in torch, on segments laid end to end: float16 on a GPU, and float32 where asked for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention.varlen import varlen_attn

from earlyrisk.models.encoder.spec import Pooling
from earlyrisk.models.encoder.weights import Affine, Weights

GPU_TOKENS = 2**16
CPU_TOKENS = 2**10  # the activations stay in the cache

Attention = Callable[[Tensor], Tensor]  # [tokens, 3, heads, size] -> [tokens, heads, size]


class PackedNetwork:
    def __init__(self, weights: Weights, pooling: Pooling, device: str, exact: bool) -> None:
        self._device = torch.device(device)
        self._on_gpu = self._device.type == "cuda"
        self._dtype = torch.float16 if self._on_gpu and not exact else torch.float32
        self._pooling, self._heads, self._epsilon = pooling, weights.heads, weights.epsilon
        self._words, self._positions = self._place(weights.words), self._place(weights.positions)
        self._norm = self._place_affine(weights.norm)
        self._layers = [[self._place_affine(part) for part in layer] for layer in weights.layers]
        self._bias = None if weights.position_bias is None else self._place(weights.position_bias)
        size = weights.dim // weights.heads
        self._flash = (
            self._dtype == torch.float16
            and self._bias is None
            and size % 8 == 0
            and torch.cuda.get_device_capability(self._device) >= (8, 0)
        )
        self._batch_tokens = GPU_TOKENS if self._on_gpu else CPU_TOKENS

    @torch.inference_mode()
    def run(self, groups: Iterable[Sequence[list[int]]]) -> np.ndarray:
        """Return each segment's vector. A GPU works on one group while the next is tokenised."""
        results = [result for group in groups for result in self._start(group)]
        if self._on_gpu:
            torch.cuda.current_stream(self._device).synchronize()
        return np.concatenate([vectors.numpy()[ranks] for vectors, ranks in results])

    def _start(self, group: Sequence[list[int]]) -> Iterator[tuple[Tensor, np.ndarray]]:
        order = np.argsort([-len(ids) for ids in group])
        waiting = [group[index] for index in order]
        vectors = []
        while waiting:
            count = max(1, self._batch_tokens // len(waiting[0]))
            if self._flash:
                count = max(1, int(np.searchsorted(np.cumsum(list(map(len, waiting))), self._batch_tokens)))
            try:
                vectors.append(self._forward(waiting[:count]))
            except torch.OutOfMemoryError:
                if count == 1:
                    raise
                self._batch_tokens //= 2
            else:
                del waiting[:count]
        yield torch.cat(vectors).to("cpu", non_blocking=self._on_gpu), np.argsort(order)

    def _forward(self, segments: Sequence[list[int]]) -> Tensor:
        lengths = np.fromiter(map(len, segments), np.int32)
        bounds = np.concatenate([[0], np.cumsum(lengths)], dtype=np.int32)
        ids = np.fromiter(chain.from_iterable(segments), np.int32, bounds[-1])
        places = np.arange(len(ids), dtype=np.int32) - np.repeat(bounds[:-1], lengths)
        offsets = self._send(bounds)
        attend = self._flash_attention(offsets, len(segments[0])) if self._flash else self._padded(lengths)

        states = self._normalise(
            self._words[self._send(ids)] + self._positions[self._send(places)], self._norm
        )
        for qkv, out, attention_norm, up, down, output_norm in self._layers:
            context = attend(functional.linear(states, *qkv).view(len(ids), 3, self._heads, -1))
            states = self._normalise(functional.linear(context.flatten(1), *out).add_(states), attention_norm)
            inner = functional.gelu(functional.linear(states, *up))
            states = self._normalise(functional.linear(inner, *down).add_(states), output_norm)
        if self._pooling == "cls":
            return states[offsets[:-1]].float()
        return torch.segment_reduce(states.float(), "mean", offsets=offsets, unsafe=True)

    def _flash_attention(self, offsets: Tensor, longest: int) -> Attention:
        return lambda qkv: varlen_attn(*qkv.unbind(1), offsets, offsets, longest, longest)

    def _padded(self, lengths: np.ndarray) -> Attention:
        """Attention where no variable-length kernel applies. Only this step sees padding."""
        longest = int(lengths.max())
        real = np.arange(longest) < lengths[:, None]
        spread = self._send(np.cumsum(real).reshape(real.shape) - 1)
        gather = self._send(np.flatnonzero(real))
        mask = self._send(np.where(real, 0, -np.inf)).to(self._dtype)[:, None, None]
        if self._bias is not None:
            mask = mask + self._bias[:, :longest, :longest]

        def attend(qkv: Tensor) -> Tensor:
            context = functional.scaled_dot_product_attention(*qkv[spread].permute(2, 0, 3, 1, 4), mask)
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
