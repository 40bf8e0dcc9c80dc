"""The word errors per speaker (cpWER) of `bss separate` and `bss transcribe`, beside those of untouched audio.

    python -m tests.benchmarks.word_errors --speech FOLDER --model base --reference-model small

The speech needs no text. A larger model transcribes the clean files, and its words are the reference. Every turn of a
scene holds whole words, so that the reference for a speaker is exactly the words that the scene took.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path
from tempfile import mkdtemp

import meeteval
import numpy as np
import soundfile as sf

from bss_cli.core.mixing.simulation.choices import Choices
from bss_cli.core.mixing.simulation.simulate import DRAWERS
from bss_cli.core.mixing.sources import Source
from bss_cli.core.runtime.threads import usable_cores
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.core.transcription.lines import Word, lines_of
from bss_cli.core.transcription.passages import RATE, Speech, pack
from bss_cli.io.whisper import Whisper
from bss_cli.options.scenes import FEATURES
from tests.benchmarks.talk import load_speech

KINDS = {"table": "conversation", "close": "session"}
CLIP = 28 * RATE  # of each talker


def reference_words(clips, model, cache):
    """Each talker's words, as text and audio. They are cut at the quietest moment near the model's times."""
    if not cache.exists():
        whisper = Whisper(model, "cpu", usable_cores(), print)
        cache.write_text(json.dumps([whisper.words(clip.astype(np.float32), "en") for clip in clips]))
    talkers = []
    for clip, found in zip(clips, json.loads(cache.read_text()), strict=True):
        words, level = [Word(*word) for word in found], np.convolve(clip**2, np.hanning(RATE // 40), "same")
        nearby = [np.arange(-RATE // 25, RATE // 6) + int(word.stop * RATE) for word in words[:-2]]
        cuts = np.maximum.accumulate([near[level.take(near, mode="clip").argmin()] for near in nearby])
        talkers.append([(word.text, audio) for word, audio in zip(words, np.split(clip, cuts)[:-1], strict=False)])
    return talkers


def spoken(words, schedule):
    """The speech that fills each turn with as many words as fit, and its text."""
    words, text, turns = list(words), "", []
    for length in schedule.stops - schedule.starts:
        turn = np.zeros(0)
        while words and len(turn) + len(words[0][1]) <= length:
            word, audio = words.pop(0)
            text, turn = text + word, np.append(turn, audio)
        turns.append(np.pad(turn, (0, length - len(turn))))
    return np.hstack(turns), text


def scene(kind, seed, talkers, seconds):
    """Three or four people in turns as in real meetings. Gives the mixture, dry voices, true turns and texts."""
    chosen = np.random.default_rng(seed).permutation(len(talkers))[: 3 + seed % 2]

    def draw(voices):
        sources = [Source("voice", ArrayRecording(voice[None], RATE)) for voice in voices]
        return DRAWERS[kind](Choices(seed, dict.fromkeys(FEATURES[kind], 0.0), {}), sources, RATE, seconds)

    first = draw([np.hstack([audio for _, audio in talkers[k]]) for k in chosen])
    said = [spoken(talkers[k], source.sound.schedule) for k, source in zip(chosen, first.sources, strict=True)]
    stage = draw([voice for voice, _ in said])  # the seed gives the same turns
    mixture, dry = map(np.hstack, zip(*((block.mixture, block.sources) for block in stage.blocks()), strict=True))
    return 0.9 * mixture / np.abs(mixture).max(), dry, stage, [text for _, text in said]


def by_true_turns(whisper, signals, turns):
    """Each speaker's text from their signal, packed as `bss transcribe` packs a stem."""
    passages = [pack(Speech(ArrayRecording(signal[None], RATE)), k, turns) for k, signal in enumerate(signals)]
    return [
        " ".join(line.text for each in own for line in lines_of(each, whisper.words(each.audio(), "en"), ""))
        for own in passages
    ]


def by_bss(mixture, path, model):
    sf.write(path, mixture.T, RATE, "FLOAT")
    bss, result = [sys.executable, "-m", "bss_cli"], path.with_suffix("")
    subprocess.run([*bss, "separate", path, "-o", path.parent, "-q", "--resume"], check=True, stdout=subprocess.DEVNULL)
    words = ["transcribe", result, "--model", model, "--language", "en", "-q", "--overwrite"]
    subprocess.run([*bss, *words], check=True, stdout=subprocess.DEVNULL)
    speakers = meeteval.io.SegLST.load(result / "transcript.json").groupby("speaker").values()
    return [" ".join(line["words"] for line in lines) for lines in speakers]


def errors(truth, found):
    def plain(texts):
        return [re.sub(r"[^\w ]", "", text.lower().replace("-", " ")) for text in texts]

    return meeteval.wer.cp_word_error_rate(plain(truth), plain(found), reference_sort=False, hypothesis_sort=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(KINDS), metavar="|".join(KINDS))
    parser.add_argument("--speech", type=Path, required=True, help="a folder with a file per talker")
    parser.add_argument("--model", default="base")
    parser.add_argument("--reference-model", default="small")
    parser.add_argument("--talkers", type=int, default=10)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(4))
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--work", type=Path, help="a folder that keeps the reference and the results for a later run")
    arguments = parser.parse_args()
    work = arguments.work or Path(mkdtemp())
    work.mkdir(parents=True, exist_ok=True)
    clips = [clip[:CLIP] for clip in load_speech(arguments.speech)[: arguments.talkers]]
    talkers = reference_words(clips, arguments.reference_model, work / "reference.json")
    whisper = Whisper(arguments.model, "cpu", usable_cores(), print)
    rows, caused = ({kind: [] for kind in arguments.kinds} for _ in range(2))
    for seed in arguments.seeds:
        clean = None  # a seed has the same dry voices in both kinds of scene
        for kind in arguments.kinds:
            mixture, dry, stage, truth = scene(KINDS[kind], seed, talkers, arguments.seconds)
            clean = clean or by_true_turns(whisper, dry, stage.turns)
            untouched = by_true_turns(whisper, mixture if kind == "close" else mixture[[0] * len(truth)], stage.turns)
            ours = by_bss(mixture, work / f"{kind}_{seed}.wav", arguments.model)
            found = {"bss": ours, "untouched": untouched, "dry": clean}
            rows[kind].append({name: errors(truth, texts) for name, texts in found.items()})
            caused[kind].append({name: errors(clean, found[name]) for name in ("bss", "untouched")})
            about = f"{stage.drawn['device']}, RT60 {stage.drawn['rt60']:.2f} s, {len(ours)} of {len(truth)} speakers"
            print(f"{kind} {seed} ({about}): {figures(rows[kind][-1:])}", flush=True)
    for kind, scenes in rows.items():
        print(f"{kind}: {figures(scenes)}")
        print(f"  against the same model's words from the dry voices: {figures(caused[kind])}")


def figures(rows):
    totals = {name: meeteval.wer.combine_error_rates(*(row[name] for row in rows)) for name in rows[0]}
    rates = (f"{name} {each.error_rate:.1%} ({each.errors} errors)" for name, each in totals.items())
    return f"{totals['bss'].length} words; {', '.join(rates)}"


if __name__ == "__main__":
    main()
