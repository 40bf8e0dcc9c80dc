# A test set: pairs of talkers on two mics, each pair in a room of its own. Needs the rooms extra.
#
#   bss mix -c configs/data_set.yaml

inputs: ../sample_data/voices  # for a corpus of your own, give each talker a folder
name: pair
count: 6  # raising it leaves these six as they are; add --resume to make only the new ones
sources: 2
seed: 0

duration: 5
starts: 0..10  # a range is drawn afresh for each mixture, and here for each source
levels: -2.5..2.5
snr: 20..40

mixing: room
mics: 2
room: [4..8, 4..6, 2.5..3.5]
rt60: 0.15..0.4
spacing: 0.05..0.2
