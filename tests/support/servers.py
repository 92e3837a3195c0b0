"""A folder served on loopback."""

import hashlib
import json
import ssl
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


@contextmanager
def serving(folder, certificate=None, handler=SimpleHTTPRequestHandler):
    """Give the folder's address. With one of trustme's certificates, it is an HTTPS one."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=folder)) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


class _HubHandler(SimpleHTTPRequestHandler):
    """Adds the headers that huggingface_hub wants with a file, and lists a commit's files."""

    def do_GET(self):
        if self.path.startswith("/api/models/"):
            commit = self.path.removeprefix("/api/models").replace("/revision/", "/resolve/")
            files = [
                {"rfilename": path.name} for path in Path(self.translate_path(commit)).iterdir()
            ]
            Path(self.directory, "list").write_text(json.dumps({"id": "", "siblings": files}))
            self.path = "/list"
        super().do_GET()

    def end_headers(self):
        path = Path(self.translate_path(self.path))
        if path.parent.is_dir():
            self.send_header("X-Repo-Commit", path.parent.resolve().name)
        if path.is_file():
            self.send_header("ETag", hashlib.sha256(path.read_bytes()).hexdigest())
        else:
            self.send_header("X-Error-Code", "EntryNotFound")
        super().end_headers()

    def log_message(self, *arguments):
        pass


class Hub:
    """A stand-in for the Hugging Face hub, whose main branches can move."""

    def __init__(self, folder):
        self.folder = folder

    def publish(self, repository, commit):
        """Move the main branch to a new commit, and give the folder for that commit's files."""
        files = self.folder / "hub" / repository / "resolve" / commit
        files.mkdir(parents=True)
        files.with_name("main").unlink(missing_ok=True)
        files.with_name("main").symlink_to(files)
        return files

    @contextmanager
    def serving(self):
        """Give the environment of a machine that uses this hub, and has an empty cache."""
        with serving(self.folder / "hub", handler=_HubHandler) as address:
            home = self.folder / "home"
            yield {"HF_ENDPOINT": address[:-1], "HF_HOME": home, "no_proxy": "127.0.0.1"}
