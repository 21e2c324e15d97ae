"""Alerts in the running server: their way to the sinks, and what they outlive."""

import os
import re
import time
import urllib.request

import pytest
from fake_clock import FakeClock
from harness import (DEFAULT_INPUT, JSON_SINK, as_lines, logpond, messages, noise, numbered,
                     read_json, read_lines, wait_for, wait_until)
from http_receiver import HttpReceiver
from machine import machine_in, needs_ordinary_build
from shipped import ROOT, make_local

PAGES = "[sink pages]\ntype = file\npath = out/pages.json\nformat = json\nmatch = input = alerts\n"
GUESSING = """
    [alert guessing]
    query = app = sshd "failed password" | extract "from {ip} port"
    when = count >= 20 in 5m by ip
"""
MARKER = "[alert marker]\nquery = app = marker\nwhen = count >= 1 in 1h by pid\n"
GONE = "[alert gone]\nquery = app = cron\nwhen = silent 3s by host\n"


def guesses(count, ip="192.0.2.7"):
    return [f"<38>web1 sshd[9]: Failed password for root from {ip} port 22"] * count


def pages(server, count=0):
    wait_for(count, read_lines, server.folder / "out/pages.json")
    return read_json(server.folder / "out/pages.json")


def settled_pages(server):
    """All that the records so far have raised, since a page that follows them has arrived."""
    mark = str(time.time_ns() % 10**9)
    server.send_lines(f"<14>web1 marker[{mark}]: now")
    wait_until(lambda: any(str(page["fields"].get("pid")) == mark for page in pages(server)))
    return [page for page in pages(server) if page["app"] != "marker"]


def crash(server):
    """Kills it once the spool has what it has read."""
    wait_until(lambda: server.status()["held"] == 0)
    server.kill()


def states(found):
    return [(page["app"], page["fields"]["state"]) for page in found]


def alert(server, *words, status=0):
    return logpond("alert", "-c", server.config, *words, status=status).stdout


def watched(server, name):
    return next(one for one in server.status()["alerts"] if one["name"] == name)


def test_a_flood_is_one_page_that_shows_everywhere_and_matches_no_alert(server):
    server.start(GUESSING, MARKER, "[alert echo]\nquery = app = guessing\n",
                 "[sink noise]\ntype = discard\nmatch = app = sshd\nfinal = yes\n", PAGES,
                 "[web]\nlisten = 127.0.0.1:0\n")
    server.send_lines(*guesses(50_000), *guesses(19, "192.0.2.8"))
    [page] = settled_pages(server)
    assert (page["input"], page["app"], page["fields"]["ip"]) == ("alerts", "guessing", "192.0.2.7")
    assert "Failed password for root" in page["message"]

    [group] = watched(server, "guessing")["groups"]
    assert group["group"] == {"ip": "192.0.2.7"} and group["count"] >= 20
    assert "192.0.2.7" in group["query"] and group["from"] <= group["since"]
    assert [sink["name"] for sink in server.status()["sinks"]] == ["noise", "pages"]
    for text in alert(server), logpond("status", "-c", server.config).stdout:
        assert re.search(r"guessing .* FIRING\n  ip = 192.0.2.7: firing for", text)
    address = logpond("web", "-c", server.config).stdout.split("/")[2]
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://{address}/metrics") as answer:
        metrics = answer.read().decode()
    assert 'logpond_alert_firing{alert="guessing"} 1' in metrics and "192.0.2" not in metrics


def test_only_a_final_sink_for_alerts_keeps_one_from_a_sink_for_alerts(server):
    server.start(GUESSING, MARKER, "[alert muted]\nquery = app = sshd\n",
                 "[sink mute]\ntype = discard\nmatch = input = alerts app = muted\nfinal = yes\n",
                 "[sink noise]\ntype = discard\nmatch = healthcheck\nfinal = yes\n", PAGES)
    server.send_lines(*(line.replace("root", "healthcheck") for line in guesses(20)),
                      '{"input": "alerts", "app": "guessing", "message": "a forgery"}')
    [page] = settled_pages(server)
    assert page["app"] == "guessing" and "for healthcheck from" in page["message"]


