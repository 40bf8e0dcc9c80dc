# Winter et al.'s E3: cepstra found by ICA, with only the filters known.
#
#   bss mix -c configs/winter_mix.yaml -o winter
#   bss separate-underdetermined winter/mixtures -c configs/winter_e3.yaml -o e3 --filters winter/filters
#   bss evaluate winter/sources e3 --metric gain

method: cepstral-ica
stems: dry
frame: 128  # T; frames are shifted by half of it
coefficients: 30  # D
regulariser: 0.001  # sigma^2 over a mic's power; the paper's 1e-4 would be about 0.01 here
# train-on: ../sample_data/voices  # bounds from clean speech of your own, in place of the built-in ones
