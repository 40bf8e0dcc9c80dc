"""Speech recognition by faster-whisper, with a model from a folder or from the Hugging Face hub."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.transcription.lines import Word
from bss_cli.core.transcription.passages import RATE
from bss_cli.errors import InputError, OptionError, needs_extra
from bss_cli.io.layout import is_folder
from bss_cli.options.declare import shown
from bss_cli.options.transcribe import DEFAULT_MODEL, DEFAULT_MODEL_SIZE

WEIGHTS = "model.bin"
DECAY = 0.4  # seconds for which voice is still detected after a word


def require_whisper() -> None:
    """Refuse before the work, without the cost of the import."""
    with needs_extra("transcribe", "bss transcribe"):
        if find_spec("faster_whisper") is None:
            raise ModuleNotFoundError("faster_whisper")


class Whisper:
    def __init__(self, model: str | Path, device: str, cores: int, tell: Callable[[str], None]) -> None:
        os.environ.setdefault("HF_HUB_VERBOSITY", "error")
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime, which detects voice, reports its use
        from faster_whisper import WhisperModel

        folder = _folder_of(model, tell)
        try:
            self._model: Any = WhisperModel(str(folder), device, compute_type="auto", cpu_threads=cores)
        except Exception as error:  # its libraries have no common error
            raise OptionError("model", f"{folder} cannot be loaded on the {device} device ({_brief(error)})") from error
        self.languages: list[str] = self._model.supported_languages

    def language_of(self, passages: Iterable[Array], count: int) -> tuple[str, float] | None:
        """The likeliest language of the first `count` passages that hold speech, and its probability."""
        from faster_whisper.vad import get_speech_timestamps

        if len(self.languages) == 1:
            return self.languages[0], 1.0
        spoken = islice(filter(get_speech_timestamps, passages), count)
        if not (votes := [dict(self._model.detect_language(audio)[2]) for audio in spoken]):
            return None
        means = {language: sum(each[language] for each in votes) / len(votes) for language in votes[0]}
        return max(means.items(), key=lambda pair: pair[1])

    def words(self, audio: Array, language: str) -> list[Word]:
        """Voice detection keeps music, noise and silence from the model, which would make up words for them."""
        import ctranslate2
        from faster_whisper.vad import get_speech_timestamps

        if not (voiced := get_speech_timestamps(audio, speech_pad_ms=0, min_silence_duration_ms=100)):
            return []
        ctranslate2.set_random_seed(0)  # a passage that decodes badly is decoded again, by sampling
        words = list[Word]()
        try:
            segments, _ = self._model.transcribe(
                audio, language, vad_filter=True, word_timestamps=True, condition_on_previous_text=False
            )
            for segment in segments:
                words += [Word(word.word, word.start, word.end) for word in segment.words]
                if segment.end > voiced[-1]["end"] / RATE - DECAY:
                    break  # or the library would decode the silence after the last word too
        except RuntimeError as error:
            raise InputError(f"the model failed ({_brief(error)})") from error
        return words


def _folder_of(model: str | Path, tell: Callable[[str], None]) -> Path:
    if not is_folder(folder := Path(model)):
        if isinstance(model, Path) or folder.is_absolute():
            raise OptionError("model", f"{model} is no folder")
        folder = _downloaded(model, tell)
    if not (folder / WEIGHTS).is_file():
        raise OptionError(
            "model", f"{model} has no {WEIGHTS}; ct2-transformers-converter makes a folder that faster-whisper can load"
        )
    return folder


def _downloaded(model: str, tell: Callable[[str], None]) -> Path:
    """A model that is in the hub's cache needs no network."""
    from faster_whisper import available_models, download_model

    if model not in available_models() and model.count("/") != 1:
        raise OptionError("model", f"{shown(model)} is no folder, and none of {', '.join(available_models())}")
    with suppress(OSError, ValueError):
        if ((folder := Path(download_model(model, local_files_only=True))) / WEIGHTS).is_file():
            return folder
    size = f" ({DEFAULT_MODEL_SIZE})" * (model == DEFAULT_MODEL)
    tell(f"downloading the model {model}{size} from the Hugging Face hub, for this run and later ones")
    try:
        return Path(download_model(model))
    except Exception as error:  # the hub's client passes on the errors of whichever HTTP library it uses
        raise OptionError(
            "model", f"{model} is no folder, and cannot be downloaded ({_brief(error)}); a folder needs no network"
        ) from error


def _brief(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
