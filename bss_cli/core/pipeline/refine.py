"""The speech model's correction of a fitted model."""

from bss_cli.core.models.interface import DryModel, Model
from bss_cli.core.models.local_gaussian.rendering import WienerModel
from bss_cli.core.models.speech.refinement import SpeechRefined
from bss_cli.core.pipeline.fit import Fitted
from bss_cli.core.pipeline.survey.problem import Survey
from bss_cli.options.separate import SeparateOptions


def refine(fitted: Fitted, survey: Survey, options: SeparateOptions) -> Model | DryModel:
    model = fitted.fit.model
    if options.speech_model and fitted.method.speech_model and isinstance(model, WienerModel) and len(model.stems) > 1:
        return SpeechRefined(model, survey.problem)
    return model
