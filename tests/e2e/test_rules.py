"""[rule] sections: what they do to a record, and that each record meets those of its arrival."""

import json
import re
from pathlib import Path

import pytest

from fake_clock import FakeClock
from harness import (logpond, messages, noise, read_json, read_lines, search_store, wait_for,
                     wait_until)

RECIPES = Path(__file__).parents[2] / "conf/recipes"
HEAD = "<14>Jan  2 03:04:05 web-1.example.org "
ACCESS = ('192.0.2.7 - - [04/Mar/2026:05:06:07 +0100] "GET /cart?id=7 HTTP/1.1" 502 153 "-" '
          '"curl/8"')


def file_sink(name, format="json", lines=""):
    return f"[sink {name}]\ntype = file\npath = {name}.log\nformat = {format}\n{lines}\n"


def shaped(server, rules, *lines):
    server.start(rules, file_sink("out"))
    server.send_lines(*lines)
    return wait_for(len(lines), read_json, server.folder / "out.log")


def stored(server):
    lines = search_store(server.folder / "records", "--format", "json").stdout.splitlines()
    return [json.loads(line) for line in lines]


def expect_counts(server, **expected):
    """A batch is counted by the first thread to parse it, which another may overtake."""
    def counts():
        return {rule["name"]: rule["matched"] for rule in server.status()["rules"]}
    wait_until(lambda: counts() == expected, counts)


def test_what_a_rule_changes_in_many_records_is_seen_by_the_next_rule_and_the_sinks(server):
    """The filters share an index of the batch, which the first rule has had made."""
    server.start("[rule one]\nmatch = app = a* severity = info\nset.app = b\nset.severity = err",
                 "[rule two]\nmatch = app = b severity = err\nremove = app",
                 file_sink("out", lines="match = app = '' severity = err"))
    server.send_lines(*(f"{HEAD}{'ac'[n % 2]}: {n}" for n in range(1001)))
    found = wait_for(501, read_json, server.folder / "out.log")
    assert [record["message"] for record in found] == [str(n) for n in range(0, 1001, 2)]
    expect_counts(server, one=501, two=501)


def test_rules_run_in_order_before_filters_and_count_each_record_once(server):
    server.start("""
        [rule web]
        match = app = nginx
        extract = access
        set.time = {fields.timestamp}
        [rule failed]
        match = fields.status >= 500
        remove = fields.agent, pid
        set.severity = err
        set.host = {host:short}
        set.fields.user_Agent = {fields.agent}
        set.fields.code = {fields.status}
        """, file_sink("all", "text"), file_sink("bad", lines="match = severity = err"),
                 "[sink records]\ntype = store\npath = records")
    server.send_lines(*[HEAD + "nginx[7]: " + ACCESS, HEAD + "cron: other"] * 1500)
    record = wait_for(1500, read_json, server.folder / "bad.log")[-1]
    assert (record["time"], record["host"]) == ("2026-03-04T04:06:07.000000Z", "web-1")
    assert "pid" not in record and "agent" not in record["fields"]
    assert record["fields"].items() >= {"code": 502, "user_Agent": "curl/8"}.items()
    line = wait_for(3000, read_lines, server.folder / "all.log")[0]
    assert line.endswith(f" web-1 nginx: {ACCESS} user_Agent=curl/8 code=502")
    server.catch_up()
    assert len(held := stored(server)) == 3000 and record in held
    expect_counts(server, web=1500, failed=1500)
    assert re.search(r"\nfailed +1500 +0\n", logpond("status", "-c", server.config).stdout)


