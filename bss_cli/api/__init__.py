"""The Python API: arrays in, typed results out."""
