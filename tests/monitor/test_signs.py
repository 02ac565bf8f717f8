import pytest

from earlyrisk import Signs


@pytest.mark.parametrize(
    ("active", "passive", "self_harm", "past", "gravest"),
    [
        (0.5, 0.9, 0.9, 0.9, "active"),
        (0.4, 0.9, 0.5, 0.9, "self_harm"),
        (0.4, 0.5, 0.0, 0.9, "passive"),
        (0.3, 0.3, 0.0, 0.5, "past"),
        (0.125, 0.25, 0.125, 0.4, "passive"),
        (0.25, 0.25, 0.0, 0.0, "active"),
        (0.1, 0.2, 0.1, 0.49, None),
    ],
)
def test_the_gravest_sign(active, passive, self_harm, past, gravest):
    assert Signs(active, passive, self_harm, past).gravest == gravest
