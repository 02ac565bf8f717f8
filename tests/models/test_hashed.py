import pytest

from earlyrisk.models.bundle import load_bundle


@pytest.mark.parametrize("typed", ["Don’t visit the CAFÉ!", "dont\u00a0visit  the\ncafe\u0301"])
def test_how_a_text_was_typed_does_not_move_its_risk(light_bundle, typed):
    plain, variant, other = load_bundle(light_bundle).model.read(["don't visit the café", typed, "the café"])
    assert plain.signals == variant.signals != other.signals
