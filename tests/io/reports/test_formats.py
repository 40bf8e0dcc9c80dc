import json
import re
from dataclasses import replace
from io import BytesIO
from xml.etree import ElementTree

import pandas
import pytest

from bss_cli.core.scoring.gates import gated
from bss_cli.core.scoring.results import SILENT_ESTIMATE, Evaluation, Item, Scores, Source
from bss_cli.io.reports import as_csv, as_json, as_junit, as_markdown, as_text
from bss_cli.options.evaluate import GateOptions

NAME = "=1+1 <b>&|"
SCORED = Source('@é,"1".wav', "-b.wav", Scores(-3.5, None, 1, 2, -4), 1, None, Scores(-5, None, -5, 100, -6), "<a>")
SILENT = Source("c.wav", "d.wav", Scores(), 1, SILENT_ESTIMATE, SCORED.mixture, "c")
ITEMS = (
    Item("good", "sources", 512, (replace(SCORED, scores=Scores(9.5, None, 15, 10, 8)),), "sir", (), 16_000, 32_000),
    Item(NAME, "sources", 512, (SCORED, SILENT), "sir", ("e.wav",), 16_000, 32_000),
    Item("lost\x07", "sources", 512, error="found no estimates"),
)
UNGATED = Evaluation("sources", 512, None, False, ITEMS)
GATED = gated(UNGATED, GateOptions(min_sdr=0))


def test_json_gives_nulls_a_reason_and_reads_back(tmp_path):
    report = json.loads(text := as_json.render(GATED))
    silent = report["items"][1]["sources"][1]
    assert (silent["sdr"], silent["reason"]) == (None, SILENT_ESTIMATE)
    assert (report["mean"]["sdr"], report["left_out"]["sdr"], report["ceiling"]) == (3, 1, 100)
    assert report["gate"]["failures"][0].items() >= {"item": NAME, "score": "sdr", "value": -3.5, "bound": 0}.items()
    (tmp_path / "report.json").write_bytes(text.encode())
    assert as_json.read_baseline(tmp_path / "report.json") == UNGATED


def test_csv_opens_in_pandas_with_numbers_as_numbers_and_no_formula():
    table = pandas.read_csv(BytesIO(as_csv.render(GATED).encode()))
    assert list(table["item"]) == ["good", f"'{NAME}", f"'{NAME}", "lost\x07"]
    assert (table["reference"][0], table["estimate"][0]) == ('\'@é,"1".wav', "'-b.wav")
    assert (table["sdr"].mean(), table["sdr_improvement"][1]) == (3, 1.5)
    assert list(table["reason"][2:]) == [SILENT_ESTIMATE, "found no estimates"]


def test_markdown_keeps_names_as_text_and_puts_the_worst_first():
    text = as_markdown.render(GATED)
    rows = [re.split(r"(?<!\\)\|", line) for line in text.split("worst first")[1].splitlines() if line.startswith("|")]
    assert len({len(row) for row in rows}) == 1
    assert [row[1].strip() for row in rows[4:]] == [r"\=1+1 &lt;b&gt;&amp;\|"] * 2 + ["good"]
    assert text.startswith("## Separation scores: the gate failed")
    assert "<b>" not in text


def test_markdown_leads_with_the_gravest_failures_and_keeps_the_means_in_sight():
    items = [replace(ITEMS[0], name=f"n{k}", sources=(replace(SCORED, scores=Scores(-k)),)) for k in range(1, 31)]
    text = as_markdown.render(gated(replace(UNGATED, items=(*items, ITEMS[2])), GateOptions(min_sdr=0)))
    before, after = (re.findall(r"^- (n\d+|lost)", part, re.MULTILINE) for part in text.split("**mean**"))
    assert before + after == ["lost", *(f"n{k}" for k in range(30, 0, -1))]
    assert len(before) == as_markdown.LEADING_PROBLEMS
    assert "31 of 31 items failed; the widest miss is n30, by 30 dB of SDR." in text


@pytest.mark.parametrize(
    ("evaluation", "outcomes"), [(GATED, [None, "failure", "failure"]), (UNGATED, [None, None, "error"])]
)
def test_junit_has_one_case_per_item(evaluation, outcomes):
    (suite,) = ElementTree.fromstring(as_junit.render(evaluation).encode())
    *cases, summary = suite
    assert "Median over items" in summary.text
    assert [case.get("name") for case in cases] == ["good", NAME, r"lost\x07"]
    assert [next((part.tag for part in case if part.tag != "system-out"), None) for case in cases] == outcomes
    counts = [int(suite.get(count)) for count in ("tests", "failures", "errors")]
    assert counts == [3, outcomes.count("failure"), outcomes.count("error")]


def test_markdown_stays_within_githubs_limit_and_keeps_the_worst():
    sources = [(replace(SCORED, scores=Scores(-k)), SILENT) for k in range(4000)]
    items = (replace(ITEMS[0], name=f"{'é' * 60}{k}", sources=each) for k, each in enumerate(sources))
    text = as_markdown.render(gated(replace(UNGATED, items=tuple(items)), GateOptions(min_sdr=0)))
    assert len(text.encode()) < 1 << 20
    assert "é3999 |" in text
    assert text.count("more lines are left out") == 3


def test_the_screen_says_what_the_means_leave_out_and_what_is_spare():
    text = as_text.evaluation_table(UNGATED)
    assert "of 3 sources, the means leave out: SDR 1" in text
    assert "spare estimates: e.wav" in text
