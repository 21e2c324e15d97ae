"""What is read from senders that do not speak syslog: JSON, GELF, ACE and Python."""

import argparse
import collections
import datetime
import decimal
import json
import logging.handlers
import os
import pickle
import struct
import uuid
from contextlib import closing
from pathlib import Path

import pytest

from harness import JSON_SINK, pick, read_lines, run, wait_for

SECONDS = 1772600767.25
TIME = "2026-03-04T05:06:07.250000Z"


def logger_for(handler):
    logger = logging.Logger("shop.orders")
    logger.addHandler(handler)
    return logger


def test_json_lines_are_filtered_by_nested_keys(server):
    server.start(JSON_SINK + "match = fields.res.status >= 500")
    server.send_lines(*(json.dumps({"level": 50, "time": 1772600767250, "hostname": "vm", "pid": 7,
                                    "name": "shop", "msg": "done", "res": {"status": status}})
                        for status in (200, 503)))
    [record] = server.records(1)
    assert pick(record, "time", "severity", "host", "app", "pid", "message", "fields") == (
        TIME, "err", "vm", "shop", "7", "done", {"res.status": 503})


def test_json_from_logger_keeps_the_tag(server):
    server.start(JSON_SINK)
    body = '@cee: {"msg": "slow", "level": "warn", "logger": "db"}'
    run("logger", "-n", "127.0.0.1", "-P", server.port(), "-T", "-t", "web", "--rfc3164", body)
    assert pick(server.records(1)[0], "severity", "app", "message", "fields") == (
        "warning", "web", body, {"msg": "slow", "level": "warn", "logger": "db"})


@pytest.mark.parametrize("scheme", ["tcp", "udp"])
def test_gelf_is_understood(server, scheme):
    server.start(JSON_SINK)
    gelf = json.dumps({"version": "1.1", "host": "vm", "short_message": "no stock", "level": 4,
                       "timestamp": SECONDS, "_order": 9}).encode()
    if scheme == "tcp":
        server.send(gelf + b"\0")
    else:
        server.send_datagram(gelf)
    assert pick(server.records(1)[0], "time", "severity", "host", "message", "fields") == (
        TIME, "warning", "vm", "no stock", {"order": 9})


@pytest.mark.parametrize("order", "<>", ids=["little-endian", "big-endian"])
def test_ace_records_are_understood(server, order):
    server.start(JSON_SINK)
    server.send(b"".join(
        struct.pack(f"{order}?3sIIIqII", order == "<", b"pad", 24 + len(text), priority, 7,
                    int(SECONDS), 250000, len(text)) + text
        for priority, text in [(8, b"hello\n\0"), (256, b"two\nlines\0")]))
    assert [pick(record, "time", "severity", "pid", "message") for record in server.records(2)] == [
        (TIME, "info", "7", "hello"), (TIME, "crit", "7", "two\nlines")]


@pytest.mark.peers
def test_a_real_ace_client_is_understood(server, tmp_path):
    client = tmp_path / "ace_client"
    run("g++", "-o", client, Path(__file__).with_name("ace_client.cpp"), "-lACE")
    server.start(JSON_SINK)
    run(client, f"127.0.0.1:{server.port()}")
    assert [pick(record, "severity", "message") for record in server.records(3)] == [
        ("info", "hello"), ("warning", "disk 91% full"), ("err", "two\nlines café")]


@pytest.mark.parametrize("scheme, handler_class", [("tcp", logging.handlers.SocketHandler),
                                                   ("udp", logging.handlers.DatagramHandler)])
def test_python_records_read_as_python_formats_them(server, scheme, handler_class):
    server.start(JSON_SINK)
    sent = logging.handlers.BufferingHandler(10)
    with closing(handler_class(*server.address(scheme))) as handler:
        logger = logger_for(handler)
        logger.addHandler(sent)
        try:
            raise ValueError("no stock")
        except ValueError:
            logger.exception("order %d, café", 9, stack_info=True, extra={"user": {"id": 3}})
    [record] = server.records(1)
    [original] = sent.buffer
    assert pick(record, "severity", "app", "pid", "message", "fields") == (
        "err", "shop.orders", str(os.getpid()), logging.Formatter().format(original),
        {"user.id": 3})
    time = datetime.datetime.strptime(record["time"], "%Y-%m-%dT%H:%M:%S.%f%z")
    assert time.timestamp() == pytest.approx(original.created, abs=2e-6)


WEST = datetime.timezone(-datetime.timedelta(hours=3, minutes=30))
EXTRAS = {
    "plain": ([None, True, -70000, 2**40, 1.0, 0.1 + 0.2, "é"],) * 2,
    "infinite": (float("inf"), "inf"),
    "tuple": ((1, (2, {3: 4})), [1, [2, {"3": 4}]]),
    "sets": ([{1}, frozenset([2])], [[1], [2]]),
    "bytes": ([b"", b"a\xfc", bytearray(b"b")], ["", "a\\xfc", "b"]),
    "ordered": ([collections.OrderedDict(a=1)], [{"a": 1}]),
    "price": (decimal.Decimal("9.50"), "9.50"),
    "when": (datetime.datetime(2026, 3, 4, 5, 6, 7, 250000, WEST), TIME[:-1] + "-03:30"),
    "object": (argparse.Namespace(secret=1), "<argparse.Namespace>"),
    "last": (1, 1),
}


@pytest.mark.parametrize("protocol", range(1, 6))
def test_objects_in_extra_do_not_cost_the_other_values(server, protocol):
    server.start(JSON_SINK)
    extra = {key: sent for key, (sent, _) in EXTRAS.items()}
    data = pickle.dumps(vars(logging.makeLogRecord({"msg": "hi", "levelname": "INFO",
                                                    "levelno": 20, **extra})), protocol)
    server.send(struct.pack(">I", len(data)) + data)
    assert pick(server.records(1)[0], "message", "fields") == (
        "hi", {key: shown for key, (_, shown) in EXTRAS.items()})


def test_a_uuid_in_extra_is_written_as_usual(server):
    server.start(JSON_SINK)
    text = "f2345678-9abc-4def-8012-3456789abcde"
    with closing(logging.handlers.SocketHandler(*server.address())) as handler:
        logger_for(handler).info("hi", extra={"request": uuid.UUID(text)})
    assert server.records(1)[0]["fields"] == {"request": text}


def test_a_call_in_a_pickle_is_never_made(server, tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    server.start(JSON_SINK)
    with closing(logging.handlers.SocketHandler(*server.address())) as handler:
        logger_for(handler).info("hi", extra={"call": Call()})
    assert server.records(1)[0]["fields"] == {"call": "<posix.mkdir>"}
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("name", ["text", "rfc3164"])
def test_lines_keep_an_applications_structured_data(server, name):
    own = r'[audit@1 user="ann]" note="a \"b\" c"][flag]'
    routine = '[timeQuality tzKnown="1"]'
    bodies = {f"{routine}{own} login": f"{own} login", own: own, f"{routine} login": "login",
              own + ' {"a":1}': '{"a":1}'}
    server.start(f"[sink lines]\ntype = file\npath = lines.log\nformat = {name}")
    server.send_lines(*("<14>1 - web1 app - - " + body for body in bodies))
    lines = wait_for(len(bodies), read_lines, server.folder / "lines.log")
    assert [line.split(" web1 app: ")[1] for line in lines] == list(bodies.values())
