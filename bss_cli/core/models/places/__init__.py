"""A conversation as places that sound comes from, the talkers that they belong to, and when each is active.

Where people take turns, most half seconds hold one voice. Clustering those stretches finds every place, however
seldom it speaks, at a cost that does not depend on the number of talkers. Start with `conversation.py`.
"""
