"""The store, SQLite and PostgreSQL give the same answers, and those are right.

One server sends the same records to all three, and to a file for each filter, with that as its
`match`. A file's lines say what a search must print, and Python works out the rest from them.
"""

import json
import random
import re
import socket
from collections import Counter
from datetime import datetime, timedelta, timezone

import pytest

from harness import JSON_SINK, Server, logpond, read_lines, wait_until
from postgres import Postgres

pytestmark = pytest.mark.peers

SINKS = ["store", "sqlite", "db"]
START = datetime(2026, 3, 4, 5, tzinfo=timezone.utc)
LONGEST = 600

ODD_LINES = [line if isinstance(line, bytes) else line.encode() for line in [
    "bare words with no header", "<14>Mar  4 05:06:07 WEB-1 sshd[7]: Disk: FULL on /var",
    "<11>1 2026-03-04T05:06:07.000001Z web-1 shop 007 M1 [a@1 b=\"c d\" b=\"again\"][e@2] größe",
    "<11>1 0001-01-01T00:00:00Z ancient clock - - - early disk",
    "<11>1 9999-12-31T23:59:59Z future clock - - - late disk",
    "<14>1 - Ärger app - - - GRÖSSE größe ΟΔΟΣ οδος İstanbul \u212aelvin di\u017fk Москва",
    "<14>1 - ärger a_p%p - - - 100% it's a \\ back\\slash; DROP TABLE records; -- $1",
    b"<14>1 - h\xfcst a\xffp - - - gr\xfc\xdf dich", r"<14>1 - h\xfcst app - - - gr\xfc\xdf dich",
    b'<14>1 - web-2 api - - [x@1 user="m\xfcller"] stray in a field',
    '{"message":"alone","zeta":1,"alpha":"Req-77 Needle","status":500,"user":"ann","ms":1.50}',
    '{"message":"numbers","status":5e2,"ms":-0,"big":1e999999,"zero":"0500","ok":true}',
    '{"message":"shapes","user":null,"tags":["b", "a"],"list":[{"z":"disk","a":"full"}],"e":{}}',
    '{"message":"address","src":"10.1.2.3"}', '{"message":"route","src":"10.0.0.0/8"}',
    '{"message":"no address","src":"10.x"}', '{"message":"other","src":"2001:DB8::1"}',
    '{"message":"nested","user":{"name":"bob","id":7},"status":"500"}',
    '{"message":"repeats","user":"eve","user":"ann","status":200,"status":503}',
    '{"message":"own repeat","user[7]":"ann","":"no key","it\'s":"quoted"}',
    r'{"message":"nul a\u0000b","user":"a\u0000b","note":"one\ntwo \u0001three"}',
    r'{"message":"inner","note":"{\"a\":\"\\u006eeedle\"}"}',
    r'<14>Mar  4 05:06:07 web-2 api[9]: {"level":"error","msg":"\u0064isk\nfull","status":502}',
    '<14>Mar  4 05:06:07 web-2 api[9]: {"zeta":"last","user":"ann","status":404,"ms":12}',
    '<14>1 - web-2 api - - [m@1 k="v"] @cee: {"user":"cy", "user":"dee", "status": 201}',
    '<14>Mar  4 05:06:07 web-3 api: {"user":"ann","oops" 1,"status":500}',
    '{"user":"bob","pad":"' + "x" * LONGEST + '","status":500,"app":"shop","host":"web-1"}',
    '<14>1 - web-3 api - - [big@1 user="' + "y" * LONGEST + '"] cut in its structured data',
    "<14>Mar  4 05:06:07 web-3 cron: " + "long " * LONGEST,
]]

