# Separate three talkers in a room, blind, and score the stems.
#
#   bss separate-sos -c configs/separate_room.yaml

inputs: ../sample_data/mixtures/room.wav  # paths are relative to this file
references: ../sample_data/references     # leave this out for a recording of your own
sources: 3

method: full-rank  # or auto, which chooses from the recording
stems: mic         # each talker as the first mic heard them; images gives every mic
format: pcm24
