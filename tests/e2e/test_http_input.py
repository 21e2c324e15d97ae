"""An http:// or https:// input, whatever the protocol: bodies, guards, limits and reloads."""

import base64
import gzip
import http.client
import socket
import ssl
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import pytest

from certificates import make_ca, make_certificate
from disk import Disk
from harness import (JSON_SINK, SANITIZED, TIMEOUT, as_lines, logpond, messages, noise, numbered,
                     wait_until)
from machine import needs_ordinary_build

HTTP = "[input main]\nlisten = http://127.0.0.1:0\n"
HTTPS = "[input main]\nlisten = https://127.0.0.1:0\ncert = server.pem\nkey = server.key\n"
TOKEN = "token-file = ingest.token\n"

# The headers of rsyslog's omelasticsearch.
RSYSLOG = {"Accept": "*/*", "Content-Type": "application/json; charset=utf-8"}


def connect(server, input="main"):
    return closing(http.client.HTTPConnection(*server.address("http", input), TIMEOUT))


def connect_securely(server, ca, certificate=None):
    context = ssl.create_default_context(cafile=ca.cert)
    if certificate:
        context.load_cert_chain(*certificate)
    return closing(http.client.HTTPSConnection(*server.address("https"), timeout=TIMEOUT,
                                               context=context))


def ask(client, body, headers=None, path="/", method="POST"):
    client.request(method, path, body, headers or {})
    reply = client.getresponse()
    reply.text = reply.read().decode()
    assert reply.headers["X-Elastic-Product"] == "Elasticsearch"
    return reply


def post(server, *arguments, **options):
    with connect(server) as client:
        return ask(client, *arguments, **options)


def dial(server, scheme="http"):
    return socket.create_connection(server.address(scheme), TIMEOUT)


def begin(client, headers, path="/"):
    """Sends a request's headers, and returns once the server has admitted them."""
    client.sendall(f"POST {path} HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\n{headers}\r\n\r\n"
                   .encode())
    assert client.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"


def status_on(client):
    reply = http.client.HTTPResponse(client)
    reply.begin()
    reply.read()
    return reply.status


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def entries(texts):
    return "".join(f"MESSAGE={text}\n\n" for text in texts).encode()


def zstd(data):
    return subprocess.run(["zstd"], input=data, capture_output=True, check=True).stdout


def connections(server):
    return sum(input["connections"] for input in server.status()["inputs"])


def test_one_connection_carries_bodies_of_every_kind(server):
    server.start(HTTP, JSON_SINK, "[mask cards]\nfind = card\n[web]\nlisten = 127.0.0.1:0")
    packers = [("identity", bytes), ("gzip", gzip.compress), ("deflate", zlib.compress),
               ("deflate", lambda data: zlib.compress(data)[2:-4]), ("ZSTD", zstd),
               ("gzip", lambda data: gzip.compress(data[:9]) + gzip.compress(data[9:]))]
    sent = []
    with connect(server) as client:
        client.connect()
        first_socket = client.sock
        for number, (encoding, pack) in enumerate(packers):
            for is_chunked in False, True:
                sent += (lines := [f"{line} {'x' * 200}" for line in numbered(1500, f"n{number}")])
                body = pack(as_lines(lines))
                body = iter([body[:1], body[1:5000], body[5000:]]) if is_chunked else body
                assert ask(client, body, {"Content-Encoding": encoding}).status == 200
        assert ask(client, "").status == 200
        assert ask(client, "paid with 4111111111111111").status == 200
        assert client.sock is first_socket
        assert connections(server) == 1
    *records, masked = server.records(len(sent) + 1)
    assert messages(records) == sent
    assert "41111111" not in masked["message"]
    page = logpond("web", "-c", server.config).stdout.split("/")[2]
    with closing(http.client.HTTPConnection(page, timeout=TIMEOUT)) as client:
        client.request("GET", "/metrics")
        assert b'logpond_http_requests_total{status="200"} 14\n' in client.getresponse().read()


def test_pipelined_requests_are_answered_after_the_client_has_stopped_sending(server):
    server.start(HTTP, JSON_SINK)
    with dial(server) as client:
        client.sendall(b"".join(b"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 3\r\n\r\n" + word
                                for word in [b"one", b"two", b"cu"]))
        client.shutdown(socket.SHUT_WR)
        assert client.makefile("rb").read().count(b"HTTP/1.1 200") == 2
    server.finish()
    assert messages(server.records()) == ["one", "two"]


