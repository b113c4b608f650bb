"""AAC, MP4 and WebM audio, WAV files with wrong headers, and segments."""

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from ser_engine.audio import read_audio, read_pcm, read_sample_rate
from ser_engine.audio.containers import decode_container
from ser_engine.audio.samples import InvalidAudioError
from ser_engine.audio.segments import Segment, join_segment, split_segment
from ser_engine.errors import EngineError
from tests.recordings import generate_noise

RATE = 48_000
TONE = (0.5 * np.sin(2 * np.pi * 440 * np.arange(RATE) / RATE)).astype(np.float32)
CONTAINERS = [("ipod", "aac"), ("mp4", "aac"), ("adts", "aac"), ("webm", "libopus"), ("ipod", "alac")]


def encode_audio(path, muxer, codec, channels=(TONE,), options=None):
    layout = ["mono", "stereo"][len(channels) - 1]
    with av.open(path, "w", muxer, container_options=options) as container:
        stream = container.add_stream(codec, RATE, layout=layout)
        frame = av.AudioFrame.from_ndarray(np.stack(channels), "fltp", layout)
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*stream.encode(frame), *stream.encode()])
    return path


@pytest.mark.parametrize(("muxer", "codec"), CONTAINERS)
def test_container_is_read_by_content_with_channels_averaged(tmp_path, muxer, codec):
    path = encode_audio(tmp_path / "a.mp3", muxer, codec, (TONE, 0 * TONE))
    samples, rate = read_audio(path)
    assert rate == read_sample_rate(path) == RATE
    assert len(samples) / rate == pytest.approx(1, abs=0.05)
    assert np.abs(np.fft.rfft(samples, RATE)).argmax() == 440
    assert samples.std() == pytest.approx(TONE.std() / 2, rel=0.1)


@pytest.mark.parametrize(
    ("muxer", "codec", "options"),
    [("mp4", "aac", None), ("mp4", "aac", {"movflags": "faststart"}), ("webm", "libopus", None)],
)
def test_truncated_container_is_rejected(tmp_path, muxer, codec, options):
    path = encode_audio(tmp_path / "a.m4a", muxer, codec, options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.raises(EngineError, match=r"a\.m4a .*truncated"):
        read_pcm(path)


def test_container_past_the_length_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr("ser_engine.audio.containers.MAX_CLIP_SECONDS", 0.5)
    with pytest.raises(EngineError, match="which is the limit"):
        read_pcm(encode_audio(tmp_path / "a.webm", "webm", "libopus"))


def test_video_without_audio_is_rejected(tmp_path):
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("mpeg4", 10, width=16, height=16)
        frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
        container.mux([*stream.encode(frame), *stream.encode()])
    with pytest.raises(EngineError, match="no audio track"):
        read_pcm(tmp_path / "a.mp4")


@pytest.mark.parametrize("prefix", [b"", b"\0\0\0\x08ftyp\n", b"\x1a\x45\xdf\xa3\n", b"\xff\xf1\n"])
def test_playlist_never_opens_the_file_that_it_names(tmp_path, prefix):
    encode_audio(tmp_path / "other.m4a", "ipod", "aac")
    playlist = b"ffconcat version 1.0\nfile other.m4a\n"
    (path := tmp_path / "a.m4a").write_bytes(playlist)
    with av.open(path) as container:  # With its defaults, FFmpeg follows the playlist.
        assert next(container.decode(audio=0)).samples
    with pytest.raises(InvalidAudioError):  # Ours forbid it, even to the playlist's own demuxer.
        decode_container(path, "concat")
    path.write_bytes(prefix + playlist)
    with pytest.raises(EngineError, match=r"a\.m4a is (damaged|empty)|no audio track|0 Hz"):
        read_pcm(path)


@pytest.fixture(scope="module")
def encoded_files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("encoded")
    return [encode_audio(directory / "a", *pair, (TONE[:9600],)).read_bytes() for pair in CONTAINERS]


@settings(max_examples=40)
@given(st.integers(0, len(CONTAINERS) - 1), st.floats(0, 1), st.binary(min_size=1, max_size=8))
def test_corrupt_container_gives_samples_or_engine_error(
    encoded_files, tmp_path_factory, index, position, patch
):
    data, path = encoded_files[index], tmp_path_factory.getbasetemp() / "corrupt.m4a"
    offset = int(position * len(data))
    path.write_bytes(data[:offset] + patch + data[offset + len(patch) :])
    try:
        assert np.ptp(read_audio(path)[0]) > 0
    except EngineError as error:
        assert str(error).startswith(str(path))


def write_wav(path, *, riff_size=None, data_size=None, tail=b""):
    soundfile.write(path, generate_noise(0, 8000), 8000)
    data = bytearray(path.read_bytes() + tail)
    for offset, size in [(4, riff_size), (40, data_size)]:
        if size is not None:
            data[offset : offset + 4] = size.to_bytes(4, "little")
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    "defect",
    [
        {"riff_size": 20_044},
        {"tail": bytes(4000)},
        {"tail": b"ID3\3" + b"\1" * 4000},
        {"tail": b"iXML" + (4000).to_bytes(4, "little") + b"x" * 4000},
    ],
    ids=["riff-size", "padding", "tag", "chunk"],
)
def test_whole_wav_is_read_despite_its_riff_size_or_trailing_metadata(tmp_path, defect):
    np.testing.assert_array_equal(
        read_pcm(write_wav(tmp_path / "a.wav", **defect))[0], generate_noise(0, 8000)
    )


