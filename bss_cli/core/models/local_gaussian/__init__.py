"""The local Gaussian model: spatial covariances (SCMs), variances and the multichannel Wiener filter (MWF).

N. Q. K. Duong, E. Vincent and R. Gribonval, "Under-determined reverberant audio source separation using a full-rank
spatial covariance model", IEEE Transactions on Audio, Speech, and Language Processing 18(7), 2010.

Start with `equations.py`. `estimation.py` repeats its updates, and `rendering.py` turns the result into stems.
"""
