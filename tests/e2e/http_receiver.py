"""A receiver for the HTTP sink that speaks each of its protocols, and misbehaves on request."""

import gzip
import json
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def decode(protocol, body):
    """Gives the records. One of OTLP gains its `resource`, and one of a bulk its `action`."""
    if protocol == "otlp":
        return [{**record, "resource": group["resource"], "message": record["body"]["stringValue"]}
                for group in json.loads(body)["resourceLogs"]
                for scope in group["scopeLogs"] for record in scope["logRecords"]]
    if protocol == "each":
        return [{"message": body.decode()}]
    assert body.endswith(b"\n")
    lines = [json.loads(line) for line in body.split(b"\n")[:-1]]
    if protocol == "lines":
        return lines
    return [{**document, "action": action["create"]}
            for action, document in zip(lines[::2], lines[1::2], strict=True)]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.peer.connections.append(self.connection)
        with suppress(OSError):
            if self.server.peer.server is self.server:
                super().handle()

    def do_POST(self):
        peer = self.server.peer
        length = int(self.headers["Content-Length"])
        if len(body := self.rfile.read(length)) < length:
            raise ConnectionError
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        request = SimpleNamespace(path=self.path, headers=self.headers, body=body,
                                  time=time.monotonic(), records=decode(peer.protocol, body))
        peer.requests.append(request)
        peer.awake.wait()
        with peer.lock:
            status, text, *headers = peer.answer(request) or peer.accept(request)
        self.send_response_only(status)
        for header in [*headers, ("Content-Length", len(text.encode()))]:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(text.encode())


class HttpReceiver:
    """Use it in a `with`. answer(request) may give a status, a text and headers in place of
    accepting, and judge(record) a status for one item of a bulk."""

    def __init__(self, protocol, port=0, tls=None):
        self.protocol, self.port, self.tls = protocol, port, tls
        self.answer = self.judge = lambda _: None
        self.requests, self.records, self.connections, self.ids = [], [], [], set()
        self.lock, self.awake = threading.Lock(), threading.Event()
        self.awake.set()
        self.start()
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.awake.set()
        self.stop()

    def start(self):
        server = self.server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        server.peer, self.port = self, server.server_port
        if self.tls:
            server.socket = self.tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        server, self.server = self.server, None
        if server:
            server.shutdown()
            server.server_close()
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def messages(self):
        return [record["message"] for record in list(self.records)]

    def accept(self, request):
        if self.protocol != "elasticsearch":
            self.records += request.records
            return 200, "{}"
        items = [{"create": self.create(record)} for record in request.records]
        return 200, json.dumps({"errors": any("error" in item["create"] for item in items),
                                "items": items})

    def create(self, record):
        if status := self.judge(record) or 409 * (record["action"]["_id"] in self.ids):
            return {"status": status, "error": {"reason": f"not {record['message']}"}}
        self.ids.add(record["action"]["_id"])
        self.records.append(record)
        return {"_shards": {"total": 1}, "status": 201}
