import hashlib
import subprocess
import wave

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ser_engine.audio import MAX_RATE, MIN_RATE, compute_pcm_digest, read_audio, read_pcm
from ser_engine.errors import EngineError
from tests.recordings import generate_noise
from tests.support import find_program

RATE = 16_000
TONE = 0.5 * np.sin(2 * np.pi * 440 * np.arange(3 * RATE) / RATE)
FORMATS = [
    ("a.wav", {}),
    ("a.wav", {"subtype": "PCM_24"}),
    ("a.wav", {"subtype": "PCM_U8"}),
    ("a.wav", {"subtype": "FLOAT"}),
    ("a.wav", {"subtype": "ULAW"}),
    ("a.wav", {"format": "WAVEX"}),
    ("a.wav", {"format": "RF64"}),
    ("a.aiff", {}),
    ("a.flac", {}),
    ("a.ogg", {}),
    ("a.ogg", {"subtype": "OPUS"}),
    ("a.mp3", {}),
    ("a.mp3", {"bitrate_mode": "CONSTANT", "compression_level": 0.5}),
]


def write_audio(path, samples, rate=RATE, **options):
    soundfile.write(path, samples, rate, **options)
    return path


@given(arrays(np.int16, 800), st.sampled_from([8000, 16_000]))
def test_16_bit_mono_is_read_bit_for_bit(tmp_path_factory, samples, rate):
    samples[:2] = -32768, 32767
    path = tmp_path_factory.mktemp("audio") / "a.wav"
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(samples.astype("<i2").tobytes())
    pcm, actual_rate = read_pcm(path)
    assert (pcm.dtype, actual_rate) == (np.int16, rate)
    assert compute_pcm_digest(pcm) == hashlib.sha256(path.read_bytes()[44:]).hexdigest()
    assert read_audio(path)[0].dtype == np.float32
    np.testing.assert_array_equal(read_audio(path)[0], samples / 32768)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
@pytest.mark.parametrize("channels", [1, 2, 6])
def test_wider_format_gives_the_same_samples(tmp_path, subtype, channels):
    samples = np.r_[generate_noise(0), -32768, 32767].astype(np.int16)
    copy = np.tile(samples[:, None], channels)
    path = write_audio(tmp_path / "a.wav", copy if "PCM" in subtype else copy / 32768, subtype=subtype)
    np.testing.assert_array_equal(read_pcm(path)[0], samples)


@pytest.mark.parametrize(("name", "options"), FORMATS)
def test_each_format_is_read_with_channels_averaged(tmp_path, name, options):
    samples, rate = read_audio(write_audio(tmp_path / name, np.c_[TONE, 0 * TONE], **options))
    assert (len(samples), rate) == (len(TONE), RATE)
    assert np.std(samples - TONE / 2) < 0.02


@pytest.mark.parametrize("gain", [2.0, 3.0, 60_000])
def test_float_audio_beyond_full_scale_is_attenuated(tmp_path, gain):
    samples, _ = read_audio(write_audio(tmp_path / "a.wav", gain * TONE, subtype="FLOAT"))
    np.testing.assert_allclose(samples, 2 * TONE, atol=1e-4)


@pytest.mark.parametrize(("name", "options"), FORMATS)
@pytest.mark.parametrize("fraction", [0.5, 0.97])
def test_truncated_file_is_rejected(tmp_path, name, options, fraction):
    path = write_audio(tmp_path / name, generate_noise(0, 3 * RATE), **options)
    path.write_bytes(path.read_bytes()[: round(fraction * path.stat().st_size)])
    with pytest.raises(EngineError, match=f"{name} .*truncated"):
        read_pcm(path)


def test_ogg_truncated_at_page_boundary_is_rejected(tmp_path):
    data = write_audio(tmp_path / "a.ogg", generate_noise(0, 3 * RATE)).read_bytes()
    (tmp_path / "a.ogg").write_bytes(data[: data.rindex(b"OggS")])
    with pytest.raises(EngineError, match="truncated"):
        read_pcm(tmp_path / "a.ogg")


