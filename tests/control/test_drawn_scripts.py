"""A few of the drawn programs as scripts. `drawn_scripts.py` runs any number."""

from drawn_scripts import judge


def test_scripts_do_what_they_do_in_python():
    verdicts = [judge(seed) for seed in range(12)]
    assert [each.wrong for each in verdicts] == [""] * 12
    assert sum(bool(each.entered) for each in verdicts) >= 8


def test_a_difference_is_noticed():
    assert "the files" in judge(1, lambda source: source.replace("integers(0, 7", "integers(7, 9")).wrong
