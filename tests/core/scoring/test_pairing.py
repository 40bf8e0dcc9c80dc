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
        ("vocals drums", "Drums vocals", [1, 0]),
        ("vocals drums", "bass drums vocals", [2, 1]),
        ("guitar1 guitar2 vocals", "vocals guitar1 guitar2", [1, 2, 0]),
        ("Zo\u00eb Al", "Al Zoe\u0308", [1, 0]),
        ("vocals", "other vocals", [1]),
        ("vocals drums", "vocals other", None),
        ("source_1 source_2", "source_1 source_2", None),
        ("1 2", "1 2", None),
        ("s1", "s1 s2", None),
    ],
)
def test_names_pair_unless_they_differ_or_are_only_numbered(references, estimates, pairs):
    assert by_name(references.split(), estimates.split()) == pairs


def test_sixteen_sources_are_paired():
    rng = np.random.default_rng(0)
    references, order = rng.standard_normal((16, 8000)), rng.permutation(16)
    assert list(evaluate(references, spoiled(references)[order], taps=32).pairing) == list(np.argsort(order))