TERMS = [
    "disk", '"disk full"', "needle", '"req 77"', "größe", "οδοσ", "kelvin", "İstanbul", "МОСКВА",
    "xfc", "two", "three", "x00", '"c d"', "5e2", "ann", '"failed password"', '"drop table"',
    "host = web-1", "host = WEB-*", "host = ärger", "host = h?st", r'host = "h\xfcst"',
    "host = web-[12]", "app = sshd", "app = SSHD", "app in (api, shop)", 'app = ""', "app = a_p%p",
    "app = a?p", "app = s*", "msgid = M1", "pid = 7", 'pid = "7"', "pid > 8", "input = main",
    "severity >= err", "severity = info", "facility = auth", "peer = 127.0.0.1",
    "peer = 127.0.0.0/9", "peer = 127.0.0.10", "peer = ::/0", 'message = "*100%*"',
    r'message = "*\\slash*"', "message = \"*it's*\"", 'message = "gr?? dich"', "message = alone",
    'message ~ "(?i)disk.+full"', 'message ~ "port 1[0-4]"', 'host ~ "^WEB"', "fields.user = ann",
    "fields.user = *", 'fields.user = ""', "fields.user = null", 'fields.user = "m?ller"',
    "fields.user = a?b", "fields.status = 500", "fields.status >= 500", 'fields.status = "5e2"',
    "fields.ms < 1.6", 'fields.ms = "1.50"', 'fields.ms = "-0"', "fields.big > 1e9",
    "fields.zero = 500", "fields.ok = true", "fields.tags = '*\"b\",\"a\"*'",
    "fields.a@1.b = again", "\"fields.it's\" = quoted", "fields.truncated = true",
    "time >= 2026-03-04T05:30", "time < 2026-03-04T05:06:07.000001Z", "received >= 2020-01-01",
    "fields.src = 10.0.0.0/8", "fields.src != 10.0.0.0/8", "fields.src = 2001:db8::/32",
    "message != alone",
]


def usual_lines(count):
    """A minute apart, but some are a day late, and some have the time of receipt."""
    chance = random.Random(1)
    for number in range(count):
        time = START + timedelta(minutes=number, days=-(number % 7 == 3))
        stamp = "-" if number % 5 == 4 else f"{time:%Y-%m-%dT%H:%M:%SZ}"
        user, took = chance.choice(["ann", "bob", "cy"]), chance.randrange(1, 90)
        app, text = chance.choice([
            ("sshd", f"Failed password for {user} from 192.0.2.{took % 4} port {took}"),
            ("billing", f"level=info user={user} took={took}"),
            ("api", json.dumps({"user": user, "status": chance.choice([200, 500]), "ms": took}))])
        yield (f"<{chance.choice([11, 14, 38])}>1 {stamp} web-{chance.randrange(1, 5)} {app} "
               f"{took} - - {text}").encode()


def random_filter(chance, depth):
    if depth == 0:
        return chance.choice(["", "not "]) + chance.choice(TERMS)
    operands = [random_filter(chance, chance.randrange(depth)) for _ in range(2)]
    return f"{chance.choice(['', '', 'not '])}({chance.choice([' and ', ' or ']).join(operands)})"


CHANCE = random.Random(2)
FILTERS = TERMS + [random_filter(CHANCE, 3) for _ in range(30)]


class Sources:
    def __init__(self, server, postgres):
        self.server = server
        self.postgres = postgres
        self.lines = read_lines(server.folder / "records.json")
        self.records = [json.loads(line) for line in self.lines]

    def search(self, sink, *arguments, format="json"):
        return logpond("search", "-c", self.server.folder / "search.ini", "--sink", sink,
                       "--format", format, *arguments)

    def answer(self, *arguments, **options):
        """The lines that every sink prints, with the same notes."""
        first, *others = [self.search(sink, *arguments, **options) for sink in SINKS]
        for sink, other in zip(SINKS[1:], others):
            assert (other.stdout, other.stderr) == (first.stdout, first.stderr), (sink, arguments)
        return first.stdout.split("\n")[:-1]

    def rows(self, *arguments):
        return [json.loads(line) for line in self.answer(*arguments)]

    def matches(self, text):
        return read_lines(self.server.folder / f"{FILTERS.index(text)}.json")


def fill(server, postgres, lines):
    searchable = ["[sink store]\ntype = store\npath = store",
                  "[sink sqlite]\ntype = sqlite\npath = all.db", postgres.sink()]
    server.configure(*searchable)
    server.config.rename(server.folder / "search.ini")
    # The last term keeps a filter that nothing can pass from being refused.
    files = [f"[sink f{number}]\ntype = file\npath = {number}.json\nformat = json\n"
             f"match = ({text}) or received < 2000-01-01" for number, text in enumerate(FILTERS)]
    server.start(f"[input main]\nlisten = tcp://127.0.0.1:0\nmax-record = {LONGEST}", JSON_SINK,
                 *searchable, *files, "[sink relayed]\ntype = file\npath = rfc5424\n"
                 "format = rfc5424\n[sink text]\ntype = file\npath = text")
    try:
        server.send(b"".join(line + b"\n" for line in lines))
        server.records(len(lines))
        wait_until(server.is_caught_up)
    finally:
        server.stop()


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    lines = [*usual_lines(300), *ODD_LINES]
    random.Random(3).shuffle(lines)
    server = Server(tmp_path_factory.mktemp("sources"))
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        with Postgres(holder.getsockname()[1]) as postgres:
            fill(server, postgres, lines)
            yield Sources(server, postgres)