def test_a_removed_or_set_field_changes_in_the_message_and_the_structured_data(server):
    bodies = {
        '{"cookie":"SECRET","a":1,"user":"x"}': '{"a":1,"user":"a\\"]"}',
        '{"a":1, "cookie":"SECRET", "c\\u006fokie":["SECRET"], "b":2}': '{"a":1, "b":2}',
        '@cee: {"cookie":{"x":"SECRET"},"h":{"auth":"SECRET","b":2}}': '@cee: {"h":{"b":2}}',
        '{"cookie":"SECRET"}': "{}",
        '{"a":1,"cookie":"SECRET and cut': '{"a":1',
        '{"a":1 oops "cookie":"SECRET"}': '{"a":1 oops "',
        '{"cookie":1,"a":"cookie and cut': '{"a":"cookie and cut',
        'sent {"a":1,"cookie":"SECRET"} twice': 'sent {"a":1} twice',
        '{"a":"x","cookie":7,"b":"y"}': '{"a":"x","b":"y"}',
        '{"a":1,"cookie":"SECRET"}': '{"a":1}',
        '{"short_message":"m","_cookie":"SECRET"}': '{"short_message":"m"}',
    }
    formats = ["json", "text", "rfc5424", "rfc3164", "csv", "pretty"]
    server.start("""
        [rule users]
        match = fields.user = x or fields.s.user = x
        set.fields.user = a"]
        set.fields.s.user = a"]
        [rule private]
        extract = json
        remove = fields.cookie fields.h.auth fields.s.cookie fields.t
        """, *[file_sink(name, name) for name in formats],
                 "[sink records]\ntype = store\npath = records")
    server.send_lines(*[HEAD + "api: " + body for body in bodies],
                      '<14>1 - h a - - [s cookie="SECRET\\"" user="x"][t a="SECRET"][u] text')
    for name in formats:
        path = server.folder / f"{name}.log"
        wait_until(lambda: any("text" in line for line in read_lines(path)))
        assert "SECRET" not in path.read_text()
    records = read_json(server.folder / "json.log")
    assert messages(records) == [*bodies.values(), "text"]
    assert sorted(wait_for(len(records), stored, server), key=str) == sorted(records, key=str)
    assert records[0]["fields"] == {"s.user": 'a"]', "a": 1, "user": 'a"]'}
    assert '[s user="a\\"\\]"][u] text' in read_lines(server.folder / "rfc5424.log")[-1]


def test_a_removed_pair_leaves_the_message_and_pairs_copy_no_json(server):
    bodies = {
        "a=1 cookie=SECRET b=2": "a=1 b=2",
        'cookie="SECRET \\" x" a=1, cookie=SECRET, cookie.b=SECRET': "a=1",
        "in (cookie=SECRET) a=1;cookie='SECRET and cut": "in () a=1",
        "CEF:0|v|p|1|2|n|3|cookie=SECRET \\= SECRET b=2": "CEF:0|v|p|1|2|n|3|b=2",
        '{"a":"x=1","cookie":"id=SECRET; b=SECRET"}': '{"a":"x=1"}',
        '{"msg":"x a=1","cookie":"SECRET"}': '{"msg":"x a=1"}',
        '{"message":"msg=m cookie=\\"SECRET\\" a=1","a":2}': '{"message":"msg=m a=1","a":2}',
        '{"msg":"cookie=SECRET"}': '{"msg":""}',
        'a=1 {"cookie":"id=SECRET"} cookie=SECRET': "a=1 {}",
        "no cookie here, my_cookie=1": "no cookie here, my_cookie=1",
    }
    records = shaped(server, "[rule private]\nextract = pairs\nremove = fields.cookie",
                     *[HEAD + "api: " + body for body in bodies],
                     json.dumps({"log": '{"a":1,"cookie":"SECRET"}', "stream": "stdout"}))
    assert messages(records) == [*bodies.values(), '{"a":1}']
    assert "SECRET" not in str(records)
    assert records[5]["fields"] == {"a": 1, "msg": "x a=1"}


def test_a_set_with_no_valid_value_changes_nothing(server):
    good, bad, absent = shaped(server, """
        [input]
        listen = tcp://127.0.0.1:0
        timezone = Asia/Tokyo
        [rule all]
        extract = pairs
        set.time = {received}
        set.time = {fields.t}
        set.host = {fields.h:short}
        set.severity = {fields.s}
        set.facility = {fields.f}
        set.fields.both = {fields.s}/{fields.f}
        """, HEAD + 'a: t="2026-03-04 09:00:00" h=192.0.2.7 s=WARN f=local3',
                               HEAD + 'a: t="2026-03-04 soon" h="a b" s=40 f=x', HEAD + "a: s=")
    assert [good[key] for key in ("time", "host", "severity", "facility")] == [
        "2026-03-04T00:00:00.000000Z", "192.0.2.7", "warning", "local3"]
    for record in bad, absent:
        assert [record[key] for key in ("time", "host", "severity", "facility")] == [
            record["received"], "web-1.example.org", "info", "user"]
    assert "both" not in absent["fields"]


