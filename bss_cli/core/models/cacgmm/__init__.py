"""The complex angular central Gaussian mixture model (cACGMM), which clusters directions."""
