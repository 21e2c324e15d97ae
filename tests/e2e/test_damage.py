"""Damaged state never stops a start, and state from a later release is left as it is."""

import re
import struct
from random import Random

import pytest

from fake_clock import crc32c
from harness import logpond, messages, numbered, read_lines, read_rows, wait_for

SENT = numbered(5)
SEGMENT = "spool/*.seg"
OTHER_STATE = ["spool/identity", "spool/file.cursor", "spool/database.cursor", "sinks/file.ledger",
               "generations", "timeline"]

SINKS = """
    [sink file]
    type = file
    path = all.log
    format = {message}
    [sink database]
    type = sqlite
    path = all.db
"""


@pytest.fixture
def peer(server, receiver):
    """Leaves the server stopped, with SENT in five batches that only the relay still needs."""
    peer = receiver("tcp", listening=False)
    server.start(SINKS, f"[sink relay]\ntype = syslog\nto = {peer.url}\nformat = {{message}}")
    for count, text in enumerate(SENT, 1):
        server.send_lines(text)
        wait_for(count, read_lines, server.folder / "all.log")
    server.stop()
    peer.listen()
    return peer


def state_file(server, pattern):
    [path] = (server.folder / "state").glob(pattern)
    return path


def relayed_after_restart(server, peer, count):
    server.start()
    server.send_lines("later")
    *relayed, last = wait_for(count + 1, peer.lines)
    server.finish()
    assert last == "later"
    return relayed


def kept_bytes(server):
    kept = server.folder / server.said(r"damaged.* kept in (\S+)")[0][1]
    return kept.read_bytes()


@pytest.mark.parametrize("damage, survivors, remnant", [
    (lambda data: data.replace(b"record 2", b"RECORD 2"), [0, 1, 3, 4], b"RECORD 2"),
    (lambda data: data.replace(b"\xf7LPB", b"\0\0\0\0", 1), [1, 2, 3, 4], b"record 0"),
    (lambda data: data[:-2], [0, 1, 2, 3], b"record"),
], ids=["body", "batch_header", "tail"])
def test_a_damaged_batch_is_kept_aside_and_the_others_delivered(server, peer, damage, survivors,
                                                                remnant):
    segment = state_file(server, SEGMENT)
    segment.write_bytes(damage(segment.read_bytes()))
    assert relayed_after_restart(server, peer, len(survivors)) == [SENT[i] for i in survivors]
    assert len(server.said(r"skipped \d+ damaged")) == 1
    assert remnant in kept_bytes(server)


def test_a_damaged_segment_header_costs_no_record(server, peer):
    segment = state_file(server, SEGMENT)
    segment.write_bytes(bytes(64) + segment.read_bytes()[64:])
    assert relayed_after_restart(server, peer, len(SENT)) == SENT


@pytest.mark.parametrize("size", [0, 8192], ids=["emptied", "overwritten"])
@pytest.mark.parametrize("name", [*OTHER_STATE, "spool/relay.cursor"])
def test_other_damaged_state_is_kept_aside_and_costs_no_record(server, peer, name, size):
    noise = Random(name).randbytes(size)
    state_file(server, name).write_bytes(noise)
    assert relayed_after_restart(server, peer, len(SENT)) == SENT
    assert len(server.said(re.escape(name) + " is damaged")) == 1
    assert kept_bytes(server) == noise
    assert read_lines(server.folder / "all.log") == [*SENT, "later"]
    assert messages(read_rows(server.folder / "all.db")) == [*SENT, "later"]

    server.start()
    server.stop()
    assert not server.said("damaged")


def files_beside(path):
    return {file: file.read_bytes() for file in path.parent.iterdir() if file.is_file()}


@pytest.mark.parametrize("name", [SEGMENT, *OTHER_STATE])
def test_a_later_version_is_refused_untouched(server, peer, name):
    path = state_file(server, name)
    stamp = path.read_bytes()[:8] + struct.pack("<I", 99)
    future = stamp + struct.pack("<I", crc32c(stamp)) + path.read_bytes()[16:]
    path.write_bytes(future)
    if path.suffix == ".ledger":  # which stops only its own sink
        server.start()
        server.wait_to_say(f'sink "file" is stuck.*{path.name}.*version 99')
        server.stop()
    else:
        before = files_beside(path)
        refusal = logpond("serve", "-c", server.config, status=1).stderr
        assert path.name in refusal and "version 99" in refusal
        assert files_beside(path) == before
    assert path.read_bytes() == future


def test_connections_that_cannot_be_read_are_refused_untouched(server, peer):
    path = state_file(server, SEGMENT).parents[1] / "connections"
    path.symlink_to(path)
    assert f"cannot read {path}" in logpond("serve", "-c", server.config, status=1).stderr
    assert path.is_symlink()
