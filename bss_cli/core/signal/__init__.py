"""Recordings, transforms and smoothing."""
