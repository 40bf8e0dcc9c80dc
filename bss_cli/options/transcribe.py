"""The options of `bss transcribe`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bss_cli.errors import OptionError
from bss_cli.options.declare import Options, option, path, text

DEFAULT_MODEL, DEFAULT_MODEL_SIZE = "large-v3-turbo", "1.6 GB"


def _model(value: Any) -> str | Path:
    """What can only be a path becomes one, so that a config's is taken from the config's folder."""
    return path(value) if isinstance(value, Path) or text(value).startswith((".", "~")) else text(value)


@dataclass(frozen=True)
class TranscribeOptions(Options):
    results: tuple[Path, ...] = option(
        (), "Folders that bss separate wrote, or folders to search for them at any depth.", positional=True
    )
    model: str | Path = option(
        DEFAULT_MODEL,
        "A Whisper model for faster-whisper: a name such as small, a repository on the Hugging Face hub, or a folder.",
        metavar="NAME|DIR",
        parse=_model,
    )
    language: str | None = option(
        None, "The language that is spoken, such as en or de. Default: detected once per recording.", metavar="CODE"
    )
    device: str = option("cpu", "Where the model runs; cuda needs NVIDIA's cuBLAS and cuDNN.", choices=("cpu", "cuda"))
    jobs: int | None = option(None, "Cores to use. Default: all usable ones.", short="-j", metavar="N", low=1)
    overwrite: bool = option(False, "Transcribe again. A transcript that you have edited is kept under another name.")
    resume: bool = option(False, "Skip results that have a transcript of the same stems and options; do the rest.")
    quiet: bool = option(False, "Print no notes and no progress.", short="-q")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.results:
            raise OptionError("results", "give at least one folder that bss separate wrote, such as separated")
        if self.overwrite and self.resume:
            raise OptionError("resume", "keeps complete transcripts and --overwrite replaces them; choose one")
        if self.language:
            object.__setattr__(self, "language", self.language.strip().lower().replace("_", "-").partition("-")[0])