def test_a_senders_text_neither_leaves_a_path_nor_grows_without_bound(server):
    server.start("[rule grow]\nextract = pairs\nset.host = {fields.h}\n"
                 + "set.message = {message}{message}\n" * 40,
                 "[sink out]\ntype = file\npath = hosts/{host}.log")
    server.send_lines(HEAD + "a: h=../../up")
    wait_until(lambda: server.status()["sinks"][0]["delivered"])
    [path] = (server.folder / "hosts").iterdir()
    assert 500 < path.stat().st_size < 2000


def test_a_pattern_that_gives_up_still_removes_and_is_counted(server):
    [record] = shaped(server, """
        [rule slow]
        match = fields.text ~ "^(a+)+\\1$"
        set.app = changed
        remove = fields.cookie
        """, HEAD + "api: " + json.dumps({"text": "a" * 60 + "!", "cookie": "SECRET"}))
    assert record["app"] == "api" and "SECRET" not in str(record)
    expected = [{"name": "slow", "matched": 0, "undecided": 1}]
    wait_until(lambda: server.status()["rules"] == expected, server.status)


def test_a_backlog_keeps_the_rules_of_its_arrival_through_reloads_and_a_crash(server, tail):
    def settings(rule):
        return rule, """
            [sink out]
            type = program
            command = sh -c 'test -n "$IS_OPEN" || exit 75; cat >> out.log'
            wait = 10ms
            format = json
            """

    def send(text):
        before = server.status()["spool"]["records"]
        server.send_lines(text)
        wait_until(lambda: server.status()["spool"]["records"] > before)

    server.start(*settings("[rule mark]\nset.app = first"))
    send("1")
    server.reload(*settings(""))
    send("2")
    server.reload(*settings("[rule mark]\nset.app = third"))
    send("3")
    assert tail("-n", 3, format="{app}").lines(3) == ["first", "-", "third"]
    expect_counts(server, mark=2)
    server.kill()
    # A file would also open the way to a command that has outlived the server.
    server.start(*settings("[rule mark]\nset.app = fourth"), env={"IS_OPEN": 1})
    send("4")
    records = wait_for(4, read_json, server.folder / "out.log")
    assert [record.get("app") for record in records] == ["first", None, "third", "fourth"]
    expect_counts(server, mark=1)


def test_a_thinned_backlog_keeps_what_a_rule_since_renamed_made_wanted(server, receiver):
    peer = receiver("tcp", listening=False)
    rest = (f"[sink relay]\ntype = syslog\nto = {peer.url}\nmatch = severity = err\n"
            "format = {fields.n} {message}\n[server]\nspool-size = 256K")
    rule = '[rule {0}]\nmatch = app = {0}\nextract = "n {{n}}"\nset.severity = err'
    server.start(rule.format("a"), rest)
    for turn in range(2):
        server.send_lines(*[f"{HEAD}{app}: n {turn}{app}" for app in "ab"],
                          *[HEAD + "c: " + noise(500, number) for number in range(1000)])
        if turn == 0:
            server.reload(rule.format("b"), rest)
    expect_counts(server, b=1)
    server.kill()
    server.start(rest)
    peer.listen()
    server.send_lines("<11>last")
    assert wait_for(3, peer.lines) == ["0a n 0a", "1b n 1b", "- last"]


