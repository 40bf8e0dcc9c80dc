"""Mains hum goes round the room method: it is taken out before the fit, and added to the noise stem afterwards."""

from dataclasses import replace

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.hum import Hum, find_mains
from bss_cli.core.models.interface import Model, Render, Stem
from bss_cli.core.pipeline.survey.problem import Survey
from bss_cli.core.signal.excerpt import Passages
from bss_cli.core.signal.held import held
from bss_cli.core.signal.recording import Derived, Recording


def without_hum(survey: Survey) -> Survey:
    problem = survey.problem
    if not (mains := find_mains(problem.passages.excerpt(24))):
        return survey
    hum = Hum(problem.centred, mains)
    centred = held(_Difference(problem.centred, hum))
    rest = replace(problem, recording=_Difference(problem.recording, hum), centred=centred, passages=Passages(centred))
    return replace(survey, problem=rest, hum=hum)


class _Difference(Derived):
    def __init__(self, whole: Recording, part: Recording) -> None:
        super().__init__(whole)
        self._whole, self._part = whole, part

    def _read(self, start: int, stop: int) -> Array:
        return self._whole.read(start, stop) - self._part.read(start, stop)


class Humming(Model):
    """It has a noise stem, whether or not the model did."""

    def __init__(self, model: Model, hum: Recording) -> None:
        self._model, self._hum, self.block = model, hum, model.block
        self.stems = [*model.stems[: model.sources], Stem("noise")]
        self.power = np.vstack([model.power[: model.sources], np.ones(hum.channels)])

    def renderer(self, pickup: Array) -> Render:
        inner = self._model.renderer(pickup[: len(self._model.stems)])

        def render(start: int, stop: int) -> Array:
            stems = np.zeros((*pickup.shape[:2], stop - start), np.float32)
            stems[: len(self._model.stems)] = inner(start, stop)
            stems[-1] += pickup[-1] @ self._hum.read(start, stop)
            return stems

        return render
