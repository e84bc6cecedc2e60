"""A download is checked, kept, and then needs no network. A bad one leaves nothing."""

import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from lexiprobe.common.errors import InputError
from lexiprobe.gold.catalog.download import PinnedFile, fetch
from support.pairs import datasets, refusal, shown

BODY = b"old,new,1\n" * 100
SOURCE = PinnedFile("owner/repo/commit/some folder/pairs.csv", len(BODY), sha256(BODY).hexdigest())


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, body, promised = self.server.answer
        self.send_response(status)
        if promised:
            self.send_header("Content-Length", str(promised))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def mirror(monkeypatch, cache):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.answer = [], (200, BODY, len(BODY))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("LEXIPROBE_DATA_MIRROR", f"http://me:secret@127.0.0.1:{server.server_port}/")
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once_and_again_only_if_damaged(mirror):
    with pytest.raises(InputError, match="lexiprobe datasets fetch toy"):
        fetch(SOURCE, "toy", offline=True)
    copy = fetch(SOURCE, "toy", offline=False)
    assert fetch(SOURCE, "toy", offline=False) == fetch(SOURCE, "toy", offline=True) == copy
    assert mirror.asked == ["/owner/repo/commit/some%20folder/pairs.csv"]
    copy.write_bytes(BODY[:-1])
    assert fetch(SOURCE, "toy", offline=False).read_bytes() == BODY
    assert list(copy.parent.iterdir()) == [copy]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((200, b"[{", 5000), "cut short"),
        ((200, b"[{", None), "cut short"),
        ((200, b"x" * 50_000, 50_000), "corrupt"),
        ((404, b"", None), "404 Not Found"),
    ],
)
def test_a_bad_download_says_so_and_leaves_nothing(mirror, cache, answer, cause):
    mirror.answer = answer
    message = refusal("mc30")
    assert cause in message
    assert "secret" not in message
    assert not cache.exists()


def test_one_changed_byte_is_noticed(mirror, cache):
    mirror.answer = (200, BODY.replace(b"1", b"2", 1), len(BODY))
    with pytest.raises(InputError, match="sha256"):
        fetch(SOURCE, "toy", offline=False)
    assert not cache.exists()


def test_a_fetched_set_outlives_its_mirror(shared, cache, monkeypatch, tmp_path):
    assert "mc30: 30 pairs" in datasets("fetch", "mc30")
    monkeypatch.setenv("LEXIPROBE_DATA_MIRROR", str(tmp_path / "gone"))
    assert shown("mc30")[0] == ("car", "automobile", 3.92)
    assert "doi = {10.1080/01690969108406936}" in datasets("show", "mc30")
    assert "Check LEXIPROBE_DATA_MIRROR" in refusal("rg65")
