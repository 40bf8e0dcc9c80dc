"""One folder per signal model, with its equations as pure functions."""
