"""Make the ready mixtures from their recipes, and store them in 16 bits to keep the repository small."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile as sf

HERE = Path(__file__).parent

# What is kept of each mixture, beside its recipe.
KEPT = {
    "matrix": ("mixtures", "references"),
    "fir": ("mixtures", "references", "sources", "filters"),
    "room": ("mixtures", "references"),
}


def store(made, kind, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    if kind == "filters":
        target.write_bytes(made.read_bytes())
        return
    audio, rate = sf.read(made)
    sf.write(
        target if kind == "mixtures" else target.with_suffix(".flac"), np.rint(audio * 32768).astype("int16"), rate
    )


if __name__ == "__main__":
    for name, kinds in KEPT.items():
        with tempfile.TemporaryDirectory() as folder:
            recipe = HERE / "recipes" / f"{name}.yaml"
            subprocess.run([sys.executable, "-m", "bss_cli", "mix", "-c", recipe, "-o", folder], check=True)
            for kind in kinds:
                for made in Path(folder, kind).rglob("*.wav"):
                    store(made, kind, HERE / made.relative_to(folder))
