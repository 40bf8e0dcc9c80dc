# The experiment of Mansour, Kawamoto and Ohnishi: two voices, mixed onto two channels by a matrix.
# The paper gives neither its matrices nor its speech, so these are drawn from the sample voices.
#
#   bss mix -c configs/mansour_mix.yaml -o mansour

inputs: ../sample_data/voices
name: mansour
count: 6
sources: 2
seed: 0

duration: 4
starts: 0..10
mixing: matrix
