import re

import pytest

from ser_engine.conditions import parse_conditions
from ser_engine.errors import EngineError


def parse_ids(*specifications):
    return [condition.id for condition in parse_conditions(specifications)]


@pytest.mark.parametrize(
    ("specifications", "expected"),
    [
        ([], ["clean"]),
        (["noise:snr=10,0,-5"], ["noise:snr=10", "noise:snr=0", "noise:snr=-5"]),
        (["noise:type=white:snr=+5.0, −0"], ["noise:snr=5:type=white", "noise:snr=0:type=white"]),
        (["reverse", "clean", "clean+reverse", "clean"], ["reverse", "clean"]),
        (
            ["reverb:rt60=0.6 + noise:snr=5,0"],
            ["reverb:rt60=0.6+noise:snr=5", "reverb:rt60=0.6+noise:snr=0"],
        ),
        ([r"noise:file=C:\a,b\x+y 1+2.wav:snr=5"], [r"noise:snr=5:file=C:\a,b\x+y 1+2.wav"]),
        (
            ["reverb:file=D:/hall.wav+lab.mine:clip+reverse"],
            ["reverb:file=D:/hall.wav+lab.mine:clip+reverse"],
        ),
    ],
)
def test_ids_are_canonical_and_parse_to_themselves(specifications, expected):
    assert parse_ids(*specifications) == expected == parse_ids(*expected)


def test_path_ends_only_before_a_step():
    [condition] = parse_conditions(r"reverb:file=C:\a+b\noise.wav+mine:clip+noise:snr=0")
    assert [step.name for step in condition.steps] == ["reverb", "mine:clip", "noise"]
    assert condition.steps[0].options == {"file": r"C:\a+b\noise.wav"}


def test_levels_of_one_condition_share_a_kind():
    conditions = parse_conditions(["noise:snr=5,0", "noise:snr=5:type=babble", "gate:ms=100+reverse"])
    assert [condition.kind for condition in conditions] == [
        "noise",
        "noise",
        "noise:type=babble",
        "gate+reverse",
    ]


@pytest.mark.parametrize(
    ("specification", "message"),
    [
        ("nosie:snr=5", "must be clean, noise, lowpass"),
        ("", "got ''"),
        ("reverse+", "got ''"),
        ("noise", "needs snr, as in noise:snr=10"),
        ("noise:snr", "snr must be a number from -60 to 100 dB; got ''"),
        ("noise:snr=nan", "got 'nan'"),
        ("noise:snr=5dB", "got '5dB'"),
        ("noise:snr=5:snr=0", "given twice"),
        ("noise:snr=5:type=brown", "one of pink, white, speech, babble"),
        ("noise:snr=5:type=white:file=a.wav", "either file or type"),
        ("noise:snr=5:file=", "needs a path"),
        ("reverb:rt60=1:file=a.wav", "either file or rt60"),
        ("lowpass:freq=500", "no option freq. Its options: hz"),
        ("lowpass:hz=0", "from 20"),
        ("vocoder:channels=2.5", "an integer from 1 to 64; got 2.5"),
        ("clean:level=1", "no options"),
        ("noise:snr=0+gate:ms=250", "Put gate before noise"),
        ("+".join(["reverse"] * 9), "the limit is 8"),
        ("+".join([f"noise:snr={','.join(map(str, range(50)))}"] * 8), "more than 64 conditions"),
    ],
)
def test_invalid_specification_is_refused(specification, message):
    with pytest.raises(EngineError, match=re.escape(message)):
        parse_conditions(specification)


def test_two_ids_of_one_condition_are_refused():
    with pytest.raises(EngineError, match="noise:snr=5 and noise:snr=5:type=pink are the same"):
        parse_ids("noise:snr=5", "noise:snr=5:type=pink")
