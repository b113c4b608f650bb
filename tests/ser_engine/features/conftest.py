import pandas as pd
import pytest
import soundfile

from ser_engine.audio import compute_audio_checksum, read_pcm
from tests.ser_engine.features.signals import synthesise_voice


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("EARBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def clips(tmp_path, cache_directory):
    """Six short clips of different lengths, with an empty cache."""
    rows = []
    for index in range(6):
        path = tmp_path / f"clip{index}.wav"
        soundfile.write(path, synthesise_voice(0.2 + index / 20, 16000, pitch=100 + 20 * index), 16000)
        rows.append({"path": str(path), "audio_sha256": compute_audio_checksum(*read_pcm(path))})
    return pd.DataFrame(rows)
