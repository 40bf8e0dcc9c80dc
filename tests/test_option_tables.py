"""Holds the tables in docs/commands.md to the declarations. `python -m tests.test_option_tables` rewrites them."""

from bss_cli.cli import COMMANDS, bss
from tests.voices import ROOT

PAGE = ROOT / "docs" / "commands.md"
MARKER = "-->\n"


def row(declared):
    spec, key = declared.spec, declared.name.replace("_", "-")
    if spec.positional:
        option = f"`{key.upper()}`"
    elif declared.default is True:
        option = f"`--no-{key}`"
    elif not spec.flag:
        option = f"`{key}` (configs only)"
    else:
        option = "`" + " ".join(filter(None, [spec.short and f"{spec.short},", f"--{key}", spec.metavar])) + "`"
    values = ", ".join(f"`{choice}`" for choice in spec.choices)
    if spec.low is not None:
        values = f"{spec.low:.12g} or more" if spec.high is None else f"{spec.low:.12g} to {spec.high:.12g}"
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in (option, values, declared.described)) + " |\n"


def section(command):
    declared = sorted(bss.get_command(None, command).callback.declared.values(), key=lambda d: not d.spec.positional)
    return f"\n## bss {command}\n\n| Option | Values | Meaning |\n|---|---|---|\n" + "".join(map(row, declared))


def page():
    return PAGE.read_text("utf-8").partition(MARKER)[0] + MARKER + "".join(map(section, COMMANDS))


def test_the_tables_match_the_declarations():
    assert PAGE.read_text("utf-8") == page(), "run: python -m tests.test_option_tables"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