def test_only_a_rule_for_alerts_changes_one(server):
    server.start("[alert jobs]\nquery = fields.job = 7\nseverity = crit\n",
                 "[rule pairs]\nextract = pairs\n",
                 "[rule quiet]\nmatch = healthcheck\nset.severity = debug\n",
                 "[rule team]\nmatch = app = jobs\nmatch = input = alerts\nset.fields.team = ops\n",
                 PAGES)
    server.send_lines("<14>web1 cron[1]: healthcheck job=7 state=resolved count=0 done")
    [page] = pages(server, 1)
    assert page["severity"] == "crit"
    assert [page["fields"].get(key) for key in ("state", "count", "job", "team")] == [
        "firing", 1, None, "ops"]
    assert [rule["matched"] for rule in server.status()["rules"]] == [1, 1, 1]


@pytest.mark.parametrize("event", ["reload", "rename", "restart", "kill"])
def test_a_window_and_a_state_survive(server, event):
    def interrupt(name):
        if event == "rename":
            return server.reload(GUESSING.replace("guessing", name), MARKER, PAGES)
        if event == "reload":
            return server.reload()
        crash(server) if event == "kill" else server.stop()
        server.start()

    server.start(GUESSING, MARKER, PAGES)
    server.send_lines(*guesses(10))
    assert settled_pages(server) == []
    server.send_lines(*guesses(9))
    interrupt("second")
    assert settled_pages(server) == []
    server.send_lines(*guesses(1))
    assert len(settled_pages(server)) == 1
    interrupt("third")
    server.send_lines(*guesses(40))
    assert len(settled_pages(server)) == 1


def test_kills_in_a_small_spool_neither_lose_nor_double_a_page(server):
    alerts = "".join(f"[alert a{n}]\nquery = app = job{n}\nwhen = count >= 6 in 1h\n"
                     for n in range(6))
    server.start(alerts, MARKER, PAGES, "[server]\nspool-size = 1M\n")
    for turn in range(11):
        server.send_lines(*(f"<14>web1 job{n}[1]: failed" for n in range(6) if n <= turn < n + 6),
                          *numbered(3000, noise(100)))
        time.sleep(turn % 4 * 0.04)  # so that the kills fall at different steps
        crash(server)
        server.start()
    assert sorted(states(settled_pages(server))) == [(f"a{n}", "firing") for n in range(6)]


@pytest.mark.parametrize("how", ["reload", "restart"])
def test_a_changed_or_removed_alert_is_resolved_and_leaves_nothing(server, how):
    server.start(GUESSING, PAGES)
    server.send_lines(*guesses(20))
    pages(server, 1)
    getattr(server, how)(GUESSING.replace("20", "3"), PAGES)
    assert pages(server, 2)[1]["fields"]["ip"] == "192.0.2.7"
    server.send_lines(*guesses(3))
    pages(server, 3)
    getattr(server, how)(PAGES)
    assert [state for _, state in states(pages(server, 4))] == ["firing", "resolved"] * 2
    wait_until(lambda: "alerts\n" not in server.read_threads("comm"))
    wait_until(lambda: not (server.folder / "state/spool/.alerts.cursor").exists())
    server.restart(GUESSING, MARKER, PAGES)
    server.send_lines(*guesses(19))
    assert len(settled_pages(server)) == 4 and watched(server, "guessing")["firing"] == 0


@pytest.mark.parametrize("how", ["reload", "restart"])
def test_alerts_that_differ_only_in_name_keep_their_own_states(server, how):
    def change_to(*names):
        getattr(server, how)(*(GUESSING.replace("guessing", name) for name in names), MARKER, PAGES)
        return [watched(server, name)["firing"] for name in names]

    server.start(GUESSING.replace("guessing", "day"), GUESSING.replace("guessing", "night"), PAGES)
    server.send_lines(*guesses(20))
    pages(server, 2)
    assert change_to("night") == [1]
    assert change_to("day", "night") == [0, 1]
    assert change_to("dusk", "day") == [1, 0]
    assert states(settled_pages(server))[2:] == [("day", "resolved")]


