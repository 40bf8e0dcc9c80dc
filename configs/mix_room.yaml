# Three talkers round three mics in a simulated room. Needs the rooms extra.
#
#   bss mix -c configs/mix_room.yaml

inputs: ../sample_data/voices  # paths are relative to this file; a folder gives all its audio files
name: meeting
duration: 10

mixing: room
room: [6, 5, 3]  # metres
rt60: 0.3        # seconds
mics: 3
spacing: 0.1     # metres between the mics
distance: 1.2    # metres to each talker; the directions are drawn from the seed

levels: [0, 0, -3]  # dB: the third talker is quieter
snr: 40             # dB of sensor noise under the mixture
seed: 1
