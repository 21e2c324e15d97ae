"""A carrier's labels and attributes go wherever its records go."""

import json
import urllib.request
from contextlib import closing

from harness import JSON_SINK, TIMEOUT, logpond, pick, read_json, read_lines, wait_for, wait_until
from tails import Tail
from test_refusals import taker

SETTINGS = """
    [input main]
    listen = http://127.0.0.1:0
    [mask secrets]
    find = password
    [sink raw]
    type = file
    path = raw.log
    format = raw"""


def push(server, *lines):
    stream = {"stream": {"app": "shop", "host": "web1", "zone": "eu", "password": "hunter2"},
              "values": [["1772625600000000000", line, {"traceID": "t", "pwd": "hunter2"}]
                         for line in lines]}
    request = urllib.request.Request(
        f"http://127.0.0.1:{server.port('http')}/loki/api/v1/push",
        json.dumps({"streams": [stream]}).encode(), {"Content-Type": "application/json"})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    opener.open(request, None, TIMEOUT).close()


def test_labels_are_masked_and_outlast_setting_aside_a_kill_and_a_resend(server, tmp_path):
    api = taker(server).replace("{message}", "json")
    server.start(SETTINGS, JSON_SINK, api)
    push(server, "poison password=hunter2", "good")
    wait_for(1, read_lines, server.folder / "out")
    wait_until(server.is_caught_up)
    (tmp_path / "tail").mkdir()
    with closing(Tail(server, tmp_path / "tail", "-n", 2, format="json")) as tail:
        tailed = [json.loads(line) for line in tail.lines(2)]
    records = server.records(2)
    assert tailed == records
    assert pick(records[0], "time", "host", "app", "message", "fields") == (
        "2026-03-04T12:00:00.000000Z", "web1", "shop", "poison password=*******",
        {"trace_id": "t", "pwd": "*******", "zone": "eu", "password": "*******"})
    assert read_lines(server.folder / "raw.log") == ["poison password=*******", "good"]

    server.kill()
    assert not [path for path in server.folder.rglob("*")
                if path.is_file() and b"hunter2" in path.read_bytes()]
    (server.folder / "bad").write_text("nothing\n")
    server.start()
    logpond("refused", "-c", server.config, "api", "--resend")
    wait_until(lambda: records[0] in read_json(server.folder / "out"))
