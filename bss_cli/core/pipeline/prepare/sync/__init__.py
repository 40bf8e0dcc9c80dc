"""Bring tracks from separate recorders onto one clock.

Throughout, a lag is the time of a sound in a track less its time in the reference that the track is matched with.
"""

from bss_cli.core.pipeline.prepare.sync.alignment import Aligned, Alignment, Gap
from bss_cli.core.pipeline.prepare.sync.timeline import align, as_aligned

__all__ = ["Aligned", "Alignment", "Gap", "align", "as_aligned"]