def test_a_new_rule_mends_a_refused_record_when_it_is_resent(server):
    sink = """
        [sink out]
        type = program
        command = sh -c 'cat > in; grep -q poison in && exit 65; cat in >> out.log'
        wait = 1ms
        format = {message}
        """
    server.start(sink)
    server.send_lines(HEAD + 'api: {"a":1,"poison":2}', "good")
    wait_until(lambda: server.is_caught_up() and server.status()["sinks"][0]["held_aside"])
    server.reload("[rule mend]\nremove = fields.poison", sink)
    refused = ["refused", "-c", server.config, "out"]
    assert logpond(*refused, "--format", "{message}").stdout == '{"a":1}\n'
    logpond(*refused, "--resend")
    assert wait_for(2, read_lines, server.folder / "out.log") == ["good", '{"a":1}']


def test_the_time_of_receipt_is_that_of_arrival_whatever_the_clock_does_later(server, receiver):
    clock, peer = FakeClock(server.folder, "-400d"), receiver("tcp", listening=False)
    server.start("[rule clock]\nset.time = {received}", file_sink("out"),
                 f"[sink relay]\ntype = syslog\nto = {peer.url}\nformat = json",
                 env=clock.environment)
    server.send_lines(HEAD + "a: one")
    [record] = wait_for(1, read_json, server.folder / "out.log")
    server.restart()
    peer.listen()
    assert json.loads(wait_for(1, peer.lines)[0])["time"] == record["time"] == record["received"]


def test_check_gives_each_mistake_its_line_and_fix(server):
    mistakes = {
        "match = hots = a": "host", "extract = acess": '"access"', "set.severity = bad": "err",
        "set.peer = x": "cannot be changed", "set.status = 1": "write fields.status",
        "set.time = noon": "{received}", "set.host = a b": "no spaces", "set.app = {ap}": '"app"',
        "remove = cookie": "write fields.cookie", "remove = host": "set.host",
        "remove = fields.a[2]": "write fields.a", "remove = fields.a*": "wildcard",
        "set.host = fields.a": "write {fields.a}", "set.app = %msgid%": "write {msgid}",
        "remvoe = pid": '"remove"', "[rule idle]": "does nothing",
    }
    server.configure("[rule wrong]\n" + "\n".join(mistakes))
    said = logpond("check", "-c", server.config, status=2).stderr
    for number, fix in enumerate(mistakes.values(), 2):
        assert re.search(f"logpond.ini:{number}: .*{re.escape(fix)}", said), said


def test_explain_shows_what_each_rule_changed(server):
    server.configure("""
        [rule one]
        extract = "from {ip}"
        set.host = {host:short}
        remove = pid
        [rule two]
        match = app = other
        set.app = x
        """, file_sink("out", lines="match = fields.ip = 192.0.2.7"))
    said = logpond("explain", "-c", server.config, input=HEAD + "a[7]: from 192.0.2.7\n").stdout
    assert said.startswith("rule one: matches\n  set host = web-1 (was web-1.example.org)\n"
                           "  removed pid (was 7)\n  set fields.ip = 192.0.2.7\n"
                           "rule two: does not match\n")
    assert "sink out: takes it" in said


@pytest.mark.parametrize("options", [(), ("--timezone", "UTC")])
def test_import_applies_the_rules_and_knows_what_the_server_stored(server, options):
    server.start((RECIPES / "rules-nginx.ini").read_text(), "[rule site]\nset.fields.site = a",
                 file_sink("out", "text"), "[sink records]\ntype = store\npath = records")
    server.send_lines("<14>1 - web-1 nginx - - - " + ACCESS)
    server.finish()
    (old := server.folder / "old.log").write_text(f"2026-01-01T00:00:00Z web-2 nginx: {ACCESS}\n")
    logpond("import", "-c", server.config, *options, old, server.folder / "out.log")
    assert sorted((record["host"], record["severity"], record["fields"]["status"])
                  for record in stored(server)) == [
        ("web-1", "err", 502), ("web-2", "err", 502)]


