"""Scores: BSS Eval, the pairing of estimates with references, and gates on the results."""
