"""Scenes as they really are: people who move as they talk, directional mouths and mics, and all kinds of track.

`conversation` and `session` draw a `Stage` from a seed's `Choices`, and the stage renders it block by block.
"""
