from bss_cli.core.signal.turns import Turn
from bss_cli.io.turns import audacity_text, rttm_speakers, rttm_text

TURNS = [Turn(1, 2.0, 3.25), Turn(0, 0.0004, 2.5006)]
NAMES = ["Zoë B", '"Al"\tjr\n']


def test_rttm_has_ten_fields_whatever_the_names():
    assert rttm_text(TURNS, NAMES, "take 1") == (
        "SPEAKER take_1 1 0.000 2.501 <NA> <NA> Zoë_B <NA> <NA>\n"
        "SPEAKER take_1 1 2.000 1.250 <NA> <NA> _Al__jr_ <NA> <NA>\n"
    )


def test_audacity_labels_have_three_fields_whatever_the_names():
    assert audacity_text(TURNS, NAMES) == '0.000400\t2.500600\tZoë B\n2.000000\t3.250000\t"Al" jr \n'


def test_no_two_names_become_one_speaker_and_none_is_a_missing_value():
    names = ["a b", "a_b", "a_b_2", 'a"b', "NA", "None_", "None"]
    assert rttm_speakers(names) == ["a_b_3", "a_b", "a_b_2", "a_b_4", "NA_", "None_", "None__2"]
