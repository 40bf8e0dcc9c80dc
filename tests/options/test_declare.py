from pathlib import Path

import numpy as np
import pytest

from bss_cli.errors import OptionError
from bss_cli.options.mix import MixOptions
from bss_cli.options.mix_files import MixFileOptions
from bss_cli.options.shapes import Range

DECLARED = MixOptions.declared() | MixFileOptions.declared()


@pytest.mark.parametrize(
    ("name", "forms", "value"),
    [
        ("mics", ["2", " 2 ", "2.0", 2.0, np.int64(2), "02"], 2),
        ("rate", ["16000", "1.6e4"], 16_000),
        ("mixing", ["room", "Room", "ROOM "], "room"),
        ("overwrite", [True, "true", "Yes", "ON"], True),
        ("snr", ["-6", "\N{MINUS SIGN}6", -6], -6.0),
        ("snr", ["-6..0.5", "-6 .. .5"], Range(-6, 0.5)),
        ("levels", ["0,-1.5", "0, -1.5", "0 -1.5", "[0, -1.5]", ["0", "-1.5"], np.array([0, -1.5])], (0, -1.5)),
        (
            "matrix",
            ["1,0.5;2,1", "1 0.5; 2 1", "[[1, 0.5], [2, 1]]", "1,0.5; 2,1", ["1, 0.5", [2, 1]]],
            ((1, 0.5), (2, 1)),
        ),
        ("inputs", ["a, b.wav", Path("a, b.wav"), ["a, b.wav"]], (Path("a, b.wav"),)),
    ],
)
def test_every_way_to_write_a_value_gives_the_same(name, forms, value):
    for form in [*forms, value]:
        assert DECLARED[name].checked(form) == value


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("mics", "2.5", "not a whole number"),
        ("mics", True, "not a whole number"),
        ("mics", "0", "under the limit of 1"),
        ("count", "1.000", "digits alone"),
        ("rate", "44,100", "digits alone"),
        ("duration", "1,5", "decimals with a point"),
        ("duration", "inf", "not a number"),
        ("duration", 10**400, "not a number"),
        ("snr", [10, 30], "a range such as"),
        ("snr", "30..10", "runs backwards"),
        ("snr", "0...5", "two dots"),
        ("levels", "1,5, 2", "'1,5' may be one number or two"),
        ("levels", "0,5 1,5", "not a number"),
        ("levels", "0..2,5", "one range for all"),
        ("levels", [], "is empty"),
        ("matrix", "1,0,5;0.3,1", "row 2 has 2 numbers, not 3"),
        ("room", "6,5,2,5", "not 4 numbers"),
        ("mixing", "rom", "not one of matrix, panned"),
        ("overwrite", "maybe", "not true or false"),
        ("output", "a\0b", "NUL"),
    ],
)
def test_a_slip_is_named(name, value, cause):
    with pytest.raises(OptionError, match=f"^{name}: .*{cause}"):
        DECLARED[name].checked(value)
