"""What `auto` picks, and why."""

from dataclasses import dataclass

from bss_cli.core.model import Problem
from bss_cli.core.survey import Survey
from bss_cli.options.separate import Request


@dataclass(frozen=True)
class Choice:
    method: str
    sources: int
    reason: str | None = None
    notes: tuple[str, ...] = ()


def choose(problem: Problem, request: Request, found: Survey) -> Choice:
    if request.options.method != "auto":
        return Choice(request.options.method, problem.sources)
    if problem.filters is not None:
        return Choice("narrowband", problem.sources, "the filters are known")
    return Choice("spectral", problem.sources, "a matrix mixture")
