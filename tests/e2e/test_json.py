"""JSON under a syslog header keeps its text, and gives the fields that Python reads in it."""

import json
import random
import re

import pytest

from harness import JSON_SINK, Server, logpond, pick, read_lines, read_rows, wait_for
from receiver import Receiver

HEADER = "<38>Mar  4 05:06:07 web1 sso[1]: "
BODIES = ['{"msg":"login","user":{"id":7},"level":"error"}',
          r'@cee: { "user": {"id": 7}, "a": null, "a": "", "msg": "one\nM\u00fcller" }']
ARCHIVE = "[sink archive]\ntype = sqlite\npath = records.db"


def send_bodies(server):
    server.send_lines(*(HEADER + body for body in BODIES))


def bodies_of(lines):
    return [line.partition("sso[1]: ")[2] for line in lines]


def test_a_body_is_whole_in_a_file_a_program_a_database_tail_and_search(server, tail):
    match = "match = fields.user.id = 7"
    server.start("[sink text]\ntype = file\npath = text.log", match,
                 "[sink run]\ntype = program\ncommand = tee -a run.log\nformat = text",
                 "wait = 10ms", match, ARCHIVE)
    reader = tail(format="text")
    send_bodies(server)
    for name in ("text.log", "run.log"):
        assert bodies_of(wait_for(2, read_lines, server.folder / name)) == BODIES
    assert bodies_of(wait_for(2, reader.lines)) == BODIES
    server.finish()
    assert [row["message"] for row in read_rows(server.folder / "records.db")] == BODIES
    found = logpond("search", "-c", server.config, "--format", "text", "fields.user.id = 7")
    assert bodies_of(found.stdout.splitlines()) == BODIES


def test_a_word_is_found_behind_its_escapes(server):
    server.start(JSON_SINK + 'match = "one müller"', ARCHIVE)
    send_bodies(server)
    server.finish()
    assert [record["message"] for record in server.records()] == BODIES[1:]
    found = logpond("search", "-c", server.config, "--format", "{message}", "müller")
    assert found.stdout.splitlines() == BODIES[1:]


@pytest.mark.parametrize("scheme, setting", [
    ("udp", ""), ("udp", "format = rfc5424"), ("udp", "format = rfc3164"), ("unix", "")])
def test_a_body_is_whole_at_a_syslog_receiver(server, scheme, setting):
    with Receiver(scheme, server.folder) as receiver:
        server.start(f"[sink up]\ntype = syslog\nto = {receiver.url}", setting)
        send_bodies(server)
        for datagram, body in zip(wait_for(2, receiver.datagrams), BODIES):
            assert datagram.endswith(" " + body)


@pytest.fixture
def second(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("second"))
    server.start(JSON_SINK, "[sink text]\ntype = file\npath = text.log")
    yield server
    server.stop()


def relayed(server, count):
    names = "time host facility severity app pid message fields".split()
    return [pick(record, *names) for record in server.records(count)]


@pytest.mark.parametrize("setting", ["", "format = rfc5424", "format = rfc3164", "format = json"])
def test_a_second_server_has_the_same_record(server, second, setting):
    server.start(JSON_SINK, f"[sink up]\ntype = syslog\nto = {second.url()}", setting)
    send_bodies(server)
    assert relayed(second, 2) == relayed(server, 2)
    assert bodies_of(wait_for(2, read_lines, second.folder / "text.log")) == BODIES


def test_json_with_no_header_keeps_its_types_through_a_relay(server, second):
    server.start(JSON_SINK, f"[sink up]\ntype = syslog\nto = {second.url()}")
    server.send_lines(
        json.dumps({"msg": "paid a=b", "n": 5, "digits": "5", "empty": "", "k =": "é",
                    "a": {"b": [1, "x y", "é\n"], "c": None}, "trace": 'one\n\t"C:\\new"'}),
        json.dumps({"msg": '{"inner": 1}', "ok": True}), json.dumps({"no": "message"}))
    assert relayed(second, 3) == relayed(server, 3)


