"""One request in flight against 16, to a mock server that takes a fixed time for each answer."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.common import Row, run_measured
from benchmarks.scale import write_noise
from vidcap.workspace.creating import create_workspace

_SECONDS_FOR_AN_ANSWER = 1.0
_CLIPS_FOR_A_SLOT = 12


def rows(times: int) -> Iterator[Row]:
    for work in ("vidcap caption --out", "decode"):
        (one, one_whole), (many, many_whole) = (
            _clips_a_second(work, concurrency, times) for concurrency in (1, 16)
        )
        yield Row(
            f"`{work}`, clips a second from the first request (and over the whole command)",
            f"1 in flight: {one:.2f} ({one_whole:.2f})",
            f"16: {many:.1f} ({many_whole:.1f})",
            f"{many / one:.1f}x ({many_whole / one_whole:.1f}x)",
        )


def _clips_a_second(work: str, concurrency: int, times: int) -> tuple[float, float]:
    count = _CLIPS_FOR_A_SLOT * concurrency * times
    folder = Path(f"{work.split()[0]}-{concurrency}").absolute()
    create_workspace(folder, "demo")
    (folder / "clips").mkdir()
    for number in range(count):
        write_noise(folder / f"clips/{number}.mp4", number)
    table = "".join(f"{number}.mp4,it flickers,test\n" for number in range(count))
    (folder / "clips/captions.csv").write_text(f"video,caption,split\n{table}")
    with _mock_server() as (address, arrivals):
        row = {"server": address, "checkpoint": "mock", "concurrency": concurrency}
        params = {
            "dataset": {"format": "table", "root": "clips"},
            "experiments": {"served": {"model": "vlm", **row}},
        }
        (folder / "params.yaml").write_text(json.dumps(params))
        if work == "decode":
            for stage in ("prepare.py", "inputs.py served", "train.py served"):
                run_measured("python", *f"stages/{stage}".split(), folder=folder)
            command = ["python", "stages/decode.py", "served"]
        else:
            command = [*work.split(), "out.jsonl", "clips"]
            command += [f"--{key}={value}" for key, value in row.items()]
        seconds, _ = run_measured(*command, folder=folder)
    assert len(arrivals) == count
    return count / (arrivals[-1] + _SECONDS_FOR_AN_ANSWER - arrivals[0]), count / seconds


@contextmanager
def _mock_server() -> Iterator[tuple[str, list[float]]]:
    arrivals: list[float] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            arrivals.append(time.perf_counter())
            time.sleep(_SECONDS_FOR_AN_ANSWER)
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(b'{"choices": [{"message": {"content": "It flickers."}}]}')

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket.listen(64)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", arrivals
        finally:
            server.shutdown()
