"""How the jobs of a batch went, for its closing count."""

from dataclasses import dataclass, field

from bss_cli.cli.terminal import Terminal
from bss_cli.errors import KeptError


@dataclass
class Tally:
    terminal: Terminal
    done: int = 0
    skipped: int = 0
    failed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # not redone, since that would destroy a user's work
    warned: list[str] = field(default_factory=list)

    def succeed(self, *, skipped: bool) -> None:
        self.skipped += skipped
        self.done += not skipped

    def fail(self, label: str, cause: str) -> None:
        self.failed.append(label)
        self.terminal.error(f"{label}: {cause}")

    def keep(self, label: str, cause: str) -> None:
        self.kept.append(label)
        self.terminal.error(f"{label}: {cause}")

    def warn(self, label: str, warnings: list[str]) -> None:
        if warnings:
            self.warned.append(label)
        for warning in warnings:
            self.terminal.warning(f"{label}: {warning}")

    def sum_up(self, remark: str = "") -> None:
        summary = f"{self}; {remark}" if remark else str(self)
        if undone := [*self.failed, *self.kept]:
            self.terminal.error("\n  ".join([f"{summary}:", *undone]))
        elif self.warned:
            self.terminal.warning("\n  ".join([f"{summary}:", *self.warned]))
        else:
            self.terminal.note(summary)

    @property
    def exit_code(self) -> int:
        return KeptError.exit_code if self.kept else 1 if self.failed else 0

    def __str__(self) -> str:
        counts = f"{self.done} done, {self.skipped} skipped, {len(self.failed)} failed"
        if self.kept:
            counts += f", {len(self.kept)} not redone"
        return f"{counts}, {len(self.warned)} with warnings" if self.warned else counts
