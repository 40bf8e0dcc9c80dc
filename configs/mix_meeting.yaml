# A meeting: three talkers take turns round four mics, sway a little, and have babble behind them.
# Needs the rooms extra.
#
#   bss mix -c configs/mix_meeting.yaml

inputs: ../sample_data/voices
name: turns
duration: 30

mixing: room
rt60: 0.25
mics: 4
spacing: 0.06

turns: 2..6        # seconds, drawn for each turn
gaps: -1..0.5      # seconds between turns; under 0, they overlap
shares: [3, 2, 1]  # the first talker speaks three times as much as the third
sway: 0.02         # metres from the seat, along each axis

noise: ../sample_data/mixtures/room.wav  # any recording of a noise, or a folder of them
noise-snr: 20                            # dB under the talkers
