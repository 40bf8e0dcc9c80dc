"""Turns as people and their tools write them."""

from pathlib import Path

import pytest

from bss_cli import InputError
from bss_cli.core.signal.turns import GivenTurns, Turn
from bss_cli.io.given_turns import turns_for
from bss_cli.io.turns import audacity_text, rttm_text

TURNS = [("Zoë", 0.5, 2.0), ("ben", 1.75, 4.0)]
LABELS = "0.5\t2\tZoë\n1.75\t4\tben\n"
RTTM = "SPEAKER talk 1 0.5 1.5 <NA> <NA> Zoë <NA> <NA>\nSPEAKER talk 1 1.75 2.25 <NA> <NA> ben <NA> <NA>\n"


def read(tmp_path, text, encoding="utf-8", name="talk"):
    (tmp_path / "turns").write_bytes(text.encode(encoding))
    return turns_for(tmp_path / "turns", Path(name)).turns


@pytest.mark.parametrize(
    "text",
    [
        LABELS,
        "\ufeff" + LABELS.replace("\n", "\r\n") + "\r\n",
        LABELS.replace(".", ","),
        LABELS.replace("\t", "   ").replace("\n", " \n"),
        LABELS.replace("\n", "\n\\\t100.0\t2000.0\n", 1),
        "0:00.5\t0:02\tZoë\n# the guest\n0:01.75\t0:04\tben",
        RTTM,
        ";; made by a diariser\nSPKR-INFO talk 1 <NA> <NA> <NA> unknown ben <NA> <NA>\n" + RTTM.replace(" ", "\t"),
        RTTM.replace("talk", "other").replace("ben", "carl") + RTTM,
    ],
)
def test_every_way_of_writing_them_reads_alike(tmp_path, text):
    assert read(tmp_path, text) == TURNS


def test_a_results_own_turns_read_back(tmp_path):
    turns, names = [Turn(0, 0.5, 2), Turn(1, 1.75, 4)], ["Anna Lee", "source_2"]
    assert read(tmp_path, audacity_text(turns, names)) == [("Anna Lee", 0.5, 2), ("source_2", 1.75, 4)]
    assert read(tmp_path, rttm_text(turns, names, "my talk"), name="my talk")[0] == ("Anna_Lee", 0.5, 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("5\t6", "a start, an end and a name"),
        ("5\tsix\tanna", "six"),
        ("nan\t6\tanna", "nan"),
        ("-1\t6\tanna", "-1"),
        ("6\t5\tanna", "must end after it starts"),
        ("5\t5\tanna", "select the speech"),
        ("5\t6\tnoise", "reserved"),
        ("SPEAKER talk 1 5 1", "ten fields"),
        ("SPEAKER talk 1 5 1 <NA> <NA> Anna Lee <NA> <NA>", "no space in a name"),
    ],
)
def test_a_malformed_line_is_named(tmp_path, line, cause):
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        read(tmp_path, LABELS + line)


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("\n", "utf-8", "no turn"),
        (LABELS, "utf-16", "as UTF-8"),
        (RTTM.replace("talk", "b"), "utf-8", "for b, but none"),
    ],
)
def test_a_file_that_will_not_do_is_refused_with_its_cause(tmp_path, text, encoding, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text, encoding)


def test_a_name_cannot_lead_out_of_the_folder(tmp_path):
    assert read(tmp_path, "0\t1\t../a/b")[0][0] == "_._a_b"


@pytest.mark.parametrize("place", ["day/talk.rttm", "day/talk.txt", "day/talk/turns.txt"])
def test_a_folder_has_the_turns_of_each_recording(tmp_path, place):
    (tmp_path / place).parent.mkdir(parents=True)
    (tmp_path / place).write_text(RTTM if "rttm" in place else LABELS, "utf-8")
    assert turns_for(tmp_path, Path("day/talk")).turns == TURNS
    with pytest.raises(InputError, match="found no turns"):
        turns_for(tmp_path, Path("day/other"))


def test_one_name_is_one_person_and_late_turns_are_named():
    given = GivenTurns.of([("Anna", 0, 1), ("ben", 1, 2), ("anna", 9, 11), ("carl", 12, 13)], 10)
    assert given.names == ["Anna", "ben"] and given.turns[-1] == Turn(0, 9, 10)
    assert "1 turn past the end" in given.warnings[0] and "carl's at 12 s" in given.warnings[0]