def test_a_target_may_be_spelt_loosely_but_a_body_needs_an_end(server):
    server.start(HTTP, JSON_SINK)
    for path in "//", "http://logs.example.org", "HTTP://logs.example.org:80/?a=/b":
        assert post(server, "a line", path=path).status == 200
    for path in "/upload/", "//upload?a=b", "http://logs.example.org/upload":
        assert post(server, entries(["an entry"]), path=path).status == 202
    for status, rest in [(200, b"1.0\r\ncontent-LENGTH: 3\r\n\r\nold"),
                         (411, b"1.0\r\n\r\nno length"),
                         (411, b"1.1\r\nHost: x\r\nTransfer-Encoding: gzip, chunked\r\n\r\n"),
                         (200, b"1.1\r\nHost: x\r\n\r\n")]:
        with dial(server) as client:
            client.sendall(b"POST / HTTP/" + rest)
            assert status_on(client) == status
    server.finish()
    assert messages(server.records()) == ["a line"] * 3 + ["an entry"] * 3 + ["old"]


def test_a_socket_from_systemd_speaks_http(server, held_port):
    def knock():
        with suppress(ConnectionRefusedError), closing(
                http.client.HTTPConnection("127.0.0.1", held_port, TIMEOUT)) as client:
            return ask(client, "woke it")

    with ThreadPoolExecutor() as pool:
        reply = pool.submit(wait_until, knock)
        server.start(HTTP.replace(":0", f":{held_port}"), JSON_SINK,
                     prefix=["systemd-socket-activate", f"--listen=127.0.0.1:{held_port}"])
        assert reply.result().status == 200
    assert messages(server.records(1)) == ["woke it"]


def test_a_refusal_reaches_a_client_that_sends_on_and_stores_nothing(server):
    server.start(HTTP + "max-request = 100K", JSON_SINK)
    large = b"a line\n" * 2_000_000
    packed = gzip.compress(b"a line\n" * 100)
    for status, words, body, options in [
        (413, "max-request", large, {}),
        (413, "max-request", iter([large]), {}),
        (413, "max-request", gzip.compress(large), {"headers": {"Content-Encoding": "gzip"}}),
        (413, "max-request", zstd(large), {"headers": {"Content-Encoding": "zstd"}}),
        (400, "cut short", packed[:-4], {"headers": {"Content-Encoding": "gzip"}}),
        (400, "damaged", b"plain", {"headers": {"Content-Encoding": "zstd"}}),
        (415, "gzip", packed, {"headers": {"Content-Encoding": "br"}}),
        (404, "/v1/logs", "a line", {"path": "/logs"}),
        (405, "POST", None, {"path": "/upload", "method": "GET"}),
        (403, "web pages", large, {"headers": {"Origin": "null"}}),
        (403, "web pages", "a line", {"headers": {"Sec-Fetch-Site": "same-origin"}}),
    ]:
        reply = post(server, body, **options)
        assert reply.status == status and words in reply.text
    with dial(server) as client:
        client.sendall(b"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 999999999999\r\n\r\n")
        assert status_on(client) == 413
    assert post(server, "from Node", {"Sec-Fetch-Mode": "cors"}).status == 200
    server.finish()
    assert messages(server.records()) == ["from Node"]


def test_a_token_sends_and_the_token_of_the_page_does_not(server):
    (server.folder / "ingest.token").write_text("s3:cret\n")
    server.start(HTTP + TOKEN, JSON_SINK, "[web]\nlisten = 127.0.0.1:0")
    page_token = (server.folder / "state/web-token").read_text().strip()
    pair = base64.b64encode(b"anyone:s3:cret").decode()
    for status, offers in [(200, ["bearer s3:cret", f"Basic {pair}", f"ApiKey {pair}",
                                  "ApiKey s3:cret"]),
                           (401, ["", "Bearer", "Bearer s3:cre", "Bearer s3:crets", "Basic ====",
                                  "Basic s3:cret", f"Bearer {page_token}"])]:
        for offer in offers:
            assert post(server, "a line", {"Authorization": offer}).status == status, offer
    assert post(server, None, method="GET").status == 401
    assert server.status()["received"] == 4

    with dial(server) as client:
        begin(client, "Authorization: Bearer s3:cret\r\nTransfer-Encoding: chunked", "/upload")
        (server.folder / "ingest.token").write_text("fresh")
        server.reload()
        assert status_on(client) == 401
    assert post(server, "a line", {"Authorization": "Bearer fresh"}).status == 200

    (server.folder / "ingest.token").write_text(page_token)
    assert "also the web page's" in logpond("check", "-c", server.config, status=2).stderr
    server.configure("[input main]\nlisten = tcp://127.0.0.1:0\n" + TOKEN, JSON_SINK)
    assert "guards only HTTP" in logpond("check", "-c", server.config, status=2).stderr