@pytest.mark.parametrize("size", [0, 4096])
def test_wav_with_a_stale_length_is_rejected_for_its_header(tmp_path, size):
    with pytest.raises(EngineError, match=f"wrong header: .* but {16_000 - size:,} more bytes"):
        read_pcm(write_wav(tmp_path / "a.wav", riff_size=36 + size, data_size=size))


@pytest.mark.parametrize("decibels", [0, -1, -3])
def test_inverted_weaker_channel_is_rejected(tmp_path, decibels):
    soundfile.write(tmp_path / "a.wav", np.c_[TONE, -TONE * 10 ** (decibels / 20)], RATE)
    with pytest.raises(EngineError, match="cancel each other"):
        read_pcm(tmp_path / "a.wav")


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3", "a.ogg", "a.m4a"])
def test_segment_equals_the_slice_of_the_whole_file(tmp_path, name):
    path, noise = tmp_path / name, generate_noise(0, RATE).astype(np.float32) / 65_536
    encode_audio(path, "ipod", "aac", (noise,)) if name == "a.m4a" else soundfile.write(
        path, np.c_[noise, noise], RATE
    )
    whole, _ = read_pcm(path)
    for segment, expected in [
        (Segment(250_000, 500_000), whole[12_000:24_000]),
        (Segment(500_000), whole[24_000:]),
    ]:
        np.testing.assert_array_equal(read_pcm(join_segment(path, segment))[0], expected)
        assert read_sample_rate(join_segment(path, segment)) == RATE
    with pytest.raises(EngineError, match=r"\(0\.5-1\.5 s\) ends after the file, which lasts 1\.0"):
        read_pcm(join_segment(path, Segment(500_000, 1_500_000)))


def test_length_limit_applies_to_the_segment(tmp_path, monkeypatch):
    monkeypatch.setattr("ser_engine.audio.samples.MAX_CLIP_SECONDS", 0.5)
    path = write_wav(tmp_path / "a.wav")
    assert len(read_pcm(join_segment(path, Segment(0, 400_000)))[0]) == 3200
    with pytest.raises(EngineError, match="the limit is"):
        read_pcm(path)


@given(st.integers(0, 10**10), st.none() | st.integers(1, 10**10))
def test_segment_survives_a_round_trip(start, end):
    assert split_segment(join_segment("a#1.wav", Segment(start, end))) == ("a#1.wav", (start, end))
