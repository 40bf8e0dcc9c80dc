"""Score one item: check its tracks, score each scenario, and say what is missing or spare."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bss_cli.core.runtime.progress import Progress, no_progress, part_of
from bss_cli.core.scoring.checks import check_counts, check_enough, common_channels, common_length
from bss_cli.core.scoring.comparison import Comparison
from bss_cli.core.scoring.pairing import by_name, numbered
from bss_cli.core.scoring.results import Item
from bss_cli.core.scoring.scenarios import Scenario, scenarios
from bss_cli.core.scoring.tracks import Track
from bss_cli.options.evaluate import IMAGE_METRICS, CompareOptions


def compare(
    name: str,
    references: Sequence[Track],
    estimates: Sequence[Track],
    mixture: Track | None,
    options: CompareOptions,
    progress: Progress = no_progress,
    trust_numbers: bool = False,
    allow_fewer: bool = False,
) -> Item:
    """With `trust_numbers`, a name such as `s1` pairs with its namesake as any other name does.

    With `allow_fewer`, numbered references that get no estimate are listed as missing, as named ones always are.
    """
    check_counts(len(references), len(estimates))
    if not estimates or (all(numbered([track.name for track in references])) and not (trust_numbers or allow_fewer)):
        check_enough(len(references), len(estimates))
    others = [*estimates, mixture] if mixture else estimates
    tracks, samples = [*references, *others], common_length(references, others, options.trim)
    multichannel = any(estimate.recording.channels > 1 for estimate in estimates)
    metric, taps = options.resolved(multichannel)
    options = replace(options, metric=metric, taps=taps)
    width = common_channels(tracks) if metric in IMAGE_METRICS and multichannel else 1

    whole, *apart = scenarios(references, estimates, samples)
    wanted = [whole, *apart] if _adds_stems(whole, apart) else apart
    if metric == "framewise":  # museval reports the vocals beside the accompaniment, where there is one
        wanted.reverse()
    comparisons: dict[Track, tuple[Comparison, int]] = {}  # the first in which each reference has an estimate
    for number, scenario in enumerate(wanted):
        part = part_of(progress, number / len(wanted), (number + 1) / len(wanted))
        comparison = Comparison(scenario, mixture, options, width, samples, trust_numbers, part)
        for k in comparison.pairs:
            comparisons.setdefault(scenario.references[k], (comparison, k))

    summed = [track for track in comparisons if track not in references]
    scored = [comparisons[track] for track in (*references, *summed) if track in comparisons]
    sources = tuple(comparison.source(k) for comparison, k in scored)
    taken = [comparison.estimate(k) for comparison, k in scored]
    covered = {*comparisons, *(track for scenario in apart for track in scenario.covered)}
    hints = [hint for comparison, k in scored if (hint := comparison.hint(k))]
    return Item(
        name,
        metric,
        taps,
        sources,
        paired_by=next((each.paired_by for each, _ in scored if each.paired_by != "name"), "name"),
        spare=tuple(estimate.label for estimate in estimates if estimate not in taken),
        missing=tuple(track.name for track in whole.references if track not in covered and track.energy.any()),
        sample_rate=references[0].recording.rate,
        samples=samples,
        notes=(*_notes(tracks, samples, width, options), *hints),
        warnings=tuple(dict.fromkeys(warning for track in tracks for warning in track.warnings)),
    )


def _adds_stems(whole: Scenario, apart: Sequence[Scenario]) -> bool:
    """Whether scoring all references together would score any that the scenarios of the sums do not."""
    pairs = by_name([track.name for track in whole.references], [track.name for track in whole.estimates])
    done = {track for scenario in apart for track in scenario.references}
    return not apart or any(whole.references[k] not in done for k in pairs)


def _notes(tracks: Sequence[Track], samples: int, width: int, options: CompareOptions) -> Iterator[str]:
    yield from dict.fromkeys(note for track in tracks for note in track.notes)
    if (longest := max(track.recording.samples for track in tracks)) > samples:
        yield f"cut to the shortest length, {samples} samples, from as many as {longest}"
    if options.channel and width > 1:
        yield "images count by every channel, so `channel` has no use"
    elif options.channel and any(track.channel not in (None, options.channel) for track in tracks):
        yield f"the channels in the estimates' report.json come before `channel={options.channel}`"
