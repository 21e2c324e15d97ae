"""The kafka sink, against librdkafka's mock cluster. test_contract.py has what all sinks do."""

import json
import select
import socket

import pytest

from harness import JSON_SINK, logpond, numbered, wait_for, wait_until
from kafka_cluster import KafkaCluster, skip_unless_usable

peers = pytest.mark.peers

PLAIN = "format = {message}"
SASL = "kafka.security.protocol = sasl_plaintext\nkafka.sasl.mechanism = PLAIN\n" \
       "kafka.sasl.username = logpond"


@pytest.fixture
def cluster(server):
    with KafkaCluster() as cluster:
        yield cluster
        if server.process:
            server.stop()


@pytest.fixture
def bystander():
    """A port that stands for a broker, and to which nothing may connect."""
    skip_unless_usable()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]
        assert not select.select([listener], [], [], 0)[0]


def start(server, cluster, *lines):
    server.start("[sink bus]", cluster.settings(), *lines, JSON_SINK)


def account(server):
    return next(sink for sink in server.status()["sinks"] if sink["name"] == "bus")


def wait_for_confirmation(server, count):
    wait_until(lambda: account(server)["delivered"] == count, lambda: account(server))


def from_host(host, texts):
    return [f"<13>1 - {host} app - - - {text}" for text in texts]


def position(message):
    name, value = message["headers"]
    assert name == "logpond-position"
    spool, number = value.split(":")
    return spool, int(number)


def set_aside(server):
    result = logpond("refused", "-c", server.config, "bus", "--format", "{message}")
    return result.stdout.splitlines()


def check(server, port, *lines, status=0):
    server.configure(f"[sink bus]\ntype = kafka\nbrokers = 127.0.0.1:{port}\ntopic = logs", *lines)
    result = logpond("check", "-c", server.config, status=status)
    return result.stdout + result.stderr


@peers
def test_a_message_is_json_keyed_by_host_with_its_position(server, cluster):
    start(server, cluster)
    server.send_lines(*(line for host in range(20) for line in from_host(f"h{host}", numbered(50))))
    held = sorted(wait_for(1000, cluster.read), key=position)
    assert [json.loads(message["payload"]) for message in held] == server.records(1000)
    assert [message["key"] for message in held] == [record["host"] for record in server.records()]
    spool, first = position(held[0])
    assert [position(message) for message in held] == [(spool, first + i) for i in range(1000)]
    assert len({(message["key"], message["partition"]) for message in held}) == 20
    assert len({message["partition"] for message in held}) == 3
    assert not server.said("warning")


@peers
def test_the_cursor_waits_for_the_slowest_partition_and_a_repeat_has_its_position(server, cluster):
    start(server, cluster, PLAIN)
    server.send_lines(*(from_host(f"h{number}", ["probe"])[0] for number in range(20)))
    hosts = {message["partition"]: message["key"] for message in wait_for(20, cluster.read)}
    wait_for_confirmation(server, 20)

    cluster.command("down 1")
    server.send_lines(*from_host(hosts[1], ["before"]), *from_host(hosts[0], ["held"]),
                      *from_host(hosts[1], ["after"]))
    server.wait_to_say('"bus" is stuck')
    wait_for_confirmation(server, 21)
    assert account(server)["backlog"] == 2
    server.kill()

    cluster.command("up 1")
    start(server, cluster, PLAIN)
    wait_until(lambda: account(server)["backlog"] == 0)
    held = [message for message in cluster.read() if message["payload"] != "probe"]
    assert [message["payload"] for message in held].count("after") == 2
    unique = sorted({(position(message), message["payload"]) for message in held})
    assert [value for _, value in unique] == ["before", "held", "after"]


@peers
def test_an_outage_names_its_cause_and_repeats_nothing(server, cluster):
    start(server, cluster, PLAIN)
    cluster.go_down()
    server.send_lines(*(sent := numbered(40000)))  # more than the producer holds
    server.wait_to_say('"bus" is stuck.*cannot send to the topic logs: .*127.0.0.1')
    cluster.come_up()
    server.wait_to_say('"bus" has recovered')
    wait_for_confirmation(server, len(sent))
    assert cluster.values() == sent


