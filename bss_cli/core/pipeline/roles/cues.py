"""What each classifier is shown. A track here is a list of channels, numbered as in the `Hearing`."""

from collections.abc import Sequence

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.pipeline.roles.hearing import Hearing, mean_where
from bss_cli.core.signal.smoothing import dilated

Cues = dict[str, Array]

NEARLY_DB = 6


def mix_cues(hearing: Hearing, channels: list[int]) -> tuple[int, Cues]:
    """The channel that is most like a mix of the others, and whether it is one, which no single other explains.

    A mix and the other mics explain a mic nearly as well, but the mix has more in common with each of the rest.
    """
    left = hearing.unexplained(channels)
    best = channels[np.argmax(hearing.in_common(channels) * (left < left.min() + NEARLY_DB))]
    by_one = min(hearing.unexplained([best, other])[0] for other in channels if other != best)
    in_phase = hearing.phase_cues["in_phase"][best, [k for k in channels if k != best]]
    cues = {"left": left.min(), "left_by_one": by_one, "left_of_others": left.max(), "in_phase": in_phase.max()}
    return best, cues | {"channels": np.log(len(channels)), "length": np.log(hearing.cells)}


def pair_cues(hearing: Hearing, files: Array) -> Cues:
    """`(channels, channels)`: whether two channels are one track, which hears each source alike and at one time."""
    swings = hearing.margins + hearing.margins.swapaxes(1, 2)
    cues = {"swing_bass": swings[:2].mean(0), "swing_top": swings[2:].mean(0), "least_swing": swings.min(0)}
    delays, plainness = hearing.direct_paths
    cues["delay_swing"] = np.arcsinh(4 * np.abs(delays + delays.T))  # twice the way between the mics, at most
    directed = {
        "heard": hearing.heard,
        "direct": np.log(plainness + 1e-3),
        "contrast": hearing.when_leading(hearing.contrast[:, :, None] - hearing.contrast[:, None]),
        "fall": hearing.when_leading(hearing.fall[:, :, None] - hearing.fall[:, None]),
    }
    for name, values in directed.items():
        cues[f"least_{name}"], cues[f"most_{name}"] = np.minimum(values, values.T), np.maximum(values, values.T)
    levels = np.maximum(hearing.level, -30).swapaxes(0, 1).reshape(hearing.channels, -1)
    cues["level_difference"] = np.log(np.std(levels[:, None] - levels, 2) + 0.1)
    cues["muted_apart"] = np.mean(hearing.live[:, None] != hearing.live, 2)
    cues["muted_together"] = np.mean(~hearing.live[:, None] & ~hearing.live, 2)
    return cues | hearing.phase_cues | layout_cues(files) | {"length": np.log(hearing.cells)}


def layout_cues(files: Array) -> Cues:
    """From the file that each channel came in. Among several files, a stereo one is most often one track."""
    together, numbers = files[:, None] == files, np.arange(len(files))
    return {
        "adjacent": 1.0 * (np.abs(numbers[:, None] - numbers) == 1),
        "own_file": 1.0 * together * ~together.all(),
        "other_file": 1.0 * ~together,
        "channels": np.log(len(files)),
    }


def mixing_cues(hearing: Hearing, pairs: Cues, channels: list[int]) -> Cues:
    """Whether some channels differ by gains alone."""
    between = tuple(np.array(channels)[each] for each in np.triu_indices(len(channels), 1))
    names = *hearing.phase_cues, "swing_bass", "delay_swing", "most_fall"
    cues = {name: pairs[name][between].mean() for name in names}
    cues |= {f"most_{name}": pairs[name][between].max() for name in names if name.startswith("ahead")}
    return cues | {"channels": np.log(len(channels)), "length": pairs["length"]}


def pickup_cues(hearing: Hearing, pairs: Cues, tracks: Sequence[Sequence[int]]) -> Cues:
    """`(tracks,)`: whether each is a mic, which hears the other tracks' sources; a feed, which does not; or noise."""
    heard, rises = hearing.heard, hearing.when_leading(hearing.over_floor[:, None])
    rows = []
    for track in map(list, tracks):
        others = [k for each in tracks for k in each if k not in track]
        inward, outward = np.ix_(others, track), np.ix_(track, others)
        rows.append(
            {
                "hears": heard[inward].mean(1).max(),
                "is_heard": heard[outward].mean(0).max(),
                "hears_more": (heard - heard.T)[inward].mean(1).max(),
                "hears_directly": np.log(hearing.direct_paths[1][inward].max() + 1e-3),
                "hears_late": hearing.echoes[inward].max(),
                "hears_later": (hearing.echoes - hearing.echoes.T)[inward].max(),
                "is_heard_later": (hearing.echoes - hearing.echoes.T)[outward].max(),
                "rises": rises[inward].max(),
                "raises": rises[outward].max(),
                "least_swing": pairs["least_swing"][inward].min(),
                "level_difference": pairs["level_difference"][inward].min(),
                **{name: pairs[name][inward].max() for name in ("shared", "direct", "coherent_bass", "coherent_top")},
                **_own_cues(hearing, pairs, track, hearing.loud[:, track].max(1)),
                "others": np.log(len(others)),
            }
        )
    return _stacked(rows)