def test_a_token_that_is_out_of_reach_admits_nobody(server):
    server.start(HTTP + "token-credential = ingest", JSON_SINK, env={"CREDENTIALS_DIRECTORY": ""})
    assert post(server, "a line").status == 401


def test_client_certificates_are_checked_and_checked_again_at_a_reload(server, ca):
    other_ca = make_ca(server.folder, "other")
    ours = make_certificate(server.folder, "ours", ca)
    theirs = make_certificate(server.folder, "theirs", other_ca)
    server.start(HTTPS + "ca = ca.pem", JSON_SINK)
    for certificate in None, theirs:
        with connect_securely(server, ca, certificate) as client, pytest.raises(OSError):
            ask(client, "refused")
    with connect_securely(server, ca, ours) as client:
        assert ask(client, "one").status == 200
        server.reload()
        assert ask(client, "two").status == 200
        server.reload(HTTPS + "ca = other.pem", JSON_SINK)
        with pytest.raises(OSError):
            ask(client, "refused")
    with connect_securely(server, ca, theirs) as client:
        assert ask(client, "three").status == 200
    assert messages(server.records(3)) == ["one", "two", "three"]


def test_a_client_at_the_wrong_kind_of_port_is_told_the_fix(server, ca):
    server.start(HTTPS.replace(":0", ":0 tcp://127.0.0.1:0 http://127.0.0.1:0"), JSON_SINK)
    for scheme, fix in ("https", b"send to https://"), ("tcp", b"add an http://"):
        with closing(http.client.HTTPConnection(*server.address(scheme), TIMEOUT)) as client:
            client.request("POST", "/", "a line")
            assert fix in client.getresponse().read()
    with dial(server) as client:
        client.sendall(b"<13>a line\n")
        assert client.recv(1) == b""


def test_a_proxy_names_the_client_that_must_be_allowed(server):
    server.start(HTTP + "proxy-from = 127.0.0.1\nallow = 192.0.2.1", JSON_SINK)
    request = b" 127.0.0.1 1 2\r\nPOST / HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n\r\nhi"
    with dial(server) as barred, dial(server) as allowed:
        barred.sendall(b"PROXY TCP4 192.0.2.2" + request)
        assert barred.recv(1) == b""
        allowed.sendall(b"PROXY TCP4 192.0.2.1" + request)
        assert status_on(allowed) == 200
    assert [record["peer"] for record in server.records(1)] == ["192.0.2.1"]


def test_a_full_spool_refuses_requests_whole_and_makes_a_stream_wait(server, receiver):
    upstream = receiver("tcp", listening=False)
    server.start(HTTP, JSON_SINK,
                 f"[server]\nspool-size = 64K\n[sink up]\ntype = syslog\nto = {upstream.url}\n")
    first, second = noise(45_000), noise(45_000, 1)
    assert post(server, first).status == 200
    reply = post(server, second)
    assert reply.status == 503 and int(reply.headers["Retry-After"]) > 0
    server.wait_to_say("reading has stopped")
    with pytest.raises(ConnectionError):
        post(server, '{"index":{}}\n{"message":"%s"}\n' % second, RSYSLOG, "/_bulk")
    streamed = [noise(1000, seed) for seed in range(200)]
    with ThreadPoolExecutor() as pool:
        stream = pool.submit(post, server, iter([entries(streamed)]), path="/upload")
        upstream.listen()
        assert stream.result().status == 202
    # This one is larger than the spool.
    large = [noise(1000, seed) for seed in range(200, 700)]
    wait_until(lambda: post(server, as_lines(large)).status == 200)
    assert messages(server.records(701)) == [first, *streamed, *large]