@peers
def test_a_reload_to_other_brokers_ends_an_outage(server, cluster):
    cluster.go_down()
    start(server, cluster, PLAIN)
    server.send_lines("waiting")
    server.wait_to_say('"bus" is stuck')
    with KafkaCluster() as other:
        server.reload("[sink bus]", other.settings(), PLAIN, JSON_SINK)
        server.wait_to_say('"bus" has recovered')
        wait_for_confirmation(server, 1)
        assert other.values() == ["waiting"]


@peers
def test_records_over_the_limit_are_set_aside_and_can_be_sent_again(server, cluster):
    start(server, cluster, PLAIN, "kafka.message.max.bytes = 2000")
    long = ["x" * 3000, "y" * 3000]
    before, between, after = (numbered(300, word) for word in ["before", "between", "after"])
    server.send_lines(*before, long[0], *between, long[1], *after)
    wait_for_confirmation(server, 900)
    assert cluster.values() == before + between + after
    assert set_aside(server) == long
    assert server.status()["losses"]["refused"] == 2
    assert server.said("has set aside.*too large; raise kafka.message.max.bytes")

    server.reload("[sink bus]", cluster.settings(), PLAIN, JSON_SINK)
    logpond("refused", "-c", server.config, "bus", "--resend")
    assert wait_for(902, cluster.values)[900:] == long


@peers
@pytest.mark.parametrize("error", ["MSG_SIZE_TOO_LARGE", "INVALID_RECORD"])
def test_a_batch_that_is_taken_in_halves_keeps_its_order_and_repeats_nothing(server, cluster,
                                                                             error):
    start(server, cluster, PLAIN, "kafka.linger.ms = 100")  # so that they share a batch
    cluster.command(f"fail {error} 1")
    # The other partitions take their batches, whose records lie between the refused ones.
    hosts = [f"h{number}" for number in range(20)]
    server.send_lines(*(from_host(host, [text])[0] for text in numbered(30) for host in hosts))
    wait_for_confirmation(server, 600)
    held = cluster.read()
    for host in hosts:
        assert [message["payload"] for message in held if message["key"] == host] == numbered(30)
    assert not set_aside(server)
    assert bool(server.said("batches are now kept to")) == (error == "MSG_SIZE_TOO_LARGE")


@peers
def test_a_cluster_that_refuses_every_record_has_none_set_aside(server, cluster):
    cluster.command("fail INVALID_RECORD 1000")
    start(server, cluster, PLAIN)
    server.send_lines("one", "two")
    server.wait_to_say('"bus" is stuck.*validate record')
    cluster.command("mend")
    wait_for_confirmation(server, 2)
    assert sorted(cluster.values()) == ["one", "two"]
    assert not set_aside(server)


@peers
@pytest.mark.parametrize("fault, repair, cause", [
    ("fail TOPIC_AUTHORIZATION_FAILED 1000", "mend", "authorization failed; allow"),
    ("fail NOT_ENOUGH_REPLICAS 10000", "mend", "taken nothing"),
    ("topic-error logs UNKNOWN_TOPIC_OR_PART", "topic-error logs NO_ERROR", "create the topic"),
])
def test_a_cluster_fault_stalls_and_sets_nothing_aside(server, cluster, fault, repair, cause):
    cluster.command(fault)
    start(server, cluster, PLAIN)
    server.send_lines(*(sent := numbered(100)))
    server.wait_to_say(f'"bus" is stuck.*{cause}')
    assert account(server)["backlog"] == len(sent)
    cluster.command(repair)
    server.wait_to_say('"bus" has recovered')
    wait_for_confirmation(server, len(sent))
    assert cluster.values() == sent
    assert not set_aside(server)