RECIPE_CASES = [
    (HEAD + "nginx_access: " + ACCESS, {"severity": "err"},
     {"client": "192.0.2.7", "method": "GET", "path": "/cart", "status": 502}),
    (HEAD + "nginx: " + ACCESS.replace("curl/8", "date=1 devname=x level=emerg logid=1"),
     {"host": "web-1.example.org", "app": "nginx"}, {"devname": None}),
    (HEAD + "sshd[1]: Failed password for invalid user a from 10.0.0.1 port 1 ssh2 from "
     "192.0.2.7 port 4022 ssh2", {"severity": "warning"}, {"ip": "192.0.2.7", "port": 4022}),
    (HEAD + "sshd[1]: Accepted publickey for ann from ::1 port 7 ssh2: RSA-CERT SHA256:x ID a "
     "from 10.0.0.1 port 1 ssh2 (serial 1)", {"severity": "info"}, {"user": "ann", "ip": "::1"}),
    (HEAD + "sshd[1]: message repeated 2 times: [ Failed password for ann from ::1 port 7 ssh2]",
     {"severity": "warning"}, {"user": "ann"}),
    (HEAD + "sshd-session[1]: Invalid user a b from ::1 port 7", {"severity": "warning"},
     {"result": "Invalid", "user": "a b", "port": 7}),
    (HEAD + "kernel: [81.5] DROPIN=eth0 OUT= MAC=00:01 SRC=192.0.2.7 DST=192.0.2.1 PROTO=TCP "
     "SPT=4022 DPT=23 SYN", {"app": "iptables"}, {"IN": "eth0", "SRC": "192.0.2.7", "DPT": 23}),
    (HEAD + "postfix/smtp[9]: 4B2C81A0F3: to=<ann@example.org>, relay=none, delay=1.5, "
     "dsn=4.4.1, status=deferred (connection refused)", {"severity": "warning"},
     {"queue_id": "4B2C81A0F3", "to": "ann@example.org", "delay": 1.5}),
    (HEAD + "postfix/smtp[9]: 4B2C81A0F3: to=<a@b>, status=sent (250 OK, status=bounced)",
     {"severity": "info"}, {"status": "sent"}),
    (HEAD + "postfix/smtpd[9]: NOQUEUE: reject: RCPT from x[::1]: 554; from=<a@b> to=<c@d>", {},
     {"from": "a@b", "to": "c@d", "queue_id": None}),
    ('<189>date=2026-03-04 time=05:06:07 devname="fw-1" logid="0000000013" level="warning" '
     'tz="+0100" srcip=192.0.2.7 action="deny"',
     {"host": "fw-1", "severity": "warning", "time": "2026-03-04T04:06:07.000000Z"},
     {"srcip": "192.0.2.7", "action": "deny"}),
    ('<189>date=2026-03-04,time=05:06:07,devname="fw-2",logid="01",level="alert",srcip=::1',
     {"host": "fw-2", "severity": "alert"}, {"srcip": "::1"}),
    ('<189>date=2026-03-04 time=06:06:07 devname="fw-3" logid="01" eventtime=1772600767',
     {"time": "2026-03-04T05:06:07.000000Z"}, {}),
    # rsyslog's RFC 5424 template keeps the space that followed the tag.
    ('<189>1 - relay - - - -  date=2026-03-04 time=06:06:07 devname="fw-4" logid="01" '
     'eventtime=1772600767250000000', {"host": "fw-4", "time": "2026-03-04T05:06:07.250000Z"}, {}),
    ("<38>1 - vm sshd 1 - -  Failed password for root from ::1 port 7 ssh2",
     {"severity": "warning"}, {"user": "root"}),
    ("<38>1 - vm sshd 1 - -  Invalid user ann from ::1 port 7", {}, {"user": "ann"}),
    ("<22>1 - vm postfix 1 - -  4B2C81A0F3: to=<a@b>, status=sent", {}, {"queue_id": "4B2C81A0F3"}),
]


def test_the_recipes_side_by_side(server):
    rules = "".join(path.read_text() for path in sorted(RECIPES.glob("rules-*.ini")))
    records = shaped(server, rules, *[line for line, _, _ in RECIPE_CASES])
    for record, (line, header, fields) in zip(records, RECIPE_CASES):
        assert {key: record[key] for key in header} == header, line
        assert {key: record["fields"].get(key) for key in fields} == fields, line
