# A gate for CI: exit 3 if any source is under a floor, or has fallen from the stored baseline.
# Store the baseline once and commit it, then run the last two commands on every change:
#
#   bss mix sample_data/voices --count 4 --sources 2 --duration 4 --snr 30 -o data
#   bss separate-sos data/mixtures -o separated
#   bss evaluate data/references separated --report baseline.json
#
#   bss separate-sos data/mixtures -o separated --overwrite
#   bss evaluate -c configs/ci-gate.yaml

# Paths are relative to this file.
references: ../data/references
estimates: ../separated
mixtures: ../data/mixtures  # adds the improvement, and the mixture to listen to

min-sdr: 20  # dB, for every source
min-sir: 30
min-si-sdr: 15  # unlike SDR, it forgives no delay or filter
baseline: ../baseline.json
tolerance: 0.1  # dB that a source's SDR, SIR, SAR or SI-SDR may fall

report:
  - ../reports/scores.json  # to accept a change, copy this over the baseline
  - ../reports/summary.md
  - ../reports/junit.xml
  - ../reports/listen.html  # needs the plots extra