@peers
def test_a_topic_that_is_closed_to_the_client_is_named_as_the_cause(server, cluster):
    cluster.command("topic closed 0")  # a broker tells such a client of no partitions
    cluster.command("topic-error closed TOPIC_AUTHORIZATION_FAILED")
    server.start("[sink bus]", cluster.settings().replace("= logs", "= closed"))
    server.send_lines("waiting")
    server.wait_to_say('"bus" is stuck.*topic closed.*authorization failed; allow')
    assert account(server)["backlog"] == 1


@peers
def test_a_failed_login_does_not_show_the_password(server, cluster):
    (server.folder / "password").write_text("hunter2\n")
    start(server, cluster, SASL, "kafka.sasl.password-file = password")  # the mock has no SASL
    server.send_lines("waiting")
    server.wait_to_say('"bus" is stuck.*SASL')
    assert "hunter2" not in server.stderr.read_text() + json.dumps(server.status())


@pytest.mark.parametrize("lines", [
    "KAFKA.Compression_Type = zstd\nkafka.log_level = 3",
    "kafka.acks = -1\nkafka.enable.idempotence = true\nkafka.delivery.timeout.ms = 0",
    f"{SASL}\nkafka.sasl.password-credential = kafka",
    f"{SASL}\nkafka.sasl.password = hunter2".replace("PLAIN", "scram-Sha-512"),
    "kafka.security.protocol = SSL\nkafka.ssl.ca.location = ca.pem",
])
def test_check_takes_sound_properties_without_connecting(server, bystander, ca, lines):
    check(server, bystander, lines)


@pytest.mark.parametrize("lines, complaint", [
    ("kafka.acks = 1", ":5: kafka.acks: this cannot be changed: records could be lost"),
    ("kafka.request.required.acks = 0", "cannot be changed"),
    ("kafka.enable_idempotence = false", "cannot be changed"),
    ("kafka.message.timeout.ms = 1000", "cannot be changed"),
    ("kafka.delivery.timeout.ms = 1000", "cannot be changed"),
    ("kafka.delivery.report.only.error = true", "cannot be changed"),
    ("kafka.transactional.id = mine", "cannot be changed"),
    ("kafka.debug = all", "cannot be changed"),
    ("kafka.metadata.broker.list = 127.0.0.1:1", 'the key "brokers"'),
    ("kafka.sasl.pasword = hunter2", 'no property "sasl.pasword"'),
    ("kafka.compression.type = rar", "librdkafka refuses it"),
    ("kafka.linger.ms = 1\nkafka.linger_ms = 2", "already set"),
    ("kafka.max.in.flight = 10", "max.in.flight"),
    ("kafka.ssl.key.password = hunter2", "records would go unencrypted"),
    ("kafka.sasl.password = hunter2", "has no effect"),
    ("kafka.security.protocol = ssl\nkafka.ssl.ca.location = absent.pem", "/absent.pem"),
])
def test_check_refuses_unsound_properties(server, bystander, lines, complaint):
    said = check(server, bystander, lines, status=2)
    assert complaint in said
    assert "hunter2" not in said


@pytest.mark.parametrize("brokers, topic, complaint", [
    ("SSL://127.0.0.1:9093", "logs", "kafka.security.protocol"),
    ("127.0.0.1:kafka", "logs", "is not a port"),
    (",", "logs", "no broker is named"),
    ("127.0.0.1, [::1]", "{host}", "no topic of that name"),
])
def test_check_refuses_bad_brokers_and_topics(server, brokers, topic, complaint):
    skip_unless_usable()
    server.configure(f"[sink bus]\ntype = kafka\nbrokers = {brokers}\ntopic = {topic}")
    (line,) = logpond("check", "-c", server.config, status=2).stderr.splitlines()
    assert complaint in line


@pytest.mark.parametrize("lines, complaint", [
    (SASL, "sasl.password must be set"),
    (SASL.replace("PLAIN", "digest-md5"), "DIGEST-MD5"),
    ("kafka.security.protocol = ssl\nkafka.ssl.certificate.location = logpond.ini", "certificate"),
])
def test_check_refuses_what_would_stop_the_start(server, bystander, lines, complaint):
    assert complaint in check(server, bystander, lines, status=2)
    server.launch()
    assert server.wait() != 0
    assert server.said(complaint)
