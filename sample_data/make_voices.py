"""Synthesise the dry voices in voices/. Needs `pip install piper-tts huggingface_hub scipy soundfile`.

Piper draws noise of its own, so a new run gives the same words in slightly different audio.
"""

from pathlib import Path

import numpy as np
import soundfile as sf
from huggingface_hub import hf_hub_download
from piper import PiperVoice
from scipy.signal import resample_poly

RATE = 16_000
PEAK = 0.7

# File name: Piper voice, then each sentence with the pause before it, in seconds.
SCRIPTS = {
    "cori": (
        "en/en_GB/cori/high/en_GB-cori-high",
        [
            (0.05, "The ferry leaves at seven, unless the fog comes back."),
            (0.35, "Bring a warm jacket and something to read."),
            (0.25, "We should reach the island just before lunch."),
            (0.45, "My cousin keeps sheep there, and she makes a very sharp cheese."),
            (0.30, "You will either love it or ask for toast."),
        ],
    ),
    "john": (
        "en/en_US/john/medium/en_US-john-medium",
        [
            (0.15, "I fixed the old radio last night."),
            (0.30, "One loose wire was causing all that buzzing."),
            (0.45, "Now it picks up jazz from three hundred miles away."),
            (0.25, "Next week I might try the kitchen clock, which has been wrong since June."),
            (0.35, "Nobody else seems to mind."),
        ],
    ),
    "lj": (
        "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
        [
            (0.10, "Plant the beans in a sunny corner, and water them each morning."),
            (0.40, "Tomatoes need a little more patience."),
            (0.30, "If the leaves turn yellow, check the soil first."),
            (0.25, "By August you should have enough to share with the whole street."),
            (0.45, "Save a few seeds for spring."),
        ],
    ),
}


def speak(model, sentences):
    hf_hub_download("rhasspy/piper-voices", f"{model}.onnx.json")
    voice = PiperVoice.load(hf_hub_download("rhasspy/piper-voices", f"{model}.onnx"))
    rate, parts = voice.config.sample_rate, []
    for pause, sentence in sentences:
        parts.append(np.zeros(round(pause * rate)))
        parts += [chunk.audio_float_array for chunk in voice.synthesize(sentence)]
    speech = resample_poly(np.concatenate(parts), RATE, rate)
    # A recorded pause holds room tone, never digital silence.
    tone = np.random.default_rng(list(model.encode())).normal(0, 1e-4, len(speech))
    return PEAK * speech / np.abs(speech).max() + tone


if __name__ == "__main__":
    for name, script in SCRIPTS.items():
        sf.write(Path(__file__).parent / "voices" / f"{name}.flac", speak(*script), RATE, "PCM_16")
