import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from bss_cli import evaluate
from bss_cli.core.scoring.pairing import best_assignment, by_name
from tests.scored import spoiled


@pytest.mark.parametrize("shape", [(1, 1), (1, 4), (3, 3), (5, 9), (16, 16), (16, 32)])
def test_the_assignment_is_as_good_as_scipys(shape):
    rng = np.random.default_rng(0)
    for worth in (*rng.standard_normal((10, *shape)), *rng.integers(0, 3, (10, *shape))):
        columns = best_assignment(worth)
        assert len(set(columns)) == shape[0]
        best = worth[linear_sum_assignment(worth, maximize=True)].sum()
        assert worth[range(shape[0]), columns].sum() == pytest.approx(best)


@pytest.mark.parametrize(
    ("references", "estimates", "pairs"),
    [
        ("vocals drums", "Drums vocals", {0: 1, 1: 0}),
        ("vocals drums", "bass drums vocals", {0: 2, 1: 1}),
        ("guitar1 guitar2 vocals", "vocals guitar1 guitar2", {0: 1, 1: 2, 2: 0}),
        ("Zo\u00eb Al", "Al Zoe\u0308", {0: 1, 1: 0}),
        ("vocals", "other vocals", {0: 1}),
        ("vocals drums", "vocals other", {0: 0}),
        ("vocals accompaniment", "no_vocals vocals", {0: 1, 1: 0}),
        ("source_1 source_2 noise", "noise source_1 source_2", {2: 0}),
        ("source_1 source_2", "source_1 source_2", {}),
        ("take1 take2", "take1 take2", {}),
        ("1 2", "1 2", {}),
        ("s1", "s1 s2", {}),
    ],
)
def test_names_that_match_pair_unless_they_are_only_numbered(references, estimates, pairs):
    assert by_name(references.split(), estimates.split()) == pairs


def test_the_rest_pair_by_score_around_the_names():
    a, b, c = np.random.default_rng(0).standard_normal((3, 4000))
    result = evaluate({"vocals": a, "drums": b, "bass": c}, {"x": c, "vocals": b, "y": a + b}, taps=4)
    assert [source.estimate for source in result.sources] == ["vocals", "y", "x"]


def test_sixteen_sources_are_paired():
    rng = np.random.default_rng(0)
    references, order = rng.standard_normal((16, 8000)), rng.permutation(16)
    assert list(evaluate(references, spoiled(references)[order], taps=32).pairing) == list(np.argsort(order))