def test_every_record_comes_back_as_it_went_in(sources):
    assert sources.answer() == sources.lines
    for name in "rfc5424", "text":
        assert sources.answer(format=name) == read_lines(sources.server.folder / name)


@pytest.mark.parametrize("share", range(4))
def test_a_filter_finds_and_counts_what_it_matches(sources, share):
    for text in FILTERS[share::4]:
        expected = sources.matches(text)
        assert sources.answer(text) == expected, text
        # PostgreSQL counts by other SQL than it finds by.
        counted = sources.search("db", f"{text} | stats count by app").stdout.splitlines()
        assert Counter(json.loads(line).get("app", "") for line in expected) == sum(
            (Counter({row.get("app") or "": row["count"]}) for row in map(json.loads, counted)),
            Counter()), text


@pytest.mark.parametrize("length", [1500, 2500])
def test_a_long_list_counts_each_record_once(sources, length):
    names = ", ".join(f"a{number}" for number in range(length))
    assert sources.rows(f"app in ({names}, sshd) | stats count") == [
        {"count": len(sources.matches("app = sshd"))}]


def test_ranges_go_by_either_time_and_limits_take_the_newest(sources):
    chance = random.Random(4)
    for _ in range(12):
        key, limit = chance.choice(["time", "time", "received"]), chance.choice([0, 1, 140])
        ends = sorted({record["time"] for record in sources.records} |
                      {record[key] for record in sources.records} | {"9000-01-01T00:00:00Z"})
        since, until = sorted(chance.sample(ends[1:-1], 2))
        until = chance.choice([until, ends[-2]])
        text = chance.choice(["input = main", "app = sshd", "ann"])
        expected = [line for line in sources.matches(text)
                    if since <= json.loads(line)[key] < until]
        assert sources.answer("--since", since, "--until", until, "--limit", limit, text,
                              *["--received"] * (key == "received")) == expected[-limit:]


@pytest.mark.parametrize("text", ["disk", "xfc", "fields.status = 500"])
def test_the_context_is_the_same_hosts_records_on_each_side(sources, text):
    hosts = [record["host"].encode().lower() for record in sources.records]
    expected = set()
    for match in map(sources.lines.index, sources.matches(text)[-8:]):
        own = [place for place, host in enumerate(hosts) if host == hosts[match]]
        expected.update(own[max(own.index(match) - 2, 0):own.index(match) + 3])
    assert sources.answer("--context", 2, "--limit", 8, text) == [
        sources.lines[place] for place in sorted(expected)]


def test_every_stage_gives_the_same_rows(sources):
    def of(app):
        return [record for record in sources.records if record.get("app") == app]

    def counts(query, *names):
        return {tuple(row[name] for name in names): row["count"] for row in sources.rows(*query)}

    assert sources.rows("| stats count") == [{"count": len(sources.records)}]
    assert counts(["app = sshd | top 99 host, severity"], "host", "severity") == Counter(
        (record["host"], record["severity"]) for record in of("sshd"))
    assert counts(['"failed password" | extract "from {ip} port" | top 9 ip'], "ip") == Counter(
        (ip,) for record in of("sshd") for ip in re.findall(r"from (\S+)", record["message"]))
    assert {time[:13]: count for (time,), count in counts(
        ["--until", "2026-03-05", "app = billing | stats count every 1h"], "time").items()
        if count} == Counter(record["time"][:13] for record in of("billing")
                             if record["time"] < "2026-03-05")

    took = [int(record["pid"]) for record in of("billing")]
    [row] = sources.rows("app = billing | extract pairs | stats sum(took), min(took), max(took), "
                         "avg(took), distinct(user), p50(took)")
    assert list(row.values())[:5] == [sum(took), min(took), max(took),
                                      pytest.approx(sum(took) / len(took), abs=0.01), 3]
    assert [record["pid"] for record in sources.rows(
        "app = billing | extract pairs | where took > 80")] == [str(n) for n in took if n > 80]
    assert sum(row["count"] for row in sources.rows("app = sshd | patterns")) == len(of("sshd"))

    for query in ["| top 50 user", "| top 50 host", "| stats count by message", "| where disk",
                  "| where status >= 500", '| where app = "" | stats count', "| patterns",
                  "| stats sum(status), p95(ms) by facility, peer", "| extract json | top 9 user",
                  r'| extract ~ "port (?<port>\d+)" | stats max(port) by app']:
        assert sources.answer(query)
