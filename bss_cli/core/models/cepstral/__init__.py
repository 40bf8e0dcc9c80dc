"""Winter et al.'s model: known filters, and a cepstrum per source and frame.

S. Winter, W. Kellermann, H. Sawada and S. Makino, "Underdetermined source separation by ICA and homomorphic signal
processing", International Workshop on Acoustic Echo and Noise Control (IWAENC), 2006.
Equation numbers in this package are that paper's.
"""
