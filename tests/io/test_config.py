from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bss_cli.cli import COMMANDS
from bss_cli.cli import bss as group
from bss_cli.errors import UsageError
from bss_cli.io.config import read_config
from bss_cli.options.mix import MixOptions
from bss_cli.options.mix_files import MixFileOptions
from tests.platforms import posix_only

DECLARED = MixOptions.declared() | MixFileOptions.declared()
CLEAN = "# a room\ninputs: [Zoë.wav, 会議.wav]\nmixing: room\nclose-mics: true\nrt60: 25e-2\nlevels:\n  - 0\n  - -1.5\n"
LAUGHS = "a0: &a0 {k: v}\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.fixture
def read(tmp_path):
    def run(content):
        (tmp_path / "c.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_config(tmp_path / "c.yaml", DECLARED)

    return run


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        f"\ufeff{CLEAN}".encode("utf-16-be"),
        f"---\n{CLEAN}snr:\nseed: null\n...\n",
        CLEAN.replace("close-mics: true", "Close_Mics: Yes").replace("mixing: room", "MIXING: Room"),
        CLEAN.replace("25e-2", "'0.25'"),
    ],
)
def test_every_way_to_save_it_gives_the_same_values(read, tmp_path, content):
    inputs = (tmp_path / "Zoë.wav", tmp_path / "会議.wav")
    assert read(content) == {"inputs": inputs, "mixing": "room", "close_mics": True, "rt60": 0.25, "levels": (0, -1.5)}


@pytest.mark.parametrize("name", ["007", "1.10", "1e3", "2024-01-31", "2024-13-45", "true", "no", "0x1F", "1_000"])
def test_a_name_that_looks_like_a_number_or_a_date_stays_as_written(read, tmp_path, name):
    assert read(f"name: {name}\noutput: {name}") == {"name": name, "output": tmp_path / name}


def test_paths_are_relative_to_the_file_or_to_home(read, tmp_path):
    assert read("inputs: [~/a.wav, ~take.wav]")["inputs"] == (Path.home() / "a.wav", tmp_path / "~take.wav")


def test_an_alias_stands_for_its_value(read):
    assert read("mics: &n 3\nsources: *n") == {"mics": 3, "sources": 3}


@pytest.mark.parametrize("content", ["", "# nothing yet\n", "---\n"])
def test_an_empty_config_sets_nothing(read, content):
    assert read(content) == {}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("seed: 1\nmixng: room", "line 2: mixng: no such option; the nearest is mixing"),
        ("seed: 1\nseed: 2", "line 2: seed: is given twice"),
        ("close-mics: on\nClose_mics: off", "line 2: Close_mics: is given twice"),
        ("inputs:\n\t- a.wav", "line 2: a tab"),
        ("duration: 1,5", "line 1: duration: .*decimals with a point"),
        ("snr: [1,5]", "snr: takes one number"),
        ("levels: [1,5, 2]", "levels: '1,5' may be one number or two"),
        ("levels:\n- 1,5\n- 2", "levels: .*decimals with a point"),
        ("matrix: [[1, 0,5], [0,3, 1]]", "matrix: '0,5' may be one number or two"),
        ("snr: .nan", "not a number"),
        ("seed:1", "line 1: a config is lines of `key: value`"),
        ("[a]: 1", "lines of `key: value`"),
        ("seed: 1\n---\nseed: 2", "line 2: expected a single document"),
        ("inputs: *.wav", "line 1: .*alias"),
        ("room: {length: 6}", "room: takes a value or a list"),
        ("<<: {seed: 1}", "<<: no such option"),
        ("name: !!python/name:os.getcwd x", "name: the tag .* is not understood"),
        ("name: !!binary aGk=", "the tag"),
        ("seed: !!int x", "not a whole number"),
        pytest.param('output: "\\ud800"', "output: ", marks=posix_only),  # Windows allows such a name
        ('name: "\\UFFFFFFFF"', "not YAML 1.2"),
        ("name: Zoë".encode("cp1252"), "save it as UTF-8"),
        (b"RIFF\x00\x00\x00\x00WAVE", "save it as UTF-8"),
        pytest.param("#" * 1_000_001, "limit of 1 MB", id="large"),
        pytest.param("levels: " + "[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(LAUGHS, "aliases unfolded, is over the limit", id="aliases"),
        pytest.param(LAUGHS.replace("[", "{<<: [").replace("]", "]}"), "aliases unfolded", id="merges"),
        pytest.param(f"name: &a {'x' * 20_000}\ninputs: [{'*a, ' * 60}]", "aliases unfolded", id="long alias"),
        ("levels: &a [*a]", "aliases unfolded"),
    ],
)
def test_a_slip_is_named_with_its_file(read, content, cause):
    with pytest.raises(UsageError, match=rf"c\.yaml.*{cause}"):
        read(content)


WORDS = [
    "0",
    "-1",
    "1,5",
    "1e400",
    "2..3",
    ".inf",
    "~",
    "yes",
    "room",
    "2001-02-30",
    "&a",
    "*a",
    "!!set",
    "<<",
    "é",
    "''",
]
VALUES = st.recursive(
    st.sampled_from(WORDS) | st.text("[]{},:;.&*!#%-?|>'\"\\ \t\n01a", max_size=8) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3).map(lambda parts: f"[{', '.join(parts)}]"),
    max_leaves=5,
)


@pytest.mark.parametrize("command", COMMANDS)
@settings(max_examples=150)
@given(data=st.data())
def test_a_config_gives_a_result_or_a_clean_error(tmp_path_factory, command, data):
    declared = group.get_command(None, command).callback.declared
    lines = st.lists(st.tuples(st.sampled_from(list(declared)), VALUES).map(": ".join), min_size=1, max_size=2)
    path = tmp_path_factory.getbasetemp() / "any.yaml"
    path.write_bytes(data.draw(lines.map("\n".join).map(str.encode) | st.binary(max_size=20)))
    try:
        values = read_config(path, declared)
    except UsageError as error:
        assert str(error).startswith(str(path))
    else:
        assert all(declared[name].checked(value) == value for name, value in values.items())
