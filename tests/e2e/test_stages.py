"""The stages of a query, as `logpond search` prints them."""

import csv
import io
import json
import os
import pty
import subprocess
import termios

from harness import LOGPOND, environment, logpond, noise, wait_until

SINK = "[sink archive]\ntype = store\npath = records\n"


def line(message, time="2026-03-04T05:06:07Z", host="web1", app="shop", priority=14):
    return f"<{priority}>1 {time} {host} {app} - - - {message}"


def store(server, lines):
    server.start(SINK)
    server.send_lines(*lines)
    wait_until(lambda: server.status()["sinks"][0]["delivered"] == len(lines))


def search(server, *arguments, zone="UTC"):
    return logpond("search", "-c", server.config, *arguments, env={"TZ": zone})


def rows(server, *arguments, **options):
    printed = search(server, "--format", "json", *arguments, **options).stdout
    return [json.loads(text) for text in printed.splitlines()]


def values(server, *arguments, **options):
    return [tuple(row.values()) for row in rows(server, *arguments, **options)]


def on_terminal(server, *arguments):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 50))
    subprocess.run([LOGPOND, "search", "-c", server.config, *arguments], stdout=theirs, check=True,
                   env=environment(TZ="UTC", LC_ALL="C.UTF-8", NO_COLOR="1"))
    os.write(theirs, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    return shown[:-1].decode().splitlines()


def test_values_are_extracted_tested_and_counted(server):
    tries = ["192.0.2.7"] * 3 + ["192.0.2.9", "192.0.2.10"] * 2
    store(server, [line(f"Failed password from {ip} port 22", app="sshd") for ip in tries] +
          [line("Failed password a|b", app="sshd"), line("from 192.0.2.1 port 1", priority=11)])
    query = 'app = sshd "failed password" | extract "from {ip} port"'
    top = search(server, "--format", "json", query + " | top 2 ip")
    assert top.stdout == '{"ip":"192.0.2.7","count":3}\n{"ip":"192.0.2.10","count":2}\n'
    assert "1 record with no ip" in top.stderr
    assert values(server, query + " | stats count by ip | where count < 3") == [
        ("192.0.2.10", 2), ("192.0.2.9", 2), (None, 1)]
    assert values(server, query + " | where ip = *.9 | stats count, distinct(ip)") == [(2, 1)]
    assert values(server, 'message ~ "a\\|b|zz" | stats count') == [(1,)]
    assert values(server, "nothing | stats count, sum(a), max(a)") == [(0, 0, None)]
    assert values(server, "| top app, severity | where severity >= warning") == [("shop", "err", 1)]
    assert values(server, '| where app = shop | extract "from {host} " | top host') == [
        ("192.0.2.1", 1)]
    assert search(server, "--count-by", "fields.ip", "--limit", 1, query).stdout == "3 192.0.2.7\n"
    assert '"host"' in search(server, "| top 3 hots").stderr

    newest = ["--limit", 1, query + " | where ip = 192.0.2.7"]
    assert [record["fields"] for record in rows(server, *newest)] == [{"ip": "192.0.2.7"}]
    assert search(server, *newest).stdout.endswith("port 22 ip=192.0.2.7\n")


def test_a_test_between_stages_finds_what_it_would_in_the_filter(server):
    store(server, ['<14>1 - a b - - [x k="1" k="2"] one', line('{"o":{"m":1},"w":"rare"}'),
                   line("r=1 r=2"), line('{"k":')])
    for test in ["fields.x.k = 2", "fields.o = *", "rare", "host = a", "not fields.k = 1"]:
        expected = values(server, f"{test} | stats count")
        assert expected != [(0,)]
        assert values(server, f'| extract "none {{n}}" | where {test} | stats count') == expected
    assert values(server, "| extract pairs | where r = 2 | stats count") == [(1,)]


def test_functions_take_numbers_and_say_what_was_none(server):
    store(server, [line(f"took={n} price=0.1 id={2**63 + n}") for n in range(1, 101)] +
          [line("took=12ms"), line("took=1,5", "2026-03-05T00:00:00Z"), line("took=")])
    result = search(server, "--format", "json", "| extract pairs | stats count, p95(took), "
                    "avg(took), sum(price), max(id), min(took), max(time)")
    assert result.stdout == (
        '{"count":103,"p95(took)":95,"avg(took)":50.5,"sum(price)":10,"max(id)":9223372036854775908'
        ',"min(took)":1,"max(time)":"2026-03-05T00:00:00.000000Z"}\n')
    assert 'p95(took) leaves out 2 values that are not numbers, such as "1,5"' in result.stderr
    for test, count in [("p95(took) >= 95", 1), ("p95(took) > 95", 0),
                        ("max(time) < 2026-03-05", 0), ("max(time) < 2026-03-06", 1)]:
        query = f"| extract pairs | stats p95(took), max(time) by host | where {test}"
        assert len(rows(server, query)) == count


def test_intervals_follow_the_local_clock_and_show_the_empty_ones(server):
    times = ["2026-03-27T23:30:00Z", "2026-03-28T22:59:59Z", "2026-03-29T22:00:00Z"]
    store(server, [line("x", time, host) for time, host in zip(times, "aab")] +
          [line("stray", "1970-01-01T00:00:01Z"), line("stray", "9999-12-31T23:59:59Z")])

    def counts(*arguments):
        return [(time[:16], *rest)
                for time, *rest in values(server, *arguments, zone="Europe/Berlin")]

    days = [("2026-03-27T23:00", 2), ("2026-03-28T23:00", 0), ("2026-03-29T22:00", 1)]
    assert counts("x | stats count every 1d") == days
    assert counts("--since", "2026-03-27", "--until", "2026-04-01", "| stats count every 1d") == [
        ("2026-03-26T23:00", 0), *days, ("2026-03-30T22:00", 0)]
    assert counts("--limit", 1, "x | stats count every 1d") == days[-1:]
    assert counts("x | stats count every 1 month") == [("2026-02-28T23:00", 3)]
    assert counts("x | stats count by host every 1w") == [
        ("2026-03-22T23:00", "a", 2), ("2026-03-22T23:00", "b", 0),
        ("2026-03-29T22:00", "a", 0), ("2026-03-29T22:00", "b", 1)]
    assert counts("| stats count every 1d")[1:-1] == days
    assert "empty intervals" in search(server, "| stats count every 1s").stderr
    received = counts("--received", "| stats count every 1d")
    assert len(received) <= 2 and sum(count for _, count in received) == 5


def test_summaries_answer_only_for_records_that_share_an_interval(server):
    times = ["2026-03-27T23:00:00Z", "2026-03-28T12:00:00Z", "2026-03-28T22:59:59Z"]
    store(server, [line("x", time, host) for time, host in zip(times, "abb")])
    for zone, counts in [("Europe/Berlin", [3]), ("UTC", [1, 2]), ("Asia/Kathmandu", [2, 1])]:
        for query in "| stats count every 1d", "x | stats count every 1d":
            assert [count for _, count in values(server, query, zone=zone)] == counts


def test_patterns_and_the_new_ones(server):
    old, now = "2026-03-03T06:00:00Z", "2026-03-04T05:06:07Z"
    store(server, [line(f"Accepted key for {name} from 192.0.2.{len(name)}", time) for name, time in
                   [("ann", old), ("bo", old), ("carla", old), ("dmitri", now), ("eli7", now)]] +
          [line("disk /dev/sda1 is full", "2026-03-03T04:00:00Z"),
           line("disk /dev/sdb is full", now), line("disk /dev/sdc2 is full", now)])
    assert values(server, "| patterns") == [
        (5, "Accepted key for <*> from <*>", "Accepted key for bo from 192.0.2.2"),
        (3, "disk <*> is full", "disk /dev/sdb is full")]
    assert rows(server, "--since", "2026-03-04T05:00:00Z", "| patterns new") == [
        {"count": 2, "pattern": "disk <*> is full", "example": "disk /dev/sdb is full"}]
    assert on_terminal(server, "| patterns | where pattern = disk*") == [
        "count  pattern", "    3  disk <*> is full", "       disk /dev/sdb is full"]


def test_a_new_message_does_not_hide_itself_among_old_ones_like_it(server):
    old = [f"the link is {state}" for state in ["up", "down", "idle"]] + [
        f"{name} left the room" for name in ["ann", "bo", "cy", "dee"]] + ["login for user ann"]
    new = ["the link is up", "the link is flapping", "eli left the room", "login for user bo"]
    store(server, [line(text, "2026-03-03T06:00:00Z") for text in old] + list(map(line, new)))
    assert values(server, "--since", "2026-03-04T05:00:00Z", "| patterns new") == [
        (1, "the link is flapping", "the link is flapping")]


def test_a_where_that_can_pass_nothing_says_why(server):
    store(server, [line("took=12ms size=3 src=10.1.2.3"), line("took=1.5s size=4 src=192.0.2.1")])
    for end in "", " | stats count":
        for test, note in [("took > 5", "never a number"), ("sise > 1", "has fields.sise")]:
            assert note in search(server, f"| extract pairs | where {test}{end}").stderr
        for test in "size > 9", "size = 3 or sise = 3":
            assert search(server, f"| extract pairs | where {test}{end}").stderr == ""
    assert values(server, "| extract pairs | where src != 10.0.0.0/8 | stats max(size)") == [(4,)]


def test_an_answer_that_damage_has_cut_short_is_printed_and_fails(server):
    store(server, [line(noise(200, seed)) for seed in range(200)])
    server.stop()
    largest = max((server.folder / "records").iterdir(), key=lambda path: path.stat().st_size)
    data = bytearray(largest.read_bytes())
    for place in range(len(data) // 8, len(data) * 7 // 8, 50):
        data[place] ^= 1
    largest.write_bytes(data)
    result = logpond("search", "-c", server.config, "--format", "json", "| stats distinct(message)",
                     status=1)
    assert json.loads(result.stdout)["distinct(message)"] < 200 and "incomplete" in result.stderr


def test_a_terminal_gets_aligned_columns_and_a_chart(server):
    store(server, [line("日本語", host="a\u202eb")] * 10 +
          [line("a\tb\x1b[2J", "2026-03-04T05:16:00Z")] * 5)
    assert on_terminal(server, "| top message") == [
        "message      count", "日本語          10", "a\\tb\\x1b[2J      5"]
    assert on_terminal(server, "| top 1 host") == ["host        count", "a\\u{202e}b     10"]
    assert on_terminal(server, "| stats count every 5m") == [
        "time              count",
        "2026-03-04 05:05     10  " + "█" * 24,
        "2026-03-04 05:10      0",
        "2026-03-04 05:15      5  " + "█" * 12]


def test_in_csv_a_senders_text_stays_text(server):
    cells = {'=HYPERLINK("x")': '\'=HYPERLINK("x")', "@a": "'@a", "-2+3": "'-2+3", "+1": "'+1",
             "-5": "-5", 'a,"b"': 'a,"b"', "a\nb\rc": "a\nb\\x0dc"}
    store(server, [json.dumps({"message": text, "n": 1}) for text in cells])

    def table(query):
        return list(csv.DictReader(io.StringIO(search(server, "--format", "csv", query).stdout)))

    assert {row["message"]: row["count"] for row in table("| top message")} == dict.fromkeys(
        cells.values(), "1")
    assert [(row["message"], json.loads(row["fields"])) for row in table("")] == [
        (cell, {"n": 1}) for cell in cells.values()]
