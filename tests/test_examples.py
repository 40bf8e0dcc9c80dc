"""Runs the examples of the README, the docs and configs/, each file's in a scratch folder of its own."""

import os
import re
import shutil
import subprocess
import sysconfig
from textwrap import dedent

import pytest

from tests.voices import ROOT

FENCED = re.compile(r"^ *```(sh|python)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
COMMENTED = re.compile(r"^#   (bss (?:.*\\\n)*.*)", re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CONFIGS = sorted((ROOT / "configs").glob("*.yaml"))


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    for name in ("sample_data", "configs"):
        shutil.copytree(ROOT / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)


def run_shell(script):
    run = subprocess.run(["bash", "-e", "-c", script], capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, f"{script}\n{run.stdout}\n{run.stderr}"


def examples(page):
    return FENCED.findall(page.read_text("utf-8"))


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda path: path.name)
def test_the_examples_of_a_page_run(scratch, page):
    names = {}
    for language, code in examples(page):
        if language == "sh":
            run_shell(dedent(code))
        else:
            exec(compile(dedent(code), f"an example in {page.name}", "exec"), names)


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.name)
def test_a_config_runs_as_its_comments_say(scratch, config):
    script = "\n".join(COMMENTED.findall(config.read_text("utf-8"))).replace("\\\n#", "")
    assert f"configs/{config.name}" in script, "show how to run it, in a comment that starts `#   bss `"
    run_shell(script)


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_the_links_of_a_page_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
