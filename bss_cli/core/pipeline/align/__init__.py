"""Bring tracks from separate recorders onto one clock.

Throughout, a lag is the time of a sound in a track less its time in the reference that the track is matched with.
`timeline.py` has the value of the stage, and `inputs.py` makes it.
"""
