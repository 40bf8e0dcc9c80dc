"""What each track is for, and which method suits them. Start with `assign.py`."""
