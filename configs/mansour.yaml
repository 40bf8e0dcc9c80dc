# Mansour, Kawamoto and Ohnishi, section 4. Minus the SIR is the paper's crosstalk.
#
#   bss mix -c configs/mansour_mix.yaml -o mansour
#   bss separate-sos mansour/mixtures -c configs/mansour.yaml -o jacobi
#   bss evaluate mansour/references jacobi --metric gain

method: jacobi  # section 4.3; hadamard is 4.1 and kullback is 4.2
window-ms: 40  # the paper's windows are 500 to 800 samples; this is 640 at 16 kHz
