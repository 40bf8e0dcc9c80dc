"""Who sounds when. The sound is first cut into too many clusters, and fitted odds then group those into sources.

Where people take turns, `turn_taking.py` clusters segments of half a second. Where they sound at once, `at_once.py`
clusters time-frequency points. Either way, `evidence.py` sums up each cluster, `cues.py` compares them by place and by
voice, and `grouping.py` decides. `diariser.py` runs them, and `scripts/fit_diariser.py` fits the odds.
"""
