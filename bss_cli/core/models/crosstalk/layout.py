"""Which channels `bleed` cleans, and whose sound it takes out of each."""

from collections.abc import Sequence

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.interface import Role, Track


class Layout:
    """The tracks that give a stem. Each close track and feed has one `lead` channel that stands for its source."""

    def __init__(self, tracks: Sequence[Track], levels: Array) -> None:
        given = tracks or [Track((k,), "close") for k in range(len(levels))]
        self.tracks = [track for track in given if track.role != "unused"]
        self.channels = [channel for track in self.tracks for channel in track.channels]  # of the recording
        # All other numbers of channels are places in that list.
        self.owner = np.repeat(np.arange(len(self.tracks)), [len(track.channels) for track in self.tracks])
        self.members = [np.flatnonzero(self.owner == k) for k in range(len(self.tracks))]
        self.lead = np.array([members[levels[self.channels][members].argmax()] for members in self.members])

    def has_role(self, role: Role) -> Array:
        """`(channels,)`."""
        return np.array([track.role == role for track in self.tracks])[self.owner]

    def leads(self, role: Role) -> Array:
        return self.lead[self.has_role(role)[self.lead]]

    @property
    def leaks(self) -> Array:
        """`(channels, channels)`: whether the first is cleaned of the second's source.

        Nothing is taken from a feed. A room track holds everyone, so to cancel it from a close mic would harm that.
        """
        causes = np.isin(np.arange(len(self.owner)), self.lead) & ~self.has_role("room")
        return np.asarray((self.owner[:, None] != self.owner) & causes & ~self.has_role("feed")[:, None])
