from dataclasses import dataclass, field

from earlyrisk.models.bundle import Bundle, load_bundle
from earlyrisk.models.sharing import Sharing
from earlyrisk.monitor.model import History


@dataclass(frozen=True)
class Counting:
    identity: str
    calls: list = field(default_factory=list)
    precision: str = "int8"
    device = "cpu"

    def embed(self, texts):
        self.calls.append(list(texts))
        return [len(text) for text in texts]


@dataclass(frozen=True)
class Scaled:
    encoder: Counting
    factor: int
    calls: list = field(default_factory=list)
    holds_text = False

    def read(self, texts):
        self.calls.append(list(texts))
        return [self.factor * size for size in self.encoder.embed(texts)]

    def fold(self, histories):
        self.calls.append("fold")
        return [(history.memory + b".", [sum(round) for round in history.rounds]) for history in histories]


def test_a_fold_is_shared_only_from_the_same_memory():
    model = Scaled(Counting("a"), 1)
    shared = Sharing().share(Bundle("m", "hash", "threshold", model)).model
    folds = [shared.fold([History(memory, [shared.read(["x", "yy"]), []])]) for memory in (b"", b"", b"old")]
    assert folds == [[(b".", [3, 0])], [(b".", [3, 0])], [(b"old.", [3, 0])]]
    assert model.calls == [["x", "yy"], "fold", "fold"]


def test_an_exact_encoder_is_not_shared_with_a_rounded_one():
    encoders = [Counting("a", precision=precision) for precision in ("int8", "exact")]
    sharing = Sharing()
    for place, encoder in enumerate(encoders):
        sharing.share(Bundle("m", str(place), "threshold", Scaled(encoder, 1))).model.read(["x"])
    assert [encoder.calls for encoder in encoders] == [[["x"]], [["x"]]]


def test_two_lambdas_of_one_file_keep_their_own_answers(tmp_path):
    (tmp_path / "pair.py").write_text("low = lambda texts: [0.1]\nhigh = lambda texts: [0.9]\n")
    sharing = Sharing()
    shared = [sharing.share(load_bundle(f"{tmp_path}/pair.py:{name}")) for name in ("low", "high")]
    assert [bundle.model.read(["x"])[0].weight for bundle in shared] == [0.1, 0.9]


def test_each_model_and_each_encoder_works_once_a_batch():
    models = [
        Scaled(Counting(identity), factor) for identity, factor in (("a", 1), ("a", 1), ("a", 2), ("b", 3))
    ]
    sharing = Sharing()
    shared = [sharing.share(Bundle("m", str(model.factor), "threshold", model)).model for model in models]

    assert [model.read(["x", "yy"]) for model in shared] == [[1, 2], [1, 2], [2, 4], [3, 6]]
    assert [len(model.calls) for model in models] == [1, 0, 1, 1]
    assert [len(model.encoder.calls) for model in models] == [1, 0, 0, 1]
    assert shared[0].holds_text is False

    assert shared[2].read(["zzz"]) == [6]
    sharing.clear()
    shared[0].read(["x", "yy"])
    assert models[0].encoder.calls == [["x", "yy"], ["zzz"], ["x", "yy"]]
