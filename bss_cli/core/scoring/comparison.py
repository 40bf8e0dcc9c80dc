"""One scenario, scored: measure every reference against every estimate in one pass, and pair them."""

from dataclasses import replace

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.runtime.progress import Progress, part_of
from bss_cli.core.scoring.checks import check_independent, check_size
from bss_cli.core.scoring.framewise import median_scores
from bss_cli.core.scoring.hints import gain_hint, lag_hint
from bss_cli.core.scoring.intelligibility import intelligibility
from bss_cli.core.scoring.metrics import measure
from bss_cli.core.scoring.pairing import by_name, completed
from bss_cli.core.scoring.results import (
    CEILING,
    LONE_REFERENCE,
    NO_WINDOW,
    SILENT_ESTIMATE,
    SILENT_REFERENCE,
    TOO_LITTLE_SPEECH,
    Scores,
    Source,
)
from bss_cli.core.scoring.scenarios import Scenario
from bss_cli.core.scoring.tracks import Rows, Track, channel_table, si_sdr_across_channels
from bss_cli.options.evaluate import IMAGE_METRICS, CompareOptions


class Comparison:
    """Each track counts by `width` channels. `k` numbers the references, and `j` the estimates and then the mixture."""

    def __init__(
        self,
        scenario: Scenario,
        mixture: Track | None,
        options: CompareOptions,
        width: int,
        samples: int,
        trust_numbers: bool,
        progress: Progress,
    ) -> None:
        references, estimates = self._references, self._estimates = scenario.references, scenario.estimates
        self._mixture, self._options, self._width, self._samples = mixture, options, width, samples
        self._table = np.zeros((len(references), len(estimates)), int)  # the first channel that each pair counts by
        if width == 1:
            self._table = channel_table(references, estimates, mixture, options.channel)

        self.pairs = by_name([each.name for each in references], [each.name for each in estimates], trust_numbers)
        self.paired_by = "name"
        if self._unpaired() and self._pairing_decides_channels():  # Then SIR is not defined until the pairs are.
            self._pair("si_sdr", si_sdr_across_channels(references, estimates, self._table, samples))

        self._starts = self._first_channels()
        signals = self._rows(*range(len(self._starts)))
        check_size(len(references) * width, signals.channels, options.taps, samples)
        framewise, images = options.metric == "framewise", options.metric in IMAGE_METRICS
        first_pass = part_of(progress, 0, 0.5) if framewise else progress
        self._measures = measure(signals, len(references), width, options.taps, images, first_pass)
        check_independent(references, self._measures.gram, samples * width)
        self._sounding, self._heard = np.diag(self._measures.gram) > 0, self._measures.estimate_energy > 0
        if self._unpaired():
            self._pair_by_score()

        self._medians = self._framewise(signals, part_of(progress, 0.5, 1)) if framewise else None

    def estimate(self, k: int) -> Track:
        return self._estimates[self.pairs[k]]

    def source(self, k: int) -> Source:
        reference, j = self._references[k], self.pairs[k]
        channel = int(self._table[k, j]) + 1 if self._width < reference.recording.channels else None
        scores = self._scores(k, j)
        return Source(
            reference.label,
            self.estimate(k).label,
            scores,
            channel,
            self._reason(k, scores, channel),
            self._scores(k, self._mixture_column(k)) if self._mixture else None,
            reference.name,
            tuple(part.label for part in reference.parts),
        )

    def hint(self, k: int) -> str | None:
        """What would explain a low score for reference `k`, if a lag or a gain would."""
        j = self.pairs[k]
        if not (self._sounding[k] and self._heard[j]):
            return None
        sdr, si_sdr = (float(self._measures.decibels[score][k, j]) for score in ("sdr", "si_sdr"))
        fault = lag_hint(self._rows(k), self._rows(len(self._references) + j), si_sdr)
        if not fault and self._options.metric in IMAGE_METRICS:
            fault = gain_hint(float(self._measures.overlap[k, j] / self._measures.estimate_energy[j]), sdr, si_sdr)
        return f"{self.estimate(k).label} {fault}" if fault else None

    def _unpaired(self) -> bool:
        return len(self.pairs) < min(self._table.shape)

    def _pair(self, score: str, worth: Array) -> None:
        self.pairs, self.paired_by = completed(self.pairs, worth), score

    def _pair_by_score(self) -> None:
        """By best mean SIR, or SDR for a lone reference. Silent tracks are the last choice of sounding ones."""
        count = len(self._estimates)
        decibels, heard = self._measures.decibels, self._heard[:count]
        score = "sir" if self._sounding.sum() > 1 else "sdr"
        worth = decibels[score][:, :count] + 1e-6 * decibels["sdr"][:, :count]  # SDR breaks ties
        of_sounding, of_silent = np.where(heard, worth, -2 * CEILING), np.where(heard, -3, -2.999) * CEILING
        self._pair(score, np.where(self._sounding[:, None], of_sounding, of_silent))

    def _pairing_decides_channels(self) -> bool:
        lines = zip((*self._references, *self._estimates), (*self._table, *self._table.T), strict=True)
        return any(track.recording.channels > 1 and np.ptp(line) > 0 for track, line in lines)

    def _first_channels(self) -> list[tuple[Track, int]]:
        """What to measure: the references, the estimates, and the mixture once for each channel that is in use."""
        partners = {j: k for k, j in self.pairs.items()}  # While the pairs are open, any give the same channels.
        starts = [(track, self._table[k, self.pairs.get(k, 0)]) for k, track in enumerate(self._references)]
        starts += [(track, self._table[partners.get(j, 0), j]) for j, track in enumerate(self._estimates)]
        if self._mixture:
            starts += [(self._mixture, channel) for channel in sorted(set(self._table.flat))]
        return starts

    def _mixture_column(self, k: int) -> int:
        return len(self._estimates) + sorted(set(self._table.flat)).index(self._table[k, self.pairs[k]])

    def _rows(self, *indices: int) -> Rows:
        picks = (self._starts[index] for index in indices)
        return Rows([(track, range(start, start + self._width)) for track, start in picks], self._samples)

    def _framewise(self, signals: Rows, progress: Progress) -> dict[tuple[int, int], dict[str, float]]:
        """By `(reference, column)`. A track that is silent throughout has no scores, and costs the rest no window."""
        pairs = list(self.pairs.items())
        must_sound = np.flatnonzero(self._sounding).tolist()
        must_sound += [len(self._references) + j for k, j in pairs if self._sounding[k] and self._heard[j]]
        if self._mixture:
            pairs += [(k, self._mixture_column(k)) for k in self.pairs]
        medians = median_scores(signals, self._measures.correlations, self._width, pairs, must_sound, progress)
        return dict(zip(pairs, medians, strict=True)) if medians else {}

    def _scores(self, k: int, j: int) -> Scores:
        if not (self._sounding[k] and self._heard[j]) or self._medians == {}:
            return Scores()
        values = {score: float(table[k, j]) for score, table in self._measures.decibels.items()}
        if self._medians:
            values |= self._medians[k, j]
        if self._options.stoi:
            values |= intelligibility(self._rows(k), self._rows(len(self._references) + j))
        return Scores(**values) if self._sounding.sum() > 1 else replace(Scores(**values), sir=None)

    def _reason(self, k: int, scores: Scores, channel: int | None) -> str | None:
        """Why a score does not exist."""
        if not self._sounding[k]:
            energy = self._references[k].energy  # One that sounds elsewhere is not excused from a gate.
            part = f"on channel {channel}" if channel and not energy[channel - 1] else "up to where it is cut"
            return f"{SILENT_REFERENCE} {part}" if energy.any() else SILENT_REFERENCE
        if scores.sdr is None:
            return NO_WINDOW if self._heard[self.pairs[k]] else SILENT_ESTIMATE
        if self._options.stoi and scores.stoi is None:
            return TOO_LITTLE_SPEECH
        return LONE_REFERENCE if scores.sir is None else None
