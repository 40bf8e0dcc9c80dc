from dataclasses import replace
from io import BytesIO

import numpy as np
import pandas
import pytest
from scipy import stats

from bss_cli.core.scoring.results import Evaluation, Item, Scores, Source
from bss_cli.core.scoring.summary import by_name, overall, statistics
from bss_cli.io.reports import as_csv, as_markdown, as_text


def run(table):
    """From SDRs `(items, 2)`."""
    sources = [
        tuple(Source(n, n, Scores(x), name=n) for n, x in zip(("bass", "vocals"), row, strict=True)) for row in table
    ]
    return Evaluation("gain", 1, None, False, tuple(Item(str(k), "gain", 1, each) for k, each in enumerate(sources)))


THEN = np.random.default_rng(0).normal(6, 3, (20, 2))
NOW = THEN + np.random.default_rng(1).normal([0, 0.5], 0.3, (20, 2))
COMPARED = replace(run(NOW), baseline=replace(run(THEN), items=run(THEN).items[::-1]))


@pytest.mark.parametrize("count", [2, 3, 4, 5, 6, 7, 50, 3000])
def test_the_interval_is_students(count):
    values = np.random.default_rng(count).standard_normal(count)
    found = statistics(list(values))
    assert found.interval == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()), abs=2e-4)
    assert (found.count, found.median) == (count, pytest.approx(np.median(values)))


def test_one_value_has_no_interval():
    assert statistics([3.0]).interval is None


def test_the_difference_is_paired_by_item_and_name():
    difference = by_name(COMPARED)["vocals"].differences["sdr"]
    expected = stats.ttest_rel(NOW[:, 1], THEN[:, 1]).confidence_interval()
    assert difference.interval == pytest.approx(tuple(expected), abs=1e-4)


def test_an_item_counts_once_overall():
    expected = stats.ttest_1samp(NOW.mean(1), 0).confidence_interval()
    assert overall(COMPARED).scores["sdr"].interval == pytest.approx(tuple(expected), abs=1e-4)


def test_the_reports_hold_the_summary_and_star_only_a_real_change():
    changes = as_text.evaluation_table(COMPARED).split("Change from the baseline")[1].splitlines()
    assert {line.split()[0]: "*" in line for line in changes[2:4]} == {"bass": False, "vocals": True}
    assert f"| vocals | 20 | {np.median(NOW[:, 1]):.2f} |" in as_markdown.render(COMPARED)
    table = pandas.read_csv(BytesIO(as_csv.render_summary(COMPARED).encode()), index_col="stem")
    assert table["difference_mean"]["vocals"] == pytest.approx(np.mean(NOW - THEN, 0)[1], abs=1e-4)
