"""A sink with when-full = skip stops no sender, whichever other sinks are stuck beside it."""

from harness import noise, read_lines, wait_until

SPOOL = "[server]\nspool-size = 256K"
THINNED = 2  # a flag in a segment's header


def sink(name, *lines):
    """It is stuck until let_go, or until there is a file NAME.go."""
    return "\n".join([f"[sink {name}]", "type = program", "format = {message}", "wait = 1ms",
                      f"command = sh -c '[ -e go -o -e {name}.go ] || exit 75; cat >> {name}.log'",
                      *lines])


def let_go(server):
    (server.folder / "go").touch()
    wait_until(server.is_caught_up)


def send(server, numbers):
    """One line in a hundred is an error."""
    server.send_lines(*(f"<{14 if n % 100 else 11}>{n} {noise(200, n)}" for n in numbers))


def delivered(server, name):
    return [int(line.split()[0]) for line in read_lines(server.folder / f"{name}.log")]


def test_it_gives_up_the_segments_that_it_shares_with_a_sink_that_wants_little(server):
    server.start(SPOOL, sink("all", "when-full = skip"), sink("errors", "match = severity >= err"))
    send(server, range(6000))  # five times the spool
    let_go(server)
    assert delivered(server, "errors") == list(range(0, 6000, 100))
    got = delivered(server, "all")
    assert got == sorted(set(got)) and got[-1] == 5999
    skipping, waiting = server.status()["sinks"]
    assert (skipping["filtered"], waiting["skipped"]) == (0, 0)
    assert 0 < 6000 - len(got) == skipping["skipped"] == server.status()["losses"]["skipped"]


def test_segments_that_were_thinned_for_both_before_a_restart_are_given_up_too(server):
    errors = sink("errors", "match = severity >= err")
    server.start(SPOOL, sink("all"), errors)
    send(server, range(900))
    wait_until(lambda: any(path.read_bytes()[56] & THINNED
                           for path in server.folder.glob("state/spool/0000000000000000.seg")))
    server.restart(SPOOL, sink("all", "when-full = skip"), errors)
    send(server, range(900, 3000))
    let_go(server)
    assert delivered(server, "errors") == list(range(0, 3000, 100))


def test_it_gives_up_nothing_if_that_would_make_no_room(server):
    sinks = sink("all", "when-full = skip"), sink("most", "exclude = severity >= crit")
    server.start(SPOOL, *sinks)
    send(server, range(900))
    server.reload("[server]\nspool-size = 64K", *sinks)
    let_go(server)
    assert delivered(server, "all") == list(range(900))


def test_what_it_kept_in_a_full_spool_is_thinned_again_once_the_other_sink_recovers(server):
    sinks = sink("all"), sink("errors", "match = severity >= err", "when-full = skip")
    server.start(SPOOL, *sinks)
    send(server, range(899))
    send(server, [899])  # so that no large batch is left in the open segment
    server.reload("[server]\nspool-size = 64K", *sinks)
    wait_until(lambda: server.status()["spool"]["bytes"] < 900 * 200)  # it is thinned for both
    (server.folder / "all.go").touch()
    wait_until(lambda: server.status()["spool"]["bytes"] < 32 * 1024)
    let_go(server)
    assert delivered(server, "errors") == list(range(0, 900, 100))