def closeness_cues(hearing: Hearing, pairs: Cues, tracks: Sequence[Sequence[int]], feeds: list[int]) -> Cues:
    """`(tracks,)`: whether each mic has a source of its own, which it hears loudest, driest and first."""
    mics, (delays, plainness) = [k for track in tracks for k in track], hearing.direct_paths
    # The level between two mics swings from one source to the other, and the middle of that swing is their gain.
    gains = (hearing.margins.swapaxes(1, 2) - hearing.margins)[..., mics].mean(2, keepdims=True) / 2
    # To be near a loudspeaker is not to have a source, so other times come first.
    played = dilated(np.any(hearing.level[:, feeds] > -10, (0, 1))[None], 3)[0]
    rows = []
    for track in map(list, tracks):
        others = [k for k in mics if k not in track] or track
        lead = (hearing.level + gains)[:, track].mean(1) - (hearing.echoing + gains)[:, others].max(1)
        sounds = hearing.loud[:, track].any(1) & hearing.live[others].any(0)
        rank = np.where(sounds, lead - 100 * np.sum(~hearing.live[others], 0) - 10 * played, -np.inf)
        own, leading = hearing.best(rank), sounds & (lead > 1)
        leads, wide = mean_where(own, lead, -1), mean_where(sounds, lead, 0)
        row = {"lead_bass": leads[:2].mean(), "lead_top": leads[2:].mean(), "best_lead": leads.max()}
        # Echoes raise one band at a time, and nearness raises all.
        row["wide_lead"] = mean_where(
            hearing.best(np.where(sounds.sum(0) > 2, wide - 10 * played, -np.inf)), wide, None
        )
        row["usual_lead"], row["often_leads"] = (
            mean_where(leading, lead, None),
            mean_where(sounds, lead > 6, None) ** 0.5,
        )
        row["often_level"] = mean_where(sounds, np.abs(lead) < 2, None)
        between = np.ix_(track, others)
        over = {name: pairs[name][between].mean(0) for name in ("swing_bass", "delay_swing", "compact", "coherent_top")}
        over |= {"sooner": np.arcsinh(delays[between]).mean(0), "direct": np.log(plainness + 1e-3)[between].mean(0)}
        for name, values in ("contrast", hearing.contrast), ("fall", hearing.fall):
            for when, cells in ("best", own), ("usual", leading):
                means = mean_where(cells[:, None], values, (0, 2))
                over[f"{when}_{name}"] = means[track].mean() - means[others]
        for name, usual in ("echoes", hearing.in_echoes), ("floor", hearing.floor):
            above = mean_where(own[:, None], hearing.level, 2) - usual
            ahead = above[:, track].mean(1, keepdims=True) - above[:, others]
            over |= {f"over_{name}_bass": ahead[:2].mean(0), f"over_{name}_top": ahead[2:].mean(0)}
        row |= _path_cues(hearing, track[0], others[pairs["shared"][track[0], others].argmax()])
        row |= {f"least_{name}": each.min() for name, each in over.items()}
        row |= {f"mean_{name}": each.mean() for name, each in over.items()}
        rows.append(row | _own_cues(hearing, pairs, track, own) | {"others": np.log(len(tracks))})
    cues = _stacked(rows)
    # Close mics come in sets, so the best of the other tracks speaks for this one too.
    for name in "wide_lead", "usual_lead", "mean_usual_contrast", "mean_usual_fall", "mean_sooner":
        cues[f"rival_{name}"] = np.max(np.where(np.eye(len(tracks)), cues[name].min(), cues[name]), 1)
    return cues


def _path_cues(hearing: Hearing, mic: int, neighbour: int) -> Cues:
    """Two close mics have a talker at each end of the range of their delays. Room mics have others in between."""
    delays, plainness = hearing.delays_between(mic, neighbour)
    own, other = hearing.direct_paths[0][mic, neighbour], -hearing.direct_paths[0][neighbour, mic]
    place, weights = (2 * delays - own - other) / (abs(own - other) + 0.1), (plainness - 0.12).clip(1e-6, 0.2)
    moves = np.minimum(np.abs(place - np.roll(place, 1)), 1)
    return {
        "between": np.sqrt(np.average(np.abs(place) < 0.5, weights=weights)),
        "beyond": np.sqrt(np.average(np.abs(place) > 1.5, weights=weights)),
        "plain_paths": np.sqrt(weights.mean()),
        "path_changes": np.average(moves, weights=weights * np.roll(weights, 1)),  # less where people take turns
    }


def _own_cues(hearing: Hearing, pairs: Cues, track: list[int], cells: Array) -> Cues:
    """Of a track by itself: how dry it is in some `cells` `(bands, cells)`, and how its channels differ."""
    first, last = track[0], track[-1]
    cues = {
        name: mean_where(cells, getattr(hearing, name)[:, first], None) for name in ("contrast", "fall", "over_floor")
    }
    for name in "exactly_in_phase", "ahead_in_time", "coherent_top", "swing_bass", "delay_swing", "tonal":
        cues[f"own_{name}"] = pairs[name][first, last]
    return cues | {
        "muted": 1 - hearing.live[track].any(0).mean(),
        "mutings": np.log1p(np.diff(hearing.live[first]).sum()),
        "width": np.log(len(track)),
        "length": pairs["length"],
    }


def _stacked(rows: list[Cues]) -> Cues:
    return {name: np.array([row[name] for row in rows], float) for name in rows[0]}
