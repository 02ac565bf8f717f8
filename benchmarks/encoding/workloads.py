"""Samples of real posts, and the same text cut up for peers that would otherwise truncate it."""

import argparse
import random
from collections.abc import Callable
from dataclasses import dataclass

from earlyrisk import collections
from earlyrisk.models.bundle import load_bundle
from earlyrisk.models.encoder import Encoder, EncoderSpec
from earlyrisk.records import Post
from earlyrisk.text.normalise import plain
from earlyrisk.text.own_words import own_words

WINDOW = 128  # as in the bundle compact


@dataclass(frozen=True)
class Workload:
    name: str
    posts: list[Post]
    texts: list[str]  # each post as the bundle compact hands it to its encoder
    pieces: list[list[str]]  # the text of each post's segments
    lengths: list[int]  # the tokens of each segment

    @property
    def segments(self) -> list[str]:
        return [piece for pieces in self.pieces for piece in pieces]


def add_arguments(parser: argparse.ArgumentParser, tokens: int) -> None:
    parser.add_argument("posts", nargs="+", metavar="NAME=PATH", help="a collection for each kind of length")
    add_encoder_arguments(parser)
    parser.add_argument("--tokens", type=int, default=tokens, help="the size of each sample")
    parser.add_argument("--rounds", type=int, default=3)


def add_encoder_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="compact", help="a bundle of the screening kind")
    parser.add_argument("--encoder", help="a hub name or folder, in place of the bundle's encoder")


def encoder_spec(arguments: argparse.Namespace) -> EncoderSpec:
    if arguments.encoder:
        return EncoderSpec(arguments.encoder, window=WINDOW)
    return load_bundle(arguments.model, "cpu").model.encoder.spec


def sample(argument: str, encoder: Encoder, tokens: int, keep: Callable[[str], bool] = bool) -> Workload:
    """Draw seeded posts from `NAME=PATH` until they hold so many tokens, or there are no more."""
    name, _, path = argument.partition("=")
    posts = list(collections.read(path).posts())
    random.Random(0).shuffle(posts)
    workload = Workload(name, [], [], [], [])
    for post in posts:
        text = plain(post.content)
        if not (keep(text) and keep(own_words(post.content))):
            continue
        segments = encoder.segmenter.split([text])
        workload.posts.append(post)
        workload.texts.append(text)
        workload.pieces.append([text[segment.start : segment.end] for segment in segments])
        workload.lengths.extend(len(segment.ids) for segment in segments)
        tokens -= sum(len(segment.ids) for segment in segments)
        if tokens <= 0:
            break
    return workload
