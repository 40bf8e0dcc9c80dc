"""Judging stems with no references."""
