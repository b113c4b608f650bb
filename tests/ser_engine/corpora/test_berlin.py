import functools
import hashlib
import http.server
import io
import threading
import zipfile
from types import SimpleNamespace

import pytest
import soundfile

from ser_engine.corpora import berlin
from ser_engine.errors import EngineError
from tests.recordings import generate_noise, get_labels
from tests.support import get_shared_path, run_earbench

CLIPS = {"03a01Fa": ("happiness", "03"), "08a01Wa": ("anger", "08")}
CHECKSUMS = {clip: hashlib.sha256(generate_noise(clip).astype("<i2").tobytes()).hexdigest() for clip in CLIPS}


def encode_wav(samples):
    file = io.BytesIO()
    soundfile.write(file, samples, 16_000, format="WAV")
    return file.getvalue()


VALID_MEMBERS = {f"emodb/wav/{clip}.wav": encode_wav(generate_noise(clip)) for clip in CLIPS}


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A local server that replaces both download URLs, with `first.zip` and `second.zip`."""
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

        def copyfile(self, source, target):
            target.write(source.read(1000 if self.path in mirror.truncated_paths else -1))

    def publish_archive(name, files):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for member, data in files.items():
                archive.writestr(member, data)

    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("EARBENCH_EMODB_URL", f"{url}/first.zip {url}/second.zip")
        monkeypatch.setenv("EARBENCH_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        mirror = SimpleNamespace(
            publish_archive=publish_archive,
            requests=requests,
            truncated_paths=set(),
            cache=tmp_path / "cache",
        )
        mirror.stop = lambda: (server.shutdown(), server.server_close())
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield mirror
        mirror.stop()


def test_corpus_is_downloaded_once_and_only_verified_clips_are_kept(mirror):
    other_members = {
        "laryngo/03a01Fa.wav": encode_wav(generate_noise(1)),
        "__MACOSX/._03a01Fa.wav": b"",
        "silb/08a01Wa.silb": b"",
    }
    mirror.publish_archive(
        "first.zip",
        other_members
        | VALID_MEMBERS
        | {"z/08a01Wa.wav": b"x", "wav/09a01Wa.wav": encode_wav(generate_noise(2))},
    )
    assert get_labels(berlin.open_berlin(CHECKSUMS)) == get_labels(berlin.open_berlin(CHECKSUMS)) == CLIPS
    assert mirror.requests == ["/first.zip"]
    assert sorted(path.name for path in mirror.cache.rglob("*")) == ["03a01Fa.wav", "08a01Wa.wav", "emodb"]


@pytest.mark.parametrize("failure", ["missing", "no archive", "trimmed", "truncated"])
def test_failed_download_falls_back_to_second_url(mirror, tmp_path, failure):
    mirror.publish_archive("second.zip", VALID_MEMBERS)
    if failure == "no archive":
        (tmp_path / "first.zip").write_bytes(b"<html>Sign in to this network</html>")
    elif failure == "trimmed":
        mirror.publish_archive(
            "first.zip",
            VALID_MEMBERS | {"emodb/wav/03a01Fa.wav": encode_wav(generate_noise("03a01Fa")[:1000])},
        )
    elif failure == "truncated":
        mirror.publish_archive("first.zip", VALID_MEMBERS)
        mirror.truncated_paths.add("/first.zip")
    assert get_labels(berlin.open_berlin(CHECKSUMS)) == CLIPS
    assert mirror.requests == ["/first.zip", "/second.zip"]


@pytest.mark.parametrize(
    ("name", "data"),
    [("03a01Fa", b""), ("03a01Fa", encode_wav(generate_noise(1))), ("x", encode_wav(generate_noise(1)))],
    ids=range(3),
)
def test_damaged_cache_is_downloaded_again(mirror, name, data):
    mirror.publish_archive("first.zip", VALID_MEMBERS)
    checksum = berlin.open_berlin(CHECKSUMS).checksum
    (mirror.cache / "emodb" / f"{name}.wav").write_bytes(data)
    assert berlin.open_berlin(CHECKSUMS).checksum == checksum


def test_interrupt_leaves_no_files(mirror, monkeypatch):
    def raise_interrupt(_path):
        raise KeyboardInterrupt

    mirror.publish_archive("first.zip", VALID_MEMBERS)
    monkeypatch.setattr(berlin, "read_pcm", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        berlin.open_berlin(CHECKSUMS)
    assert not list(mirror.cache.iterdir())


def test_offline_error_suggests_a_local_copy(mirror):
    mirror.stop()
    with pytest.raises(EngineError, match=r"(?s)first.zip: no connection.*second.zip.*give its directory"):
        berlin.open_berlin(CHECKSUMS)


def test_init_downloads_the_real_corpus(mirror, tmp_path):
    mirror.publish_archive(
        "first.zip",
        {f"wav/{path.name}": path.read_bytes() for path in get_shared_path("emodb/audio").iterdir()},
    )
    process = run_earbench("init", tmp_path / "study", "--corpus", "emodb")
    assert "first.zip: 100%" in process.stderr.partition("Checking")[0]
    assert "Note:" not in process.stderr
    assert len(list((mirror.cache / "emodb").iterdir())) == 535