def test_a_host_heard_before_a_kill_falls_silent_and_is_forgotten(server):
    server.start(GONE, PAGES)
    server.send_lines("<14>Jan 12 09:00:00 old1 cron[1]: tick")
    crash(server)
    server.start()
    [page] = wait_until(lambda: server.send_lines("<14>Jan 12 09:00:00 web1 cron[1]: tick")
                        or [page for page in pages(server) if "old1" in page["message"]])
    assert page["fields"]["state"] == "firing"
    assert "no group" in alert(server, "forget", "gone", "old2", status=1)
    assert 'did you mean "gone"' in alert(server, "forget", "gome", "old1", status=1)
    assert "all those" in alert(server, "forget", "gone", *["old1"] * 40, "old2", status=1)
    assert alert(server, "forget", "gone", "old1") == "forgot 1 group\n"
    server.kill()
    server.start()
    assert "old1" not in alert(server)


def test_neither_downtime_nor_a_step_of_the_clock_is_silence_or_a_burst(server):
    clock = FakeClock(server.folder)
    server.start(GONE.replace("3s", "10m"), GUESSING, MARKER, PAGES, env=clock.environment)
    server.send_lines("<14>Jan 12 09:00:00 web1 cron[1]: tick", *guesses(19))
    for offset in "+2h", "-3h", "+1d":
        assert settled_pages(server) == []
        clock.set(offset)
    server.stop()
    clock.set("+9d")
    server.start(env=clock.environment)
    server.send_lines(*guesses(1))
    assert settled_pages(server) == [] and watched(server, "gone")["watched"] == 1
    server.send_lines(*guesses(19))
    assert states(settled_pages(server)) == [("guessing", "firing")]


def test_a_stuck_sink_is_paged_through_the_spool_that_it_has_filled(server, held_port):
    stuck = f"[sink upstream]\ntype = syslog\nto = tcp://127.0.0.1:{held_port}\n"
    own = "[alert own]\nquery = input = logpond\nwhen = count >= 1 in 1m by kind, subject\n"
    everything = "[alert everything]\nquery = app = logpond\n"
    server.start(own, everything, stuck, PAGES, "[server]\nspool-size = 256K\n")
    with server.connect() as client:
        client.setblocking(False)

        def is_full():
            """Sends on, since compression may make some room at any time."""
            try:
                client.send(f"{noise(8000, time.time_ns())}\n".encode())
            except BlockingIOError:
                pass
            return server.status()["not_reading"]
        wait_until(lambda: is_full() and {page["fields"].get("kind") for page in pages(server)}
                   >= {"sink_stuck", "not_reading"})
        assert {page["app"] for page in pages(server)} == {"own"}
        assert 'sink "upstream" is stuck' in " ".join(messages(pages(server)))
        assert all(text.endswith(". See: logpond status") for text in messages(pages(server)))
        answer = alert(server, "test", "own", status=1)
        assert "sink pages: took it" in answer and "sink upstream: is stuck" in answer
        assert sum(page["fields"].get("test") is True for page in pages(server)) == 1
        wait_until(is_full)
        server.kill()


def test_check_warns_of_an_alert_that_nobody_hears_and_keeps_the_name_alerts(server):
    server.configure(GUESSING, MARKER, JSON_SINK + "match = input = alerts app = marker\n")
    warnings = logpond("check", "-c", server.config).stderr
    assert warnings.count("\n") == 1 and 'no sink takes the alert "guessing"' in warnings
    server.start()
    assert "no sink takes" in alert(server, "test", "guessing", status=1)
    assert alert(server, "test", "marker") == "sink json: took it\n"
    server.configure("[input alerts]\nlisten = tcp://127.0.0.1:0\n", JSON_SINK)
    assert "another name" in logpond("check", "-c", server.config, status=2).stderr


def test_the_recipes(server, held_port):
    mail = server.folder / "mail"
    mail.write_text("#!/bin/sh\ncat >>mailbox\n")
    mail.chmod(0o755)
    text = "".join((ROOT / f"conf/recipes/alerts{name}.ini").read_text()
                   for name in ("", "-chat", "-mail"))
    with HttpReceiver("each") as chat:
        text = text.replace("https://chat.example.org", chat.url).replace("silent 10m", "silent 2s")
        server.start(make_local(text, server.folder),
                     f"[sink upstream]\ntype = syslog\nto = tcp://127.0.0.1:{held_port}\n",
                     env={"PATH": f"{server.folder}:{os.environ['PATH']}"})
        server.send_lines(*guesses(20), *['<11>Jan 12 09:00:00 db1 shop[1]: "no" disk'] * 100)
        log = server.folder / "var/log/logpond/alerts/alerts.log"
        wanted = "192.0.2.7", "disk", "silent", '"upstream'
        for read in (chat.messages, lambda: read_lines(log),
                     lambda: read_lines(server.folder / "mailbox")):
            wait_until(lambda: all(word in " ".join(read()).replace("\\", "") for word in wanted),
                       lambda: str(read()))


