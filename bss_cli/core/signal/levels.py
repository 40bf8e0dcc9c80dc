"""Levels that separating and scoring must agree on."""

BARELY_HEARD = 0.01  # a source's power at the reference mic, as a share of its power at its best mic
