"""A model on a server, against a mock on loopback."""

import base64
import io
import json
import socket
import threading
from contextlib import contextmanager
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import vidcap
from support.lab import Lab
from support.servers import serving
from support.videos import write_video
from vidcap import VidcapError
from vidcap.captioning.captioner import PretrainedCaptioner
from vidcap.cli import app
from vidcap.config.params import load_params
from vidcap.planning.prepare import prepare
from vidcap.steps.decode import decode
from vidcap.steps.inputs import write_inputs
from vidcap.steps.train import train
from vidcap.systems import chat_server
from vidcap.workspace.check import check

KEY = "sk-made/up-for-a-test"


def said(content, finish_reason="stop", **more):
    choice = {"message": {"content": content, **more}, "finish_reason": finish_reason}
    return 200, {"choices": [choice]}, {}


def failure(status, message="no", **headers):
    return status, {"error": {"message": message}}, headers


FINE = said("It slides. It is square.")


@contextmanager
def mock_server():
    """It gives its `replies` in turn, and the last one again. A reply may be a function."""
    mock, turn = SimpleNamespace(requests=[], replies=[FINE]), threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def __init__(self, *arguments, directory):
            super().__init__(*arguments)

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            with turn:
                reply = mock.replies.pop(0) if mock.replies[1:] else mock.replies[0]
                mock.requests.append(SimpleNamespace(path=self.path, headers=self.headers, **body))
            if reply := reply() if callable(reply) else reply:
                self.send_response_only(reply[0])
                for name, value in reply[2].items():
                    self.send_header(name.replace("_", "-"), value)
                self.end_headers()
                self.wfile.write(json.dumps(reply[1]).encode())

        do_GET = do_POST

    with serving(None, handler=Handler) as address:
        mock.address = f"{address}v1"
        yield mock


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("VIDCAP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("LAB_KEY", f"{KEY}\n")
    with mock_server() as mock:
        mock.waits = []
        clock = SimpleNamespace(time=lambda: 1e9, sleep=mock.waits.append)
        monkeypatch.setattr(chat_server, "time", clock)
        yield mock


def captioner(server, **settings):
    return PretrainedCaptioner(**{"server": server.address, "checkpoint": "big"} | settings)


def caption(server, **settings):
    return captioner(server, **settings).caption(np.zeros((2, 8, 8, 3), np.uint8))


def command(*words):
    app(["caption", *map(str, words)], standalone_mode=False)


def test_frames_go_as_small_jpegs_with_their_times_from_the_clips_start(server):
    video = write_video(Path("a.mp4"), frames=24, side=256, width=1024)
    (cue,) = captioner(server, frames=2, prompt="What?").caption_spans(video, [(1, 3)])
    (request,) = server.requests
    assert cue.captions[0].text == "It slides."
    assert (request.path, request.model) == ("/v1/chat/completions", "big")
    assert (request.max_tokens, request.temperature) == (40, 0)
    parts = request.messages[0]["content"]
    times = [f"The frame at {time} s of a 2.00 s video:" for time in ("0.50", "1.50")]
    assert [part["text"] for part in parts[::2]] == [*times, "What?"]
    frames = vidcap.read_frames(video, 2, start=1, end=3)
    for part, pixels in zip(parts[1::2], frames.pixels, strict=True):
        jpeg = part["image_url"]["url"].removeprefix("data:image/jpeg;base64,")
        image = Image.open(io.BytesIO(base64.b64decode(jpeg)), formats=["JPEG"])
        expected = np.asarray(Image.fromarray(pixels).resize((768, 192)), float)
        assert np.abs(np.asarray(image) - expected).mean() < 15


def test_nothing_is_taken_from_the_environment_and_no_redirect_is_followed(server, monkeypatch):
    with mock_server() as other:
        for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, other.address)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"OPENAI_{name}", "ambient")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: ambient\nAuthorization: ambient")
        assert caption(server) == caption(server, key_env="LAB_KEY") == "It slides."
        server.replies = [failure(307, Location=f"{other.address}/chat/completions")]
        with pytest.raises(VidcapError, match="follows no redirect"):
            caption(server)
    assert not other.requests
    assert not any("ambient" in str(request.headers) for request in server.requests)
    keys = [request.headers["Authorization"] for request in server.requests]
    assert keys == [None, f"Bearer {KEY}", None]


