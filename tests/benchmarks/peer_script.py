"""What a user of another library would write. It saves each source as every mic heard it.

python peer_script.py PEER FRAME_MS SOURCES MIXTURE FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import soundfile as sf


def fastica(x, sources):
    from sklearn.decomposition import FastICA

    ica = FastICA(sources, random_state=0)
    return np.einsum("tn,mn->nmt", ica.fit_transform(x.T), ica.mixing_)


def auxiva(x, sources):
    from pyroomacoustics import bss

    y, demixing = bss.auxiva(x.T, sources, n_iter=50, proj_back=False, return_filters=True)
    return np.einsum("tfn,fmn->nmft", y, np.linalg.inv(demixing))


def fastmnmf2(x, sources):
    from pyroomacoustics import bss

    np.random.seed(0)  # noqa: NPY002  It draws its start from the global generator.
    return np.einsum("mtfn->nmft", bss.fastmnmf2(x.T, sources, n_iter=100, mic_index="all"))


def cacgmm(x, sources):
    from ssspy.bss.cacgmm import CACGMM

    alignment = {"permutation_alignment": "posterior_score", "global_iter": 10, "local_iter": 2}
    mixture = CACGMM(sources, record_loss=False, rng=np.random.default_rng(0), **alignment)
    mixture(x, n_iter=50)
    return np.einsum("nft,mft->nmft", mixture.posterior, x)


def on_spectra(peer, x, sources, frame):
    from scipy.signal import istft, stft

    framing = {"nperseg": frame, "noverlap": frame - frame // 4}
    spectra = stft(x, **framing)[2]
    level = spectra.std()
    return level * istft(peer(spectra / level, sources), **framing)[1][..., : x.shape[1]]


def main(name, frame_ms, sources, mixture, folder):
    peer = {each.__name__: each for each in (fastica, auxiva, fastmnmf2, cacgmm)}[name]
    x, rate = sf.read(mixture)
    frame = int(frame_ms) * rate // 1000
    images = on_spectra(peer, x.T, int(sources), frame) if frame else peer(x.T, int(sources))
    Path(folder).mkdir()
    for n, image in enumerate(images):
        sf.write(f"{folder}/{n}.wav", image.T, rate, "FLOAT")


if __name__ == "__main__":
    main(*sys.argv[1:])
