"""One separation: align, survey, assign roles, diarise, fit, refine, render, judge. Start with `run.py`."""
