# Written by bss mix. `bss mix -c` on this file gives the same audio again.
# Fingerprint of the inputs and options, for --resume: e7f3eeec9b52f429
format: 1
name: stored
inputs:
  - ../../sample_data/voices/cori.flac
  - ../../sample_data/voices/john.flac
  - ../../sample_data/voices/lj.flac
mixing: fir
mics: 2
taps: 11
levels: [30.0, 27.0, 24.0]
starts: [1.0, 2.0, 3.0]
snr: 20.0
rate: 8000
duration: 0.1
gain: 0.0972
seed: 7
