import numpy as np
import pytest
from pyroomacoustics.experimental import measure_rt60

from bss_cli.core.mixing.rooms import SOUND, room_filters, walls
from bss_cli.errors import OptionError

SOURCE, MICS = np.array([[1.3, 1.1, 1.3]]), np.array([[2.6, 2.1, 1.2], [3.4, 2.1, 1.2]])


@pytest.mark.parametrize(("size", "rt60"), [((6, 5, 3), 0.15), ((6, 5, 3), 0.6), ((4, 3, 2.5), 0.4), ((12, 8, 3), 0.5)])
def test_the_room_rings_for_as_long_as_asked(size, rt60):
    filters = room_filters(np.array(size, float), rt60, SOURCE, MICS[:1], 16_000)
    assert measure_rt60(filters[0, 0], 16_000, decay_db=20) == pytest.approx(rt60, rel=0.1)


def test_an_anechoic_room_only_delays():
    filters = room_filters(np.array([6.0, 5, 3]), 0, SOURCE, MICS, 48_000)[:, 0]
    near, far = np.linalg.norm(MICS - SOURCE, axis=1)
    assert np.diff(np.abs(filters).argmax(axis=1)) == pytest.approx((far - near) / SOUND * 48_000, abs=1)
    assert np.linalg.norm(filters[0]) / np.linalg.norm(filters[1]) == pytest.approx(far / near, rel=0.03)


def test_too_many_echoes_are_refused_with_the_limit():
    with pytest.raises(OptionError, match=r"3 s is over the limit of 1\.4\d s"):
        walls(np.array([6.0, 5, 3]), 3)
