format: 1
name: stored
inputs: [../../sample_data/voices/cori.flac, ../../sample_data/voices/john.flac, ../../sample_data/voices/lj.flac]
mixing: conversation
device: ortf
include: [walker, moved, radio, fan, knocks, hum, agc]
rate: 8000
duration: 2.5
seed: 4
