"""The files of one mixture: whose they are, and how new ones replace them.

The recipe is the first to arrive and marks the name as ours. The mixture is the first to go and the last to arrive,
so a name that has one is complete.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bss_cli.errors import InputError, UsageError
from bss_cli.io.layout import source_files, source_name
from bss_cli.io.locks import LOCK, locked
from bss_cli.io.recipes import is_recipe
from bss_cli.io.staging import move_in, stage_in

PER_SOURCE = ("references", "sources", "filters")


@dataclass(frozen=True)
class MixtureFiles:
    output: Path
    name: str
    has_turns: bool = False
    has_background: bool = False
    simulated: bool = False  # such a scene has labels, and no filters
    recorders: int = 0

    @property
    def mixture(self) -> Path:
        return self.output / "mixtures" / f"{self.name}.wav"

    @property
    def recipe(self) -> Path:
        return self.output / "recipes" / f"{self.name}.yaml"

    @property
    def turns(self) -> Path:
        return self.output / "turns" / f"{self.name}.rttm"

    @property
    def background(self) -> Path:
        return self.output / "backgrounds" / f"{self.name}.wav"

    @property
    def labels(self) -> Path:
        return self.output / "labels" / f"{self.name}.json"

    @property
    def tracks(self) -> list[Path]:
        return [self.output / "tracks" / self.name / f"mic_{k + 1}.wav" for k in range(self.recorders)]

    def per_source(self, kind: str, sources: int) -> list[Path]:
        return [self.output / kind / self.name / source_name(k + 1) for k in range(sources)]

    def all(self, sources: int) -> list[Path]:
        """In the order of their arrival."""
        kinds = [kind for kind in PER_SOURCE if not (self.simulated and kind == "filters")]
        paths = [path for kind in kinds for path in self.per_source(kind, sources)] + self.tracks
        if self.simulated:
            paths.append(self.labels)
        if self.has_turns:
            paths.append(self.turns)
        if self.has_background:
            paths.append(self.background)
        return [self.recipe, *paths, self.mixture]

    def complete(self, inputs: int) -> bool:
        """Whether every file is there. A simulated scene may have more sources than inputs, and its labels say so."""
        try:
            sources = len(json.loads(self.labels.read_bytes())["sources"]) if self.simulated else inputs
        except (OSError, ValueError, KeyError, TypeError):
            return False
        return all(path.exists() for path in self.all(sources))

    def earlier(self) -> list[Path]:
        """What an earlier run wrote under this name. Refuses a name that someone else's files have."""
        folders = [self.output / kind / self.name for kind in (*PER_SOURCE, "tracks")]
        for folder in (self.output, *(parent for path in self.all(1) for parent in (path.parent.parent, path.parent))):
            if os.path.lexists(folder) and not folder.is_dir():
                raise UsageError(f"{folder} is not a folder; choose another --output")
        named = list(filter(os.path.lexists, (self.mixture, self.recipe, self.turns, self.background, self.labels)))
        stems = [path for folder in folders for path in source_files(folder)]
        if (named or stems) and not is_recipe(self.recipe):
            first = (named or stems)[0]
            raise UsageError(f"{first} was not written by bss mix, so it stays; choose another --name or --output")
        return named + [path for path in stems if re.fullmatch(r"(source|mic)_\d+\.wav", path.name)]

    @contextmanager
    def staged(self, sources: int) -> Iterator[Callable[[Path], Path]]:
        """Gives each file a hidden place. Once the block ends well, they replace the earlier mixture together."""
        key = hashlib.sha256(os.fsencode(self.name)).hexdigest()[:16]  # tells this mixture's stages from the others'
        kinds = {path.relative_to(self.output).parts[0] for path in self.all(sources)}
        try:
            with ExitStack() as stack:
                stack.enter_context(locked(self.recipe.with_name(f".{key}{LOCK}")))
                # A stage in each folder, since a rename cannot cross file systems.
                stages = {kind: stack.enter_context(stage_in(self.output / kind, key)) for kind in kinds}

                def place(path: Path) -> Path:
                    return stages[path.parts[len(self.output.parts)]] / path.name

                yield place
                outdated = [path for path in self.earlier() if path != self.recipe]
                move_in({path: place(path) for path in self.all(sources)}, outdated)
        except OSError as error:
            raise InputError(f"cannot write {self.name} in {self.output}: {error.strerror or error}") from error
