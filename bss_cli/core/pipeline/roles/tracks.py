"""What the stage gives: each track with its role, and the one method that suits them."""

from dataclasses import dataclass

from bss_cli.core.models.interface import Track


@dataclass(frozen=True)
class Roles:
    tracks: list[Track]  # with the recording's own numbers for their channels
    method: str
    reason: str | None  # why `auto` chose the method