def test_wav_written_to_a_pipe_is_read_completely(tmp_path):
    command = [find_program("sox"), "-traw", "-r16000", "-esigned", "-b16", "-c1", "-", "-twav", "-"]
    piped = subprocess.run(command, input=generate_noise(0).tobytes(), capture_output=True, check=True).stdout
    (tmp_path / "a.wav").write_bytes(piped)
    np.testing.assert_array_equal(read_pcm(tmp_path / "a.wav")[0], generate_noise(0))


def remove_first_frame(path):
    data = path.read_bytes()
    path.write_bytes(data[data.index(data[:2], 100) :])
    return path


def test_mp3_without_xing_header_is_read_completely_or_rejected(tmp_path):
    fading = generate_noise(0, 6 * RATE) / 32768 * (np.arange(6 * RATE) < RATE) + np.tile(TONE, 2) / 10
    constant = write_audio(tmp_path / "a.mp3", fading, bitrate_mode="CONSTANT", compression_level=0.5)
    assert len(read_pcm(remove_first_frame(constant))[0]) >= len(fading)
    with pytest.raises(EngineError, match="only a part of it can be read"):
        read_pcm(remove_first_frame(write_audio(tmp_path / "b.mp3", fading)))


def test_mp3_with_id3_tag_is_read_and_checked(tmp_path):
    tag = b"ID3\x03\x00\x00\x00\x00\x10\x00" + bytes(2048)
    data = write_audio(tmp_path / "a.mp3", TONE).read_bytes()
    (tmp_path / "a.mp3").write_bytes(tag + data)
    assert len(read_pcm(tmp_path / "a.mp3")[0]) == len(TONE)
    (tmp_path / "a.mp3").write_bytes(tag + data[: len(data) // 2])
    with pytest.raises(EngineError, match="truncated"):
        read_pcm(tmp_path / "a.mp3")


@pytest.mark.parametrize(
    ("samples", "rate", "message"),
    [
        (0 * TONE, RATE, "is silent"),
        (0 * TONE + 0.3, RATE, "is silent"),
        (np.sign(TONE) / 32768, RATE, "is silent"),
        (TONE[:0], RATE, "is empty"),
        (TONE[:100], RATE, "the minimum is 0.05 s"),
        (np.r_[TONE, np.nan], RATE, "NaN or infinite"),
        (np.r_[TONE, -np.inf], RATE, "NaN or infinite"),
        (np.c_[TONE, -0.999 * TONE], RATE, "cancel each other"),
        (TONE, MIN_RATE - 1, "Resample it"),
        (TONE, MAX_RATE + 1, "Resample it"),
    ],
)
def test_invalid_audio_is_rejected(tmp_path, samples, rate, message):
    with pytest.raises(EngineError, match=f"a.wav .*{message}"):
        read_pcm(write_audio(tmp_path / "a.wav", samples, rate, subtype="FLOAT"))


@given(st.sampled_from(["a.wav", "a.flac", "a.ogg", "a.mp3"]), st.integers(0, 120), st.binary(max_size=8))
def test_corrupt_header_gives_samples_or_engine_error(tmp_path_factory, name, offset, replacement):
    path = write_audio(tmp_path_factory.mktemp("audio") / name, TONE[:4000])
    data = path.read_bytes()
    path.write_bytes(data[:offset] + replacement + data[offset + len(replacement) :])
    try:
        assert np.ptp(read_audio(path)[0]) > 0
    except EngineError as error:
        assert str(error).startswith(str(path))


def test_ten_minute_clip_is_read(tmp_path):
    samples = generate_noise(0, 600 * RATE)
    pcm, _ = read_pcm(write_audio(tmp_path / "a.wav", np.c_[samples, samples]))
    np.testing.assert_array_equal(pcm, samples)
