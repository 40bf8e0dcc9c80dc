"""Score one item's files."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from bss_cli.core.runtime.progress import Progress, no_progress
from bss_cli.core.scoring.checks import check_counts
from bss_cli.core.scoring.compare import compare
from bss_cli.core.scoring.results import Item
from bss_cli.io.matching import ItemFiles, SourceFile
from bss_cli.io.tracks import open_mixture, open_tracks, reported_channels
from bss_cli.options.evaluate import CompareOptions, ScoreOptions
from bss_cli.wording import as_flags


def score_files(files: ItemFiles, options: CompareOptions, progress: Progress = no_progress) -> Item:
    if not any(file.split for file in (*files.references, *files.estimates)):
        check_counts(len(files.references), len(files.estimates))  # before thousands of files are opened
    first = files.estimates[0]
    channels = reported_channels(first.path.parent)
    with ExitStack() as stack:
        references = list(open_tracks(files.references, stack))
        estimates = [replace(track, channel=channels.get(track.name)) for track in open_tracks(files.estimates, stack)]
        mixture = open_mixture([files.mixture], stack) if files.mixture else None
        return _with_flags(compare(files.name, references, estimates, mixture, options, progress, files.enhancement))


def score_stems(
    name: str,
    references: Sequence[SourceFile],
    stems: Sequence[Path],
    channels: Sequence[int | None],
    mixture: Sequence[Path],
    options: ScoreOptions,
    allow_fewer: bool = False,
) -> Item:
    """Score a separation's stems against what `references_for` found, each on the channel that it stands for."""
    check_counts(len(references), len(stems))
    with ExitStack() as stack:
        true = list(open_tracks(references, stack))
        opened = zip(open_tracks([SourceFile.named(path) for path in stems], stack), channels, strict=True)
        found = [replace(track, origin=track.label, channel=channel) for track, channel in opened]
        settings = CompareOptions(metric=options.metric, taps=options.taps)
        return _with_flags(compare(name, true, found, open_mixture(mixture, stack), settings, allow_fewer=allow_fewer))


def _with_flags(item: Item) -> Item:
    return replace(item, notes=tuple(map(as_flags, item.notes)), warnings=tuple(map(as_flags, item.warnings)))
