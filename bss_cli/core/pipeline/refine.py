"""The speech model's correction of a fitted model, and the return of any hum that was set aside."""

from bss_cli.core.models.interface import DryModel, Model
from bss_cli.core.pipeline.fit import Fitted
from bss_cli.core.pipeline.survey.problem import Survey


def refine(fitted: Fitted, survey: Survey) -> Model | DryModel:
    model = fitted.fit.model
    if survey.options.speech_model and fitted.method.speech_model:
        from bss_cli.core.models.local_gaussian.rendering import WienerModel
        from bss_cli.core.models.speech.refinement import SpeechRefined

        if isinstance(model, WienerModel) and len(model.stems) > 1:
            model = SpeechRefined(model, survey.problem)
    if survey.hum and isinstance(model, Model):
        from bss_cli.core.pipeline.prepare.hum import Humming

        return Humming(model, survey.hum)
    return model
