"""Make the speech statistics that cepstral-ica and cepstral-ml ship with.

    python scripts/train_speech_statistics.py FOLDER

FOLDER holds clean speech at 16 kHz or more. The shipped file is from utterances 0000 to 0002 of these chapters of
LibriSpeech ((c) 2014 Vassil Panayotov, CC BY 4.0): 367-130732, 533-1066, 1688-142285, 1998-15444, 2033-164914,
2414-128291, 2609-156975, 3005-163389, 3080-5032 and 3331-159605.
"""

import sys
from pathlib import Path

import numpy as np

from bss_cli.core.models.cepstral import cepstrum
from bss_cli.io.audio import ClosedFile
from bss_cli.io.layout import find_audio


def main(folder: Path) -> None:
    speech = [ClosedFile(path) for path in find_audio(folder)]
    arrays = {
        f"{name}_{rate}": values.astype(np.float32)
        for rate in cepstrum.SHIPPED_RATES
        for name, values in cepstrum.trained(speech, rate)._asdict().items()
    }
    np.savez_compressed(Path(cepstrum.__file__).with_name(cepstrum.SHIPPED), **arrays)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
