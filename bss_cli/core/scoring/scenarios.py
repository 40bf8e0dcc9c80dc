"""Which references and estimates are scored together.

An accompaniment is the sum of other stems, so it cannot be told from them as interference. It is scored in a scenario
of its own, beside the stem that it leaves out, as in the SiSEC campaigns.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from bss_cli.core.scoring.correlations import correlate
from bss_cli.core.scoring.pairing import name_key
from bss_cli.core.scoring.tracks import Rows, Sum, Track

MIN_SUM_LIKENESS = 0.95  # squared correlation with the parts' sum; under 1, since a stored sum may be clipped or lossy


@dataclass(frozen=True)
class Scenario:
    references: list[Track]
    estimates: list[Track]
    covered: Sequence[Track] = ()  # references that count as estimated, since their sum is


def scenarios(references: Sequence[Track], estimates: Sequence[Track], samples: int) -> list[Scenario]:
    """First all references that are no sum of others, with their estimates. Then one for each estimated sum."""
    offered = {name_key(estimate.name): estimate for estimate in estimates}

    def left_out(stem: Track) -> list[Track]:
        """The references that a stem called `no_X` or `accompaniment` is without; none for any other stem."""
        if not (key := name_key(stem.name)).startswith("no_"):
            return []
        named = [track for track in references if name_key(track.name) == key.removeprefix("no_")]
        if named or stem.name.casefold() != "accompaniment":
            return named
        return [track for track in references if name_key(track.name) in offered.keys() - {key}]

    def rest(stem: Track, among: Sequence[Track]) -> list[Track]:
        return [track for track in among if track not in left_out(stem)] if left_out(stem) else []

    simple = [track for track in references if not left_out(track)]
    sums = {name_key(track.name): track for track in references if _is_sum(track, rest(track, simple), samples)}
    stems = [track for track in references if track not in sums.values()]
    whole = Scenario(stems, [])
    apart = []
    for estimate in estimates:
        key, leads = name_key(estimate.name), left_out(estimate)
        if (parts := rest(estimate, stems)) and all(name_key(track.name) != key for track in stems):
            beside = [offered[name] for track in leads if (name := name_key(track.name)) in offered]
            apart.append(Scenario([*leads, sums.get(key) or _summed(parts, key)], [*beside, estimate], parts))
        else:
            whole.estimates.append(estimate)
    return [whole, *apart]


def _summed(parts: Sequence[Track], key: str) -> Track:
    label, origin = " + ".join(part.name for part in parts), " + ".join(part.origin for part in parts)
    return Track(Sum(parts), label, origin, "accompaniment" if key == "no_vocals" else key, parts=tuple(parts))


def _is_sum(track: Track, parts: Sequence[Track], samples: int) -> bool:
    if not parts:
        return False
    channel = [track.usual_channel()]
    products, energy = correlate(Rows([(track, channel), (_summed(parts, ""), channel)], samples), 1, 1)
    if not energy.all():
        return not energy.any()
    return bool(products[0, 0, 1] ** 2 >= MIN_SUM_LIKENESS * energy.prod())
