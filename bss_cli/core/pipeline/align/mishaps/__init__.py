"""What happens to a mic during a recording: it fails, its gain is changed, or it falls out of step.

One cheap pass over the levels shows where something may have happened, and only there are the waveforms compared.
Start with `mending.py`.
"""