def test_a_rate_refuses_requests_and_slows_a_stream(server):
    server.start(HTTP + "rate = 10/h", JSON_SINK)
    assert post(server, as_lines(numbered(12))).status == 200
    reply = post(server, "one more")
    assert reply.status == 429 and reply.headers["Retry-After"] == "60"
    with dial(server) as client:
        begin(client, "Transfer-Encoding: chunked", "/upload")
        client.sendall(chunk(entries(numbered(5))) + chunk(b""))
        assert server.status()["received"] == 12
        server.reload(HTTP, JSON_SINK)
        assert status_on(client) == 202
    assert messages(server.records(17)) == numbered(12) + numbered(5)


@needs_ordinary_build
def test_a_failed_sync_is_no_success(server, tmp_path_factory):
    disk = Disk(server.folder, tmp_path_factory.mktemp("disk") / "notes")
    server.start(HTTP, JSON_SINK, env=disk.environment(fail="sync 1", only="*.seg"))
    reply = post(server, "a line")
    assert reply.status == 503 and reply.headers["Retry-After"]
    wait_until(lambda: post(server, "a line").status == 200)


def test_large_requests_share_a_budget_that_small_ones_pass(server):
    server.start(HTTP, JSON_SINK)
    headers = {"Content-Encoding": "zstd"}
    blank = zstd(b" " * (28 << 20))
    with ExitStack() as hoarders:
        for _ in range(3):
            client = hoarders.enter_context(dial(server))
            begin(client, "Content-Encoding: zstd\r\nTransfer-Encoding: chunked")
            client.sendall(chunk(blank))
            assert post(server, "small").status == 200
        wait_until(lambda: server.said("too many large requests")
                   or post(server, blank, headers).status == 503)
        assert post(server, "small").status == 200
    wait_until(lambda: post(server, blank, headers).status == 200)


def test_an_idle_connection_holds_one_descriptor_and_little_memory(server):
    server.start(HTTP, JSON_SINK)
    with ExitStack() as stack:
        clients = [stack.enter_context(connect(server)) for _ in range(400)]
        before, memory = server.descriptors(), server.memory("VmRSS")
        for client in clients:
            assert ask(client, None, method="GET").status == 200
        wait_until(lambda: server.descriptors() < before + len(clients) + 20)
        assert SANITIZED or server.memory("VmRSS") < memory + 8
        assert connections(server) == len(clients)
        assert ask(clients[0], "still there").status == 200


def test_a_request_goes_on_through_a_rename_and_a_stop(server, held_port):
    listen = f"listen = http://127.0.0.1:{held_port}\n"
    server.start(f"[input main]\n{listen.replace('http', 'tcp')}", JSON_SINK)
    with server.connect() as plain:
        wait_until(lambda: connections(server))
        server.reload(f"[input main]\n{listen}", JSON_SINK)
        wait_until(lambda: not connections(server))
        plain.close()
    with dial(server) as client, dial(server) as idle:
        begin(client, "Content-Length: 3")
        server.reload(f"[input new]\n{listen}", JSON_SINK)
        server.reload()
        client.sendall(b"one")
        assert status_on(client) == 200

        begin(client, "Content-Length: 3")
        server.reload(f"[input new]\n{listen}allow = 192.0.2.1", JSON_SINK)
        assert client.recv(1) == idle.recv(1) == b""
    server.reload(f"[input new]\n{listen}", JSON_SINK)
    with dial(server) as client:
        begin(client, "Content-Length: 3")
        server.process.terminate()
        client.sendall(b"two")
        assert status_on(client) == 200
    assert server.wait() == 0
    assert [(record["input"], record["message"]) for record in server.records()] == [
        ("new", "one"), ("new", "two")]


def test_a_body_that_expands_in_steps_keeps_its_order_and_its_end(server):
    texts = [f"{number} {'x' * 900}" for number in range(3000)]
    headers = {"Content-Encoding": "gzip"}
    server.start(HTTP, JSON_SINK)
    with connect(server) as client:
        assert ask(client, gzip.compress(as_lines(texts))[:-4], headers).status == 400
        assert ask(client, gzip.compress(as_lines(texts)), headers).status == 200
        assert ask(client, gzip.compress(entries(texts)), headers, "/upload").status == 202
    with dial(server) as client:
        begin(client, "Content-Encoding: zstd\r\nTransfer-Encoding: chunked", "/upload")
        client.sendall(chunk(zstd(entries(texts))))
        assert messages(server.records(9000)) == texts * 3