def test_a_busy_server_is_asked_again_when_it_says(server):
    in_a_minute = formatdate(1e9 + 60, usegmt=True)
    busy = [failure(429, Retry_After="20"), failure(503, Retry_After=in_a_minute), failure(500)]
    server.replies = [*busy, FINE]
    assert caption(server) == "It slides."
    for wait, least in zip(server.waits, (20, 60, 2), strict=True):
        assert least <= wait <= 1.25 * least


def test_a_dropped_connection_is_tried_again(server):
    server.replies, loaded = [FINE, None, FINE], captioner(server)
    assert [loaded.caption(np.zeros((1, 8, 8, 3), np.uint8)) for _ in "ab"] == ["It slides."] * 2


@pytest.mark.parametrize(
    ("reply", "message", "requests"),
    [
        (failure(401, f"{KEY[:12]}*** is wrong"), "refuses the key in LAB_KEY", 1),
        (failure(404, f"no such model for {KEY}"), "404: no such model for .key.", 1),
        (failure(400, f"one image at most, {KEY}"), "rejects the request: one image at most", 2),
        (failure(502, KEY), "answered 502", 8),
        (failure(429, "quota", Retry_After="86400"), "answered 429: quota", 1),
        ((200, f"<html>{KEY}", {}), "gave no chat completion", 1),
    ],
)
def test_the_servers_fault_stops_the_run_and_blames_no_video(server, reply, message, requests):
    server.replies = [reply]
    options = f"--server {server.address} --checkpoint big --key-env LAB_KEY --out out.jsonl"
    with pytest.raises(VidcapError, match=message) as error:
        command(write_video(Path("a.mp4")), *options.split())
    assert KEY[:12] not in str(error.value) and len(server.requests) == requests
    assert not any("a.mp4" in path.read_text() for path in Path().glob("out.jsonl"))


def test_a_server_that_is_down_or_hung_is_not_waited_for(server):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        server.address = f"http://127.0.0.1:{ours.getsockname()[1]}/v1"
        with pytest.raises(VidcapError, match="cannot be reached"):
            caption(server)
        ours.listen()
        with pytest.raises(VidcapError, match="did not answer in time"):
            caption(server, timeout=0.05)
    assert not server.waits


def test_one_clips_fault_is_its_own_and_only_that_clip_is_asked_again(server):
    outcomes = [
        ([said("<think>Hm. Well.</think>\nA cat.")], "A cat."),
        ([said(f"It reads {KEY}")], "It reads [key]"),
        ([said("A cat that", "length")], "A cat that"),
        ([said(" ")], "is empty"),
        ([(200, {"choices": []}, {})], "is empty"),
        ([said(None, refusal=f"Not for {KEY}")], "refused: Not for [key]"),
        ([said("A", "content_filter")], "refused"),
        ([said("<think>Hm. So", "length")], "raise reasoning_tokens"),
        ([said(None, "length", reasoning_content="Hm")], "raise reasoning_tokens"),
        ([failure(400, "unsafe"), FINE], "rejected its frames: unsafe"),
    ]
    server.replies = [reply for replies, _ in outcomes for reply in replies]
    videos = [write_video(Path(f"{number}.mp4"), number) for number in range(len(outcomes))]
    options = f"--server {server.address} --checkpoint big --key-env LAB_KEY --concurrency 1"
    with pytest.raises(VidcapError, match="7 of 10 videos"):
        command(*videos, *options.split(), "--out", "out.jsonl")
    records = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    records.sort(key=lambda record: record["file_name"])
    assert [record["caption"] for record in records[:3]] == [text for _, text in outcomes[:3]]
    for record, (_, cause) in zip(records[3:], outcomes[3:], strict=True):
        assert cause in record["error"]
    written = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert KEY.encode() not in written and server.address.encode() not in written
    server.requests.clear()
    command(*videos, *options.split())
    assert len(server.requests) == 7


