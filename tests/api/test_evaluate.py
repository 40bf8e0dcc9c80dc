import numpy as np
import pytest

from bss_cli import InputError, UsageError, evaluate
from tests.scored import report_of, save_item, spoiled
from tests.voices import voices


def test_arrays_score_as_files_do(bss):
    references = save_item("talk")
    result = evaluate(references, spoiled(references)[::-1], taps=16)
    sources = report_of(bss, "refs", "ests")["items"][0]["sources"]
    np.testing.assert_allclose(result.sdr, [source["sdr"] for source in sources], atol=1e-4)
    assert f"{result.mean.scores.sdr:.2f}" in str(result)


def test_mappings_pair_by_name_even_when_swapped():
    vocals, drums = voices(2, 1)
    result = evaluate({"vocals": vocals, "drums": drums}, {"drums": vocals, "vocals": drums}, taps=16)
    assert list(result.pairing) == [1, 0]
    assert result.sdr.max() < 0


def test_gates_set_failures():
    references = voices(2, 1)
    good = evaluate(references, spoiled(references, 0.1), taps=16, min_sdr=10)
    worse = evaluate(references, spoiled(references, 0.2), taps=16, baseline=good)
    assert good.passed
    assert not worse.passed
    assert worse.failures[0].startswith("estimates[0], the estimate of references[0]: SDR is")
    assert evaluate(references, spoiled(references, 0.2), taps=16, baseline=good, tolerance=10).passed


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (np.transpose, "wrong way round"),
        (lambda x: x[:, :-5], "15995 samples, but .* 16000"),
        (lambda x: x[:1], r"estimates \(1\) than references \(2\)"),
        (lambda x: np.where(np.arange(16_000) == 7, np.nan, x), "NaN or infinity at sample 7"),
        (lambda x: [x[0], x[1, 1:]], "differ in length"),
        (lambda x: {}, "no sources"),
    ],
)
def test_bad_estimates_are_refused_with_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        evaluate(voices(2, 1), change(voices(2, 1)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tap": 3}, "nearest is taps"),
        ({"stoi": True}, "rate"),
        ({"metric": "framewise"}, "rate"),
        ({"channel": "left"}, "own"),
        ({"tolerance": 1}, "needs a baseline"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(UsageError, match=message):
        evaluate(voices(2, 1), voices(2, 1), **options)
