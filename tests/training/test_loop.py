import numpy as np
import pytest
import torch

from earlyrisk.errors import InputError
from earlyrisk.training.loop import fit
from earlyrisk.training.sampling import class_weights, shuffled_batches
from earlyrisk.training.schedule import Schedule

INPUTS = torch.linspace(-1, 1, 40)[:, None]


def loss_of(network):
    return (network(INPUTS) - 3 * INPUTS).square().mean().item()


def train(schedule, die_at=None, validate=loss_of, **options):
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(1, 8), torch.nn.Dropout(0.3), torch.nn.Linear(8, 1))
    steps = []

    def loss(batch):
        if len(steps) == die_at:
            raise KeyboardInterrupt
        steps.append(batch)
        return (network(INPUTS[batch]) - 3 * INPUTS[batch]).square().mean()

    losses = fit(
        network,
        lambda rng: shuffled_batches(40, 8, rng),
        loss,
        schedule,
        seed=1,
        validate=lambda: validate(network),
        **options,
    )
    return network, losses, len(steps)


@pytest.mark.parametrize("die_at", [3, 5, 12])
def test_a_resumed_run_ends_with_the_same_weights(tmp_path, die_at):
    schedule = Schedule(epochs=4, learning_rate=0.05, decay="linear", warmup=0.2, checkpoint_seconds=0)
    whole, losses, _ = train(schedule)
    with pytest.raises(KeyboardInterrupt):
        train(schedule, die_at, checkpoint=tmp_path / "state")
    resumed, resumed_losses, steps = train(schedule, checkpoint=tmp_path / "state")
    assert (steps, resumed_losses) == (20 - die_at, losses)
    assert torch.equal(resumed(INPUTS), whole(INPUTS))
    assert losses[-1] < losses[0] / 2


def test_it_stops_when_patience_runs_out_and_keeps_the_best_epoch():
    told, seen = iter([3.0, 1.0, 2.0, 1.0, 0.0]), []

    def validate(network):
        seen.append(loss_of(network))
        return next(told)

    network, losses, _ = train(Schedule(epochs=9, patience=2), validate=validate)
    assert losses == [3, 1, 2, 1]
    assert loss_of(network) == seen[1] != seen[3]


def test_divergence_is_an_error():
    with pytest.raises(InputError, match="diverged"):
        train(Schedule(learning_rate=1e30))


def test_rates():
    assert [Schedule(decay="step", step_epochs=2).rate(step, 2) for step in (3, 4, 8)] == pytest.approx(
        [1, 0.1, 0.01]
    )
    linear = Schedule(epochs=3, decay="linear", warmup=1 / 3)
    assert [linear.rate(step, 2) for step in range(6)] == [0.5, 1, 1, 0.75, 0.5, 0.25]


def test_batches_by_length_hold_each_example_once():
    lengths = np.arange(100) % 2
    batches = shuffled_batches(100, 10, np.random.default_rng(0), lengths)
    assert sorted(np.concatenate(batches)) == list(range(100))
    assert all(len(set(lengths[batch])) == 1 for batch in batches)


def test_class_weights():
    labels = np.array([0, 0, 0, 1])
    assert class_weights(labels, 2) == pytest.approx([2 / 3, 2])
    assert class_weights(labels, 2, power=0) == pytest.approx([1, 1])