def test_reasoning_without_a_tag_is_no_caption(server):
    server.replies = [said("Let me look. So", "length"), said("Hm.</think>A cat.")]
    with pytest.raises(VidcapError, match="raise reasoning_tokens"):
        caption(server, reasoning_tokens=500)
    assert caption(server, reasoning_tokens=500) == "A cat."
    assert server.requests[0].max_completion_tokens == 540


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"server": "http://me:hunter2@127.0.0.1/v1"}, "cannot hold a password"),
        ({"server": "http://127.0.0.1/v1?key=hunter2"}, "cannot hold a password"),
        ({"server": "127.0.0.1:8000"}, "must be an address"),
        ({"server": "http://127.0.0.1:hunter2"}, "must be an address"),
        ({"server": None}, "must be an address"),
        ({"key_env": "sk-hunter2"}, "not its value"),
        ({"key_env": "hunter2"}, "not its value"),
        ({"key_env": "NO_SUCH_KEY"}, "NO_SUCH_KEY.* is unset"),
    ],
)
def test_bad_settings_are_refused_and_no_secret_is_quoted(server, monkeypatch, settings, message):
    monkeypatch.setenv("OTHER_KEY", "hunter2")
    with pytest.raises(VidcapError, match=message) as error:
        PretrainedCaptioner(**{"server": server.address, "checkpoint": "big"} | settings)
    assert "hunter2" not in str(error.value)


def test_a_slow_answer_holds_up_no_other(server):
    together, last_came = threading.Barrier(4, timeout=60), threading.Event()

    def with_the_others():
        if together.wait() == 0 and not last_came.wait(60):
            return failure(404)
        return FINE

    server.replies = [*[with_the_others] * 4, *[FINE] * 7, lambda: last_came.set() or FINE]
    videos = [write_video(Path(f"{number}.mp4"), number) for number in range(12)]
    assert captioner(server, concurrency=4).caption(videos) == ["It slides."] * 12


def test_a_row_is_checked_goes_on_after_a_stop_and_leaves_no_address(server, monkeypatch):
    def findings():
        found = check(load_params(Path("params.yaml")))
        return next((f.level, f.text) for f in found if f.topic == "server")

    lab = Lab.create(Path("lab").absolute(), videos=10)
    row = {"server": server.address, "checkpoint": "big", "key_env": "LAB_KEY", "concurrency": 1}
    lab.set("features", {})
    lab.set("experiments", {"one": {"model": "vlm", **row}})
    monkeypatch.chdir(lab.folder)
    server.replies = [(200, {"data": [{"id": name}]}, {}) for name in ("big", "small")]
    server.replies.append(failure(401))
    assert findings() == ("ok", "one: ready")
    assert findings() == ("warning", f"one: {server.address} does not list big, but small")
    assert findings() == ("error", f"one: {server.address} refuses the key in LAB_KEY (401)")
    assert {request.path for request in server.requests} == {"/v1/models"}

    prepare(load_params(Path("params.yaml")))
    write_inputs("one")
    train("one")
    server.replies = [FINE, failure(404)]
    with pytest.raises(VidcapError, match="404"):
        decode("one")
    server.replies, server.requests = [FINE], []
    lab.set("experiments.one.concurrency", 3)
    decode("one")
    assert len(server.requests) == 3
    assert Path("data/predictions/one/predictions.json").read_text().count("It slides.") == 4
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert [p for p in files if server.address.encode() in p.read_bytes()] == [Path("params.yaml")]

    video = lab.root / "clip0.mp4"
    with pytest.raises(VidcapError, match="give it again, with --server"):
        command(video, "--model", "models/one")
    command(video, "--model", "models/one", "--server", server.address)
    assert server.requests[3].headers["Authorization"] is None
