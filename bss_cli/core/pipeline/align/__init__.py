"""Bring tracks from separate recorders onto one clock.

Throughout, a lag is the time of a sound in a track less its time in the reference that the track is matched with.
Start with `timeline.py`.
"""
