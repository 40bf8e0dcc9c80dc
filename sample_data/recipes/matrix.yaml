# Written by bss mix. `bss mix -c` on this file gives the same audio again.
# Fingerprint of the inputs and options, for --resume: b94009d5f1f5776f
format: 1
name: matrix
inputs:
  - ../voices/cori.flac
  - ../voices/john.flac
  - ../voices/lj.flac
mixing: matrix
matrix:
  - [0.5814, 0.6281, 1.2434]
  - [1.3321, 1.1071, -0.6231]
  - [0.9421, -1.1747, 1.0323]
levels: [0.0, 0.0, 0.0]
duration: 4.0
gain: 1.0
seed: 0
