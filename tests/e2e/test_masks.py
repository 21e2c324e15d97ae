"""[mask]: a secret reaches no disk and no diagnostic, whichever way it comes."""

import gzip
import json
import pickle
import struct

from harness import JSON_SINK, logpond, messages, search_store
from relp_client import RelpClient

MASK = '[mask secrets]\nfind = card password token\npattern = "ssn=([0-9-]+)"\n'
STORE = "[sink store]\ntype = store\npath = store\n"
CARD = 4111111111111111


def assert_nowhere(folder):
    for path in folder.rglob("*"):
        data = path.read_bytes() if path.is_file() else b""
        for secret in b"hunter", b"41111111", b"078-05", CARD.to_bytes(7, "little"):
            assert secret not in data, path


def pickled(protocol, **record):
    data = pickle.dumps(record, protocol)
    return struct.pack(">I", len(data)) + data


def test_no_protocol_brings_a_secret_to_the_disk(server):
    # The sink that cannot deliver keeps everything in the spool.
    server.start(MASK, JSON_SINK, "[sink stuck]\ntype = program\ncommand = sh -c 'exit 75'\n",
                 "[input main]\nlisten = tcp://127.0.0.1:0 udp://127.0.0.1:0\nmax-record = 300\n")
    server.send_lines(f'{{"msg":"paid","card":{CARD},"user":{{"password":"hunter2"}}}}',
                      '<13>1 - h a - - [fields@32473 length="19" types="tt"] relayed '
                      'token=hunter2 n="1"', "x" * 287 + f" {CARD}")
    text = b"ace pwd=hunter2\0"
    server.send(struct.pack("<B3xIIIQII", 1, 24 + len(text), 8, 1, 1, 0, len(text)) + text)
    for protocol in 1, 4:
        server.send(pickled(protocol, msg="python token=hunter2", card=CARD, ssn="078-05-1120",
                            a={"password": "hunter3"}, b={"password": ["hunter4", 7]}, n=5))
    server.send(pickled(1, msg="cut", secret={"a": "hunter2", "b": "hunter" * 99}))
    with RelpClient(server.connect()) as relp:
        relp.send("relp ssn=078-05-1120")
        relp.reply()
    server.send_datagram(b"udp Authorization: Bearer hunter2")
    records = server.records(9)
    assert records[0]["fields"] == {"card": "*" * 14, "user.password": "*******"}
    assert records[1]["fields"] == {"token": "*******", "n": "1"}
    assert messages(records[1:]) == [
        "relayed", "x" * 287 + " " + "*" * 12, "ace pwd=*******", "python token=*******",
        "python token=*******", "cut", "relp ssn=***********", "udp Authorization: Bearer *******"]
    for fields in records[4]["fields"], records[5]["fields"]:
        assert set(fields.pop("card")) == {"*"}
        assert fields == {"ssn": "*" * 11, "a.password": "*******", "b.password": ["*******", ""],
                          "n": 5}
    server.kill()
    assert_nowhere(server.folder)


def test_packed_encoded_joined_and_unfinished_records_are_masked(server):
    server.start(MASK, JSON_SINK, "[sink stuck]\ntype = program\ncommand = sh -c 'exit 75'\n",
                 "[input main]\nlisten = tcp://127.0.0.1:0 udp://127.0.0.1:0\n",
                 "[input old]\nlisten = tcp://127.0.0.1:0\nencoding = ISO-8859-1\n")
    packed = gzip.compress(json.dumps({"version": "1.1", "host": "h", "short_message": "gelf",
                                       "_password": "hunter2"}).encode(), 0)
    for number, part in enumerate([packed[:20], packed[20:]]):
        server.send_datagram(b"\x1e\x0f12345678" + bytes([number, 2]) + part)
    assert server.records(1)[0]["fields"] == {"password": "*******"}
    server.send("grün pw=hunterß\n".encode("latin-1"), input="old")
    server.records(2)
    server.send(b"<11>Jan  1 00:00:00 web app: failed\n\tat Db.open(db://bo:hunter2@h)\n")
    with server.connect() as client:
        client.sendall(b"GET /?token=hunter2 HTTP/1.1\r\nHost: h\r\n\r\n")
        server.wait_to_say("speaks HTTP")
    with server.connect() as client:
        client.sendall(b"whole\nhalf pw=hunter")
        server.records(4)
        server.stop()
    assert messages(server.records())[1:4] == [
        "grün pw=*******", "failed\n\tat Db.open(db://bo:*******@h)", "whole"]
    assert not server.said("hunter")
    assert_nowhere(server.folder)


def test_a_reload_swaps_masks_on_open_connections_and_keeps_counts(server):
    server.start(JSON_SINK)
    with server.connect() as client:
        for count, mask in enumerate([MASK, "[mask secrets]\nfind = card\n", ""], 1):
            server.reload(JSON_SINK, mask)
            client.sendall(b"pw=a %d\n" % CARD)
            server.records(count)
            hidden = [one["hidden"] for one in server.status()["masks"]]
            assert hidden == [[2], [3], []][count - 1]
    assert messages(server.records()) == ["pw=* " + "*" * 16, "pw=a " + "*" * 16, f"pw=a {CARD}"]


def test_check_names_mistakes_and_explain_masks(server):
    server.configure("[mask a]\nfind = card pasword\n[mask b]\npattern = (\n[mask c]\n")
    said = logpond("check", "-c", server.config, status=2).stderr
    assert ':2: ' in said and 'did you mean "password"' in said
    assert ":4: " in said and "bad pattern" in said and ":5: this mask hides nothing" in said
    server.configure(MASK)
    shown = logpond("explain", "-c", server.config, input="login password=hunter2\n").stdout
    assert "password=*******" in shown and "hunter" not in shown


def test_an_import_is_masked_and_stored_once(server, tmp_path_factory):
    old = tmp_path_factory.mktemp("old")
    server.start(f"[sink db]\ntype = sqlite\npath = {old}/old.db\n")
    server.send_lines(json.dumps({"msg": "db pw=hunter2", "card": CARD, "secret": {"a": "hunter2"},
                                  "cards": [CARD], "ssn": "078-05-1120"}))
    server.finish()
    (old / "app.log").write_text("2024-03-04 05:06:07 file token=hunter2\n")
    server.configure(MASK, STORE)
    for _ in range(2):
        # A pipe's copy would need TMPDIR.
        logpond("import", "-c", server.config, old / "old.db", old / "app.log", "-",
                input="2024-03-04 05:06:08 pipe ssn=078-05-1120\n", env={"TMPDIR": f"{old}/none"})
    found = search_store(server.folder / "store", "--format", "json").stdout.splitlines()
    records = sorted(map(json.loads, found), key=lambda record: record["message"])
    assert messages(records) == ["db pw=*******", "file token=*******", "pipe ssn=***********"]
    assert records[0]["fields"] == {"card": "*" * 14, "secret.a": "*******", "cards": ["*" * 14],
                                    "ssn": "*" * 11}
