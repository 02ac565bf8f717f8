"""What a bundle's manifest says of its encoder."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Pooling = Literal["mean", "cls"]
Output = Literal[Pooling, "none"]  # with none, a network gives a vector for each token


class EncoderSpec(Struct, frozen=True, forbid_unknown_fields=True):
    name: str  # on the Hugging Face hub, or a folder
    revision: str | None = None  # a hub commit, or the digest of a folder's files
    window: Annotated[int, Meta(gt=0)] = 256  # the most tokens in a segment, if the encoder has the positions
    pooling: Pooling = "mean"
    layers: int | None = None  # run only the first so many
    exact: bool = False  # float32 on every device, in place of int8 on a CPU and float16 on a GPU
