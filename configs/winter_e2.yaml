# Winter et al.'s E2: the estimator, given the true sources' autocorrelations. `--mixtures` adds their E1.
#
#   bss mix -c configs/winter_mix.yaml -o winter
#   bss separate-underdetermined winter/mixtures -c configs/winter_e2.yaml -o e2 \
#     --filters winter/filters --true-sources winter/sources
#   bss evaluate winter/sources e2 --metric gain --mixtures winter/mixtures

method: oracle
stems: dry
frame: 128  # T; frames are shifted by half of it
regulariser: 0.001  # sigma^2 over a mic's power; the paper's 1e-4 would be about 0.01 here
