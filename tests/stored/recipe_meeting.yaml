# Written by bss mix. `bss mix -c` on this file gives the same audio again.
# Fingerprint of the inputs and options, for --resume: 2d93676367ef5b43
format: 1
name: stored
inputs:
  - ../../sample_data/voices/cori.flac
  - ../../sample_data/voices/john.flac
  - ../../sample_data/voices/lj.flac
noise: ../../sample_data/voices/lj.flac
mixing: room
mics: 2
rt60: 0.1
room: [6.0, 5.0, 3.0]
source-positions:
  - [4.2217, 3.0026, 1.3]
  - [1.777, 3.0039, 1.3]
  - [2.777, 3.9963, 1.3]
mic-positions:
  - [3.1535, 2.6334, 1.2]
  - [3.0535, 2.6334, 1.2]
levels: [0.0, 0.0, 0.0]
starts: [1.0, 2.0, 3.0]
noise-snr: 10.0
turns: 0.2..0.3
gaps: -0.1..0.05
shares: [2.0, 1.0, 1.0]
sway: 0.05
offsets: [0.0, 0.1234]
drifts: [0.0, 200.0]
mic-rates: [8000, 4000]
rate: 8000
duration: 1.5
gain: 1.0
seed: 0
