"""Fills in what a mic missed, from the other mics. Start with `patches.py`."""
