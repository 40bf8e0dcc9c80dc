"""A small network that knows what speech looks like, and corrects the stems of the Wiener filter with that.

Winter et al. conclude that separation comes down to estimating each source's spectrum, and train bounds on clean
speech. This does the same with a network. `scripts/train_speech_model.py` makes its weights.
"""