def test_exclude_sees_a_field_however_wide_deep_or_cut_the_json_is(server):
    server.start("[input main]\nlisten = tcp://127.0.0.1:0\nmax-record = 256K",
                 "[sink text]\ntype = file\npath = text.log\nexclude = fields.password = *")
    bulks = [json.dumps(list(range(9000))), json.dumps({f"k{n}": {"v": n} for n in range(9000)}),
             "[" * 9000 + "]" * 9000, '{"a":' * 9000 + "0" + "}" * 9000]
    harmless = [f'{{"bulk":{bulk},"user":"ann"}}' for bulk in bulks] + ["{password} is wrong"]
    secret = [f'{{"bulk":{bulk},"password":"SECRET"}}' for bulk in bulks] + [
        '{"password":"SECRET', '{"msg":"a "b"","password":"SECRET"}',
        json.dumps({"password": "SECRET", "cut": "x" * 300_000})]
    server.send_lines(*(HEADER + body for body in secret + harmless))
    server.finish()
    assert bodies_of(read_lines(server.folder / "text.log")) == harmless


CHARACTERS = 'ab .:,{}[]"\\/\b\f\n\r\t\0\x7f\x85é€\U0001f600\U0002d800\ud83d\ude00'
NUMBERS = ["0", "-0", "7", "-12", "0.10", "1e9", "-2.5E-7", "1e+999", "9" * 30]


def random_json(chance, depth=0):
    """An object, with any of the spellings that JSON allows."""
    def space():
        return chance.choice(["", "", "", " ", "\n\t\r "])

    def string():
        text = "".join(chance.choices(CHARACTERS, k=chance.choice([0, 1, 1, 3, 15, 16, 40])))
        is_ascii = chance.random() < 0.5 or bool(re.search("[\ud800-\udfff]", text))
        return json.dumps(text, ensure_ascii=is_ascii).replace("/", chance.choice(["/", r"\/"]))

    def items(make):
        return ",".join(make() for _ in range(chance.randrange(6))) or space()

    kind = chance.randrange(5 if depth < 4 else 3) if depth else 4
    makers = [string, lambda: chance.choice(NUMBERS),
              lambda: chance.choice(["true", "false", "null"]),
              lambda: "[" + items(lambda: random_json(chance, depth + 1)) + "]",
              lambda: "{" + items(lambda: f"{space()}{string()}{space()}:"
                                          + random_json(chance, depth + 1)) + "}"]
    return space() + makers[kind]() + space()


def load(text):
    """Objects become tuples of their members, and numbers bytes with their spelling."""
    return json.loads(text, object_pairs_hook=tuple, parse_int=str.encode, parse_float=str.encode)


def without_half_pairs(value):
    if isinstance(value, str):
        return re.sub("[\ud800-\udfff]", "\ufffd", value)
    if isinstance(value, (list, tuple)):
        return type(value)(map(without_half_pairs, value))
    return value


def flatten(members, prefix=""):
    for name, value in members:
        key = prefix + name
        if value and isinstance(value, tuple) and len(key.encode()) <= 128:
            yield from flatten(value, key + ".")
        else:
            yield key, value


@pytest.mark.parametrize("seed", range(2))
def test_the_fields_are_what_python_reads(server, seed):
    chance = random.Random(seed)
    bodies = [random_json(chance) for _ in range(1000)]
    frames = [(HEADER + body).encode() for body in bodies]
    server.start(JSON_SINK)
    server.send(b"".join(b"%d %s" % (len(frame), frame) for frame in frames))
    lines = wait_for(len(bodies), read_lines, server.folder / "records.json")
    for body, line in zip(bodies, lines):
        record = dict(load(line))
        assert record["message"] == body.rstrip("\r\n")
        fields = record.get("fields", ())
        assert len(dict(fields)) == len(fields)
        assert [(re.sub(r"\[\d+\]\Z", "", key), value) for key, value in fields] == list(
            flatten(without_half_pairs(load(body)))), body
