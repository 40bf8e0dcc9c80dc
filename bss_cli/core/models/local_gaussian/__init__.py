"""The local Gaussian model: spatial covariances (SCMs), variances and the multichannel Wiener filter (MWF)."""
