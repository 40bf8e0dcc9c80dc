import numpy as np
import pytest

from bss_cli import evaluate
from tests.scored import spoiled
from tests.voices import RATE, voices

TRUE = voices(2, 2)
GOOD = spoiled(TRUE, 0.01, 1e-4)


def notes(first, **options):
    result = evaluate({"a": TRUE[0], "b": TRUE[1]}, {"a": first, "b": GOOD[1]}, taps=16, rate=RATE, **options)
    return result.evaluation.items[0].notes


@pytest.mark.parametrize(
    ("lag", "words"),
    [(-20, "20 samples (1.25 ms) early"), (1, "1 sample (0.0625 ms) late"), (1105, "1105 samples (69.1 ms) late")],
)
def test_a_lag_is_named_with_the_score_in_step(lag, words):
    (note,) = notes(np.roll(GOOD[0], lag))
    assert note.startswith(f"a is {words}; ")
    in_step = float(note.split("would be ")[1].split()[0])
    assert in_step == pytest.approx(evaluate(TRUE, GOOD, taps=1).si_sdr[0], abs=0.3)


@pytest.mark.parametrize(
    ("gain", "words"), [(0.5, "6.0 dB too quiet"), (-1, "inverted ("), (-2, "inverted and 6.0 dB too loud")]
)
def test_a_gain_is_named_where_the_metric_minds_it(gain, words):
    (note,) = notes(gain * GOOD[0], metric="images")
    assert note.startswith(f"a is {words}")
    assert not notes(gain * GOOD[0])


@pytest.mark.parametrize(
    "estimate", [GOOD[0], TRUE.sum(0), TRUE[1], 0 * TRUE[0]], ids=["good", "mixed", "wrong", "silent"]
)
def test_a_score_that_neither_explains_gets_no_hint(estimate):
    assert not notes(estimate, metric="images")
