import pytest

from listening_app.workflows.corpora import open_corpus
from ser_engine.errors import EngineError
from ser_engine.systems import SYSTEMS
from tests.support import skip_or_fail


@pytest.fixture(scope="session")
def small_corpus(tone_corpus):
    """48 tones: four speakers, four emotions, three takes."""
    return open_corpus(str(tone_corpus), jobs=1).select_emotions(["anger", "boredom", "disgust", "fear"])


@pytest.fixture(params=[name for name, system in SYSTEMS.items() if system.target == "truth"])
def system(request):
    """The name of each built-in system that is trained on the intended emotions."""
    try:
        SYSTEMS[request.param].feature_set.get_version()
    except EngineError as error:
        skip_or_fail(str(error))
    return request.param
