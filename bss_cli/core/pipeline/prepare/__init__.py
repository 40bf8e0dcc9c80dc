"""From the survey of all channels to that of what the chosen method should hear. Start with `stage.py`."""
