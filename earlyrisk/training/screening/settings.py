"""The keys of the screening recipes."""

from typing import Annotated

from msgspec import Meta, Struct

from earlyrisk.models.encoder import EncoderSpec
from earlyrisk.records import Count
from earlyrisk.training.schedule import Schedule, Share
from earlyrisk.training.splits import DataSettings
from earlyrisk.tuning.thresholds import Measure


class PeopleSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    data: DataSettings = DataSettings()
    folds: Annotated[int, Meta(ge=2)] = 5
    presumed: Share = 0.3  # the weight of a label that is presumed or invented
    ngram_bits: Annotated[int, Meta(ge=4, le=22)] = 16
    measure: Measure = "f_latency"  # what the threshold optimises
    behaviour: str = ""  # a suite to report on
    score_test: bool = True  # turn it off while choosing among settings
    notes: dict[str, str] = {}  # sections for the card


class CorpusSettings(PeopleSettings, frozen=True, kw_only=True):
    statements: str = ""  # invented sentences, and patterns that find real ones: a file, or a shipped name
    draws: Count = 60  # sentences from each of its templates
    swaps: str = ""  # terms that a source put in the place of plain words
    weights: dict[str, Annotated[float, Meta(gt=0)]] = {}  # of each signal's posts; 1 if not given


class NetworkSettings(Struct, frozen=True, forbid_unknown_fields=True):
    width: Annotated[int, Meta(ge=2)] = 64  # of the heads
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.1
    rank: Annotated[int, Meta(ge=0)] = 0  # of the change to each of the encoder's matrices; 0 freezes them
    frozen: Annotated[int, Meta(ge=0)] = 0  # so many of the lowest layers stay as they are


class Settings(CorpusSettings, frozen=True):
    encoder: EncoderSpec
    network: NetworkSettings = NetworkSettings()
    schedule: Schedule = Schedule()
    horizon: Annotated[int, Meta(ge=2)] = 50  # about how many posts a score remembers
    # The logit at which a statement of intent alerts by itself: in a first post, and after a long history.
    statement_bars: tuple[float, float] = (4.5, 7.7)
