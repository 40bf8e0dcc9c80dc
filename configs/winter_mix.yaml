# The experiment of Winter, Kellermann, Sawada and Makino, section 6: three voices on two mics, with no noise.
#
#   bss mix -c configs/winter_mix.yaml -o winter

inputs: ../sample_data/voices
name: winter
count: 4
sources: 3
seed: 0

rate: 8000
duration: 1.62
starts: 0..12
levels: [1.7, 1.7, 1.7]  # a variance of 0.0037 each

mixing: fir
mics: 2
taps: 11
