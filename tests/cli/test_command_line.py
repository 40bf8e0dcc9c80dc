import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile as sf
from click.testing import CliRunner

from bss_cli import __version__
from bss_cli.cli import COMMANDS
from bss_cli.cli import bss as group
from tests.platforms import posix_only
from tests.voices import SAMPLES


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("--help", 0),
        *((f"{command} --help", 0) for command in COMMANDS),
        *((f"{command} -c slip.yaml", 2) for command in COMMANDS),
        ("mix a.wav b.wav --levels 1,2,3", 2),
        ("separate-sos a.wav --method oracle", 2),
        ("evaluate a b --taps many", 2),
    ],
)
def test_help_and_mistakes_load_neither_numpy_nor_scipy(tmp_path, words, code):
    (tmp_path / "slip.yaml").write_text("sed: 1")
    command = [sys.executable, "-X", "importtime", "-m", "bss_cli", *words.split()]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == code
    assert "click" in run.stderr and "numpy" not in run.stderr and "scipy" not in run.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_has_an_example_and_is_listed(bss, command):
    assert f"  bss {command} " in bss(command, "-h").stdout.partition("Example")[2]
    assert f"\n  {command} " in bss("-h").stdout.partition("Commands:")[2]


def test_the_version(bss):
    assert __version__ in bss("--version").stdout


def test_a_mistyped_command_gets_the_right_ones(bss):
    assert "separate-sos, separate-underdetermined" in bss("seperate", code=2).stderr


@posix_only
@pytest.mark.parametrize("words", ["separate loop", "evaluate loop .", "evaluate . loop"])
def test_a_loop_of_links_is_an_error_that_names_it(bss, words):
    Path("loop").symlink_to("loop")
    shutil.copy(SAMPLES / "mixtures/matrix.wav", ".")  # so that the link is the only fault
    assert "loop" in bss(*words.split(), code=1).stderr


def test_a_flag_beats_the_file_and_the_file_beats_the_default(bss):
    Path("c").mkdir()
    Path("c/mix.yaml").write_text("mics: 4\nduration: 0.5\noutput: made\noverwrite: true")
    bss("mix", SAMPLES / "voices", "-c", "c/mix.yaml", "--mics", 2)
    info = sf.info("c/made/mixtures/mix.wav")
    assert (info.channels, info.duration) == (2, 0.5)
    assert "already there" in bss("mix", SAMPLES / "voices", "-c", "c/mix.yaml", "--no-overwrite", code=2).stderr


def test_an_error_names_the_file_or_the_flag_that_gave_the_value(bss):
    Path("c.yaml").write_text("inputs: [a.wav]\nrt60: 0.3")
    assert "error: c.yaml: rt60: is for" in bss("mix", "-c", "c.yaml", code=2).stderr
    assert "error: --rt60: is for" in bss("mix", "-c", "c.yaml", "--rt60", 0.2, code=2).stderr
    assert "error: missing.yaml: cannot be read" in bss("mix", "-c", "missing.yaml", code=2).stderr


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("bss sep", ["plain,separate", "plain,separate-sos", "plain,separate-underdetermined"]),
        ("bss mix --mixi", ["plain,--mixing"]),
        ("bss mix --mixing m", ["plain,matrix", "plain,measured"]),
        ("bss mix a.wav b", ["file,b"]),
        ("bss evaluate -c c", ["file,c"]),
    ],
)
def test_the_shell_completes(line, offered):
    shell = {"_BSS_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    assert CliRunner().invoke(group, env=shell, prog_name="bss").stdout.split() == offered