def upload(*texts):
    return "".join(f"__CURSOR=i={number}\nMESSAGE={text}\n\n"
                   for number, text in enumerate(texts)).encode()


def break_off(server, body, input="main"):
    with socket.create_connection(server.address("http", input), TIMEOUT) as client:
        begin(client, "Transfer-Encoding: chunked", "/upload")
        client.sendall(chunk(body))
        client.shutdown(socket.SHUT_WR)
        assert client.recv(1) == b""


def test_a_broken_upload_of_the_journal_is_stored_once(server):
    server.start(HTTP, JSON_SINK)
    break_off(server, upload("a", "b", "half")[:-4])
    break_off(server, upload("a"))
    break_off(server, upload("a", "b", "c", "d", "e"))
    # A restored machine gives an old cursor to a new entry, and from there on all is new.
    assert post(server, upload("a", "b", "c", "D", "e", "f"), path="/upload").status == 202
    # After a success, or with no cursors, nothing says that it is a repeat.
    assert post(server, upload("a"), path="/upload").status == 202
    break_off(server, entries("x"))
    assert post(server, entries("xz"), path="/upload").status == 202
    # Two hosts behind one address may agree in their cursors and their messages.
    break_off(server, b"_HOSTNAME=one\n" + upload("h"))
    assert post(server, b"_HOSTNAME=two\n" + upload("h", "i"), path="/upload").status == 202
    assert "".join(messages(server.records(15))) == "abcdeDefaxxzhhi"


def test_a_broken_upload_is_stored_once_across_restarts(server, held_port):
    def status_of(texts):
        return post(server, upload(*texts), path="/upload").status

    server.start(HTTP.replace(":0", f":{held_port}"), JSON_SINK)
    many = numbered(10_000)
    with dial(server) as client:
        begin(client, "Transfer-Encoding: chunked", "/upload")
        client.sendall(chunk(upload(*many[:-2])))
        server.records(1)
        server.kill()
    server.start()
    for texts in many[:-1], "abc", "de":
        break_off(server, upload(*texts))
    server.restart()
    # An upload that proves to differ, or is too short to tell, is stored whole at its next try.
    assert [status_of(texts) for texts in (many, "aBc", "aBc", "d", "d")] == [
        202, 503, 202, 503, 202]
    server.restart()
    assert status_of(many[:1]) == 202
    expected = [*many[:-1], *"abcde", many[-1], *"aBcd", many[0]]
    assert messages(server.records(len(expected))) == expected


def test_a_broken_upload_follows_a_renamed_input_and_no_other(server, held_port):
    def inputs(name):
        return (f"[input {name}]\nlisten = http://127.0.0.1:{held_port}",
                HTTP.replace("main", "other"), JSON_SINK)

    server.start(*inputs("first"))
    break_off(server, upload("a"), "first")
    break_off(server, upload("a", "b"), "other")
    server.reload(*inputs("second"))
    break_off(server, upload("a", "b"), "second")
    server.stop()
    server.start(*inputs("main"))
    assert post(server, upload("a", "b", "c"), path="/upload").status == 202
    assert [(record["input"], record["message"]) for record in server.records(5)] == [
        ("first", "a"), ("other", "a"), ("other", "b"), ("second", "b"), ("main", "c")]


def test_an_upload_that_succeeded_is_forgotten_at_a_stop(server, held_port):
    server.start(HTTP.replace(":0", f":{held_port}"), JSON_SINK)
    for texts in "abc", "abc", "ab":
        assert post(server, upload(*texts), path="/upload").status == 202
        server.restart()
    assert "".join(messages(server.records(8))) == "abcabcab"


@pytest.mark.skipif(SANITIZED, reason="a sanitizer takes memory of its own")
def test_memory_does_not_grow_with_the_number_of_requests(server):
    server.start("[server]\nreactors = 1", HTTP, "[sink none]\ntype = discard")
    before = server.memory()
    body = gzip.compress(as_lines(["x" * 149]) * 200_000, 1)
    with ThreadPoolExecutor(24) as pool:
        statuses = set(pool.map(
            lambda _: post(server, body, {"Content-Encoding": "gzip"}).status, range(24)))
    assert statuses - {503} == {200}
    # The budget, the request that may pass it, and one that is being decoded, in MiB.
    assert server.memory() - before < 96 + 2 * 60
