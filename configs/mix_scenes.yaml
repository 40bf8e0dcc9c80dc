# A data set of conversations as they really are. Whatever is not named here is drawn anew for each scene.
#
#   bss mix -c configs/mix_scenes.yaml

inputs: ../sample_data/voices  # a corpus: a file or a folder per talker
name: table
count: 4
sources: 2..3
duration: 10
starts: 0..10  # seconds into each talker's file

mixing: conversation  # or session, for close mics among other tracks
rt60: 0.3..0.7        # seconds
noise-snr: 15..35     # dB
include: [knocks]
exclude: [radio, music, fan]
