import pytest

from ser_engine.errors import EngineError
from ser_engine.models import Model
from ser_engine.systems import FrozenSystem, find_system, is_built_in


@pytest.mark.parametrize(
    ("specification", "expected_name"),
    [
        ("whisper:size=base", "whisper"),
        ("whisper:target=votes:size=base", "whisper:target=votes"),
        ("encoder:pad=false:target=votes:model=a/b", "encoder:model=a/b:target=votes"),
        (r"encoder:model=C:\my models\a:revision=v1", r"encoder:model=C:\my models\a:revision=v1"),
        (
            "pretrained:restrict=true:labels=joy=happiness, exc=happiness:model=D:/a",
            "pretrained:model=D:/a:labels=exc=happiness,joy=happiness:restrict=true",
        ),
    ],
)
def test_name_lists_the_options_that_differ_from_the_defaults(specification, expected_name):
    assert find_system(specification).name == find_system(expected_name).name == expected_name


def test_windows_path_reaches_the_model_whole():
    assert find_system(r"pretrained:model=C:\models\a=b:restrict=true").function.model == r"C:\models\a=b"


@pytest.mark.parametrize(
    ("specification", "message"),
    [
        ("encoder", "needs model"),
        ("pretrained:model=", "needs model"),
        ("whisper:size=huge", "size must be one of"),
        ("whisper:model=a", "Its options: size"),
        ("pretrained:model=a:restrict=yes", "restrict must be true or false"),
        ("pretrained:model=a:labels=joy", "LABEL=EMOTION"),
        ("pretrained:model=a:labels=joy=a,joy=b", "one per label"),
        (FrozenSystem("a", "anger"), "must be a callable"),
        (FrozenSystem("a", print, version=1), "must be a str"),
        (FrozenSystem("a", print, labels={0: "anger"}), "must map each label"),
        (FrozenSystem("whisper", print), "not a built-in name"),
    ],
)
def test_invalid_system_is_refused(specification, message):
    with pytest.raises(EngineError, match=message):
        find_system(specification)


def test_user_system_named_like_a_hub_system_is_not_built_in():
    assert not any(map(is_built_in, ["encoder", "encoder:system", "encoder:target=votes"]))


def test_frozen_system_cannot_be_trained(small_corpus):
    with pytest.raises(EngineError, match="cannot be trained"):
        Model.train(small_corpus, "pretrained:model=a/b")
