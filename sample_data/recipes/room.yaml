# Written by bss mix. `bss mix -c` on this file gives the same audio again.
# Fingerprint of the inputs and options, for --resume: efc6493bb56a1333
format: 1
name: room
inputs:
  - ../voices/cori.flac
  - ../voices/john.flac
  - ../voices/lj.flac
mixing: room
rt60: 0.25
room: [6.0, 5.0, 3.0]
source-positions:
  - [1.7265, 2.6592, 1.3]
  - [2.5973, 3.9403, 1.3]
  - [4.2654, 2.4146, 1.3]
mic-positions:
  - [3.1613, 2.6334, 1.2]
  - [3.0747, 2.6834, 1.2]
  - [3.0747, 2.5834, 1.2]
levels: [0.0, 0.0, 0.0]
duration: 8.0
gain: 1.0
seed: 0
