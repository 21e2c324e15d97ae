"""What every sink promises. A new type needs a Destination, and a row in DESTINATIONS."""

import pytest

import destinations
from harness import JSON_SINK, as_lines, messages, numbered, wait_for, wait_until

SLOW = [pytest.mark.peers]

# Each with the marks of all its tests.
DESTINATIONS = {
    destinations.Terminal: [],
    destinations.File: [],
    destinations.Fifo: [],
    destinations.Program: [],
    destinations.Store: [],
    destinations.Sqlite: [],
    destinations.Postgresql: SLOW,
    destinations.SyslogUnix: SLOW,
    destinations.SyslogTcp: [],
    destinations.SyslogTls: SLOW,
    destinations.SyslogRelp: [],
    destinations.SyslogRelpTls: SLOW,
    destinations.Kafka: SLOW,
    destinations.HttpLines: [],
    destinations.HttpOtlp: SLOW,
    destinations.HttpBulk: SLOW,
}

PADDING = "x" * 200  # so that a few thousand records overfill any buffer on the way


def for_each_destination(*more_marks, but=()):
    return pytest.mark.parametrize("destination", [
        pytest.param(kind, marks=[*marks, *more_marks], id=kind.__name__)
        for kind, marks in DESTINATIONS.items() if kind not in but], indirect=True)


@pytest.fixture
def destination(request, server):
    with request.param(server.folder, request) as destination:
        yield destination
        if server.process:
            server.stop()


def section(destination):
    return f"[sink tested]\n{destination.settings()}"


def start(server, destination):
    server.start(section(destination), JSON_SINK, stdout=destination.stdout)


def start_and_deliver(server, destination):
    """Gives the messages sent."""
    start(server, destination)
    server.send_lines(*(sent := numbered(10, "first")))
    assert wait_for(len(sent), destination.read) == sent
    return sent


def send_until_stuck(server, sent):
    """Some sinks learn of an outage only by writing."""
    def is_stuck():
        sent.append(f"outage {len(sent)}")
        server.send_lines(sent[-1])
        return server.said('sink "tested" is stuck')
    wait_until(is_stuck)


def assert_delivered(server, destination, sent, may_repeat=False):
    """Stops the server, so that nothing can follow what was compared."""
    wait_until(lambda: sent[-1] in destination.read(), lambda: "the last record never arrived")
    server.finish()
    assert not server.said("behind")
    held = destination.read()
    assert (list(dict.fromkeys(held)) if may_repeat and not destination.exactly_once
            else held) == sent


@for_each_destination()
def test_records_arrive_once_and_in_order(server, destination):
    start(server, destination)
    server.send_lines(*(sent := numbered(6000, PADDING)))
    assert_delivered(server, destination, sent)


@for_each_destination()
def test_an_outage_delays_no_other_sink_loses_nothing_and_is_told_once(server, destination):
    sent = start_and_deliver(server, destination)
    destination.go_down()
    send_until_stuck(server, sent)
    server.send_lines(*(later := numbered(100, "later")))
    sent += later
    assert messages(server.records(len(sent))) == sent
    assert not server.status()["healthy"]

    destination.come_up()
    server.wait_to_say('sink "tested" has recovered')
    assert server.status()["healthy"]
    assert_delivered(server, destination, sent, may_repeat=True)
    causes = [match[1] for match in server.said("is stuck(.*)")]
    assert len(causes) == len(set(causes)) <= destination.most_causes
    assert len(server.said("has recovered")) == 1


@for_each_destination()
@pytest.mark.parametrize("end", [pytest.param("stop", marks=SLOW), "kill"])
def test_the_next_start_delivers_a_backlog(server, destination, end):
    sent = start_and_deliver(server, destination)
    destination.go_down()
    if isinstance(destination, destinations.File):  # it writes on to the file that it has open
        send_until_stuck(server, sent)
    server.send_lines(*(backlog := numbered(3000, "backlog")))
    sent += backlog
    server.records(len(sent))  # so all are in the spool
    getattr(server, end)()
    assert end == "kill" or server.said(r'sink "tested" is \d+ records behind')

    destination.come_up()
    start(server, destination)
    assert_delivered(server, destination, sent, may_repeat=True)


@for_each_destination(*SLOW, but=[destinations.File, destinations.Store])  # only a disk hangs
def test_a_hung_destination_holds_up_no_stop_and_misses_nothing(server, destination):
    sent = start_and_deliver(server, destination)
    destination.hang()
    server.send_lines(*(backlog := numbered(6000, PADDING)))
    server.stop()
    assert server.said(r'sink "tested" is \d+ records behind')

    destination.resume()
    start(server, destination)
    assert_delivered(server, destination, sent + backlog, may_repeat=True)


@for_each_destination()
def test_reloads_in_mid_delivery_lose_and_repeat_nothing(server, destination):
    sent = start_and_deliver(server, destination)
    with server.connect() as client:
        for turn in range(3):
            client.sendall(as_lines(batch := numbered(2000, f"turn {turn}")))
            sent += batch
            server.reload(section(destination), f"exclude = app = other{turn}", JSON_SINK)
    assert_delivered(server, destination, sent)
    assert not server.said("is stuck")
