"""A loopback proxy in front of the tests' S3 server, which fails as S3 and networks do.

with FaultyProxy(s3.port, seed=1, rate=0.1) as proxy:
    ...  # with AWS_ENDPOINT_URL=proxy.endpoint
    assert proxy.injected["cut"]
"""

import http.client
import random
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

# throttle and error: S3 never sees the request, and the client gets a 503 or a 500.
# drop: S3 never sees it, and the connection closes.
# lose_reply: S3 carries it out, and the connection closes.
# cut: S3 carries it out, and the connection closes half-way through the reply's body.
# A script may also give ignore_condition: the client is told that its PUT succeeded.
FAULTS = ("throttle", "error", "drop", "lose_reply", "cut")
REFUSALS = {
    "throttle": (503, "SlowDown"),
    "error": (500, "InternalError"),
    "conflict": (409, "ConditionalRequestConflict"),
    "deny": (403, "AccessDenied"),
    "archived": (403, "InvalidObjectState"),
    "expired": (400, "ExpiredToken"),
    "unsupported": (501, "NotImplemented"),
    # DeleteObjects succeeds, and lists a key that failed.
    "key_error": (200, "InternalError"),
    "key_denied": (200, "AccessDenied"),
}


def skip_pauses(monkeypatch):
    """Makes botocore retry at once in this process. It has no setting for that."""
    monkeypatch.setattr("botocore.endpoint.time", SimpleNamespace(sleep=lambda _: None))


class FaultyProxy:
    """Spoils a share `rate` of the requests with one of `faults`. Both may be changed while it runs.

    `script(method, path, headers)` overrides that: it returns a fault, a key of REFUSALS, or None.
    `delay` is added to every request, in seconds. `moved` has the bytes of the bodies, both ways.
    """

    def __init__(self, upstream_port, seed=0, rate=0.0, faults=FAULTS):
        self.upstream_port, self.seed, self.rate, self.faults = upstream_port, seed, rate, faults
        self.script, self.delay = None, 0.0
        self.injected = Counter()
        self.requests, self.moved = Counter(), Counter()
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        self.endpoint = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def forget(self):
        self.requests.clear()
        self.moved.clear()

    def note(self, method, path, size):
        with self._lock:
            self.moved[method, path] += size

    def choose(self, method, path, headers):
        with self._lock:
            self.requests[method, path] += 1
            # Seeded by the request and its repeat, so the order in which threads arrive does not matter.
            chance = random.Random(f"{self.seed} {method} {path} {self.requests[method, path]}")
        if self.script:
            fault = self.script(method, path, headers)
        else:
            # The kinds take turns, so that a short test meets them all.
            fault = min(self.faults, key=self.injected.__getitem__) if chance.random() < self.rate else None
        if fault:
            with self._lock:
                self.injected[fault] += 1
        return fault


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Tests kill clients in mid-request."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def relay(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        # parse_request collapses leading slashes, and the signature covers the path as it was sent.
        path = self.requestline.split(" ")[1]
        fault = self.server.proxy.choose(self.command, path, self.headers)
        time.sleep(self.server.proxy.delay)
        if fault == "drop" or len(body) < length:
            self.close_connection = True
        elif fault in REFUSALS:
            status, code = REFUSALS[fault]
            error = f"<Error><Key>a</Key><Code>{code}</Code><Message>Injected</Message></Error>"
            self.reply(
                status, [], (f"<DeleteResult>{error}</DeleteResult>" if status == 200 else error).encode()
            )
        elif fault == "ignore_condition":
            self.reply(200, [], b"")
        else:
            self.forward(path, body, fault)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def forward(self, path, body, fault):
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.proxy.upstream_port)
        try:
            headers = {name: value for name, value in self.headers.items() if name.lower() != "expect"}
            upstream.request(self.command, path, body, headers)
            answer = upstream.getresponse()
            content = answer.read()
        finally:
            upstream.close()
        self.server.proxy.note(self.command, path, len(body) + len(content))
        if fault == "lose_reply" or (fault == "cut" and not content):
            self.close_connection = True
        else:
            self.reply(answer.status, answer.getheaders(), content, cut=fault == "cut")

    def reply(self, status, headers, content, cut=False):
        kept = {name.lower(): value for name, value in headers}
        kept.pop("transfer-encoding", None)
        if self.command != "HEAD":
            kept["content-length"] = str(len(content))
        self.send_response_only(status)
        for name, value in kept.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content[: len(content) // 2] if cut else content)
        self.close_connection = self.close_connection or cut
