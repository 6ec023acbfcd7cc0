"""Downloads, from a server on loopback that misbehaves as asked."""

import hashlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import scibflow as sf


@pytest.fixture
def server(study, tmp_path, monkeypatch):
    monkeypatch.setenv("SCIBFLOW_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    whole = Path(study["file"]).read_bytes()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            host.starts.append(start)
            fault = host.faults.pop(0) if host.faults else None
            body = {"empty": b"", "page": b"<html>"}.get(fault, whole[start:])
            self.send_response(202 if fault == "empty" else 206 if start else 200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Accept-Ranges", "bytes")
            self.end_headers()
            if not start and fault is None and host.starts[1:] and host.resuming:
                return  # the client only looks at these headers, and then asks for a range
            self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as host:
        host.starts, host.faults, host.resuming = [], [], False
        url = f"http://127.0.0.1:{host.server_port}/1"
        host.entry = {"file": None, "url": url, "sha256": hashlib.sha256(whole).hexdigest()}
        threading.Thread(target=host.serve_forever, daemon=True).start()
        yield host
        host.shutdown()


def kept(tmp_path):
    return [path for path in (tmp_path / "cache").glob("*") if path.suffix != ".lock"]


def test_a_download_is_retried_verified_and_cached(server, plan_of, tmp_path, study):
    server.faults = ["empty", "page"]
    for _ in range(2):
        assert plan_of(dataset=server.entry).tasks[0].n_cells == 450
    assert len(server.starts) == 3
    assert [path.read_bytes() for path in kept(tmp_path)] == [Path(study["file"]).read_bytes()]


def test_a_download_that_was_cut_short_resumes(server, plan_of, study):
    server.faults, server.resuming = ["cut"], True
    assert plan_of(dataset=server.entry).tasks[0].n_cells == 450
    assert server.starts[-1] > Path(study["file"]).stat().st_size / 4


@pytest.mark.parametrize(
    ("change", "faults"), [({"sha256": "0" * 64}, []), ({"sha256": None}, ["empty"] * 9)]
)
def test_a_bad_download_is_never_kept(server, plan_of, tmp_path, change, faults):
    server.faults = faults
    with pytest.raises(sf.InputError, match="download it in a browser and give its path"):
        plan_of(dataset=server.entry | change)
    assert len(server.starts) == 4
    assert kept(tmp_path) == []


def test_a_file_placed_by_hand_is_used(server, plan_of, study):
    assert plan_of(dataset=server.entry | {"file": study["file"]}).tasks[0].n_cells == 450
    assert server.starts == []
