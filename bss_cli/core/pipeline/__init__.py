"""One separation: prepare, diagnose, fit, render, judge."""