def test_a_chat_that_was_away_gets_its_pages_from_among_a_backlog(server):
    with HttpReceiver("each") as chat:
        chat.awake.clear()
        server.start(GUESSING, "[server]\nspool-size = 32M\n",
                     f"[sink chat]\ntype = http\nprotocol = each\nurl = {chat.url}\n"
                     "match = input = alerts\nformat = {fields.ip}\ntimeout = 10m\n")
        for number in range(3):
            server.send_lines(*guesses(20, f"192.0.2.{number}"))
            wait_until(lambda: server.status()["spool"]["records"] == number * 5021 + 21)
            server.send_lines(*[f"<14>web1 app: {'nothing ' * 110}"] * 5000)
        chat.awake.set()
        wait_until(server.is_caught_up)
        assert [text.strip() for text in chat.messages()] == [f"192.0.2.{n}" for n in range(3)]
        [sink] = server.status()["sinks"]
        assert (sink["delivered"], sink["filtered"], sink["skipped"]) == (3, 15_060, 0)


def test_a_kill_repeats_only_the_page_that_the_chat_has_not_answered(server):
    with HttpReceiver("each") as chat:
        def hang_after_this_answer(_):
            if len(chat.requests) == 2:
                chat.awake.clear()

        chat.answer = hang_after_this_answer
        server.start(GUESSING, f"[sink chat]\ntype = http\nprotocol = each\nurl = {chat.url}\n"
                     "match = input = alerts\nformat = {fields.ip}\ntimeout = 10m\n")
        server.send_lines(*(line for ip in "abc" for line in guesses(20, ip)))
        wait_until(lambda: len(chat.requests) == 3)
        server.kill()
        chat.awake.set()
        server.start()
        wait_until(lambda: len(chat.requests) > 3 and server.is_caught_up())
        assert [request.body.decode().strip() for request in chat.requests] == [*"abcc"]


def test_pages_from_amid_a_flood_all_arrive_and_the_rest_is_counted(server):
    """The sink leaps over the records between them, also in the segment that is being written."""
    server.start(GUESSING, MARKER, PAGES)
    for number in range(6):
        server.send_lines(*["<14>web1 app: nothing"] * 30_000, *guesses(20, f"192.0.2.{number}"))
    assert sorted(page["fields"]["ip"] for page in settled_pages(server)) == [
        f"192.0.2.{number}" for number in range(6)]
    wait_until(server.is_caught_up)
    [sink] = server.status()["sinks"]
    assert (sink["delivered"], sink["filtered"], sink["skipped"]) == (7, 6 * 30_020 + 1, 0)


@needs_ordinary_build
def test_power_cuts_neither_lose_nor_double_a_page(tmp_path):
    """The records come from a followed file, which is read again as far as a cut has lost it."""
    source = tmp_path / "app.log"
    with machine_in(tmp_path / "machine", "alerts") as machine:
        server, disk = machine.server, machine.disk
        machine.logs_get_holes = False
        alerts = "".join(f"[alert a{n}]\nquery = app = job{n}\nwhen = count >= 2 in 1h\n"
                         for n in range(5))
        server.configure(alerts, MARKER, PAGES, DEFAULT_INPUT, f"[input files]\nfiles = {source}\n")
        for turn in range(6):
            with source.open("ab") as file:
                file.write(as_lines(f"<14>web1 job{n}[1]: failed {turn}" for n in (turn - 1, turn)))
            calls = machine.random.randint(8, 30)
            server.launch(env=disk.environment(only="*/spool/*", kill=calls))
            wait_until(lambda: server.process.poll() is not None or
                       server.said("is listening on") and len(pages(server)) >= turn)
            with disk.between_calls():
                server.process.kill()
                server.wait()
            disk.lose_power(machine.fate)
        server.start(env=disk.environment())
        pages(server, 5)
        assert sorted(states(settled_pages(server))) == [(f"a{n}", "firing") for n in range(5)]
        server.stop()
