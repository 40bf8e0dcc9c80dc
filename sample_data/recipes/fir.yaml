# Written by bss mix. `bss mix -c` on this file gives the same audio again.
# Fingerprint of the inputs and options, for --resume: 42158b37e8eaecae
format: 1
name: fir
inputs:
  - ../voices/cori.flac
  - ../voices/john.flac
  - ../voices/lj.flac
mixing: fir
mics: 2
taps: 11
levels: [0.0, 0.0, 0.0]
duration: 4.0
gain: 1.0
seed: 0
