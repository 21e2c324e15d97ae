"""`logpond alert try` on imported history."""

import pytest
from harness import logpond


def test_an_alert_is_tried_on_history_with_no_server(tmp_path):
    config = tmp_path / "logpond.ini"
    config.write_text(f"""[server]
state-dir = {tmp_path}/state
[input net]
listen = tcp://127.0.0.1:0
[alert guessing]
query = "failed password" | extract "from {{ip}} port"
when = count >= 20 in 5m by ip
[sink records]
type = store
path = {tmp_path}/records
""")
    line = "2024-03-01T{}Z web1 sshd[9]: Failed password for root from {} port 22\n"
    (tmp_path / "auth.log").write_text(
        "".join(line.format(f"09:{2 * n:02}:00", "192.0.2.8") for n in range(30))
        + "".join(line.format(f"11:00:{n:02}", "192.0.2.7") for n in range(30)))
    logpond("import", "-c", config, tmp_path / "auth.log")

    fired, resolved = logpond("alert", "-c", config, "try", "Guessing").stdout.splitlines()
    assert ":19.000000" in fired and "is firing for ip = 192.0.2.7: 20 records" in fired
    assert ":40.000000" in resolved and "is resolved for ip = 192.0.2.7" in resolved
    assert not logpond("alert", "-c", config, "try", "guessing", "--since", "1d").stdout
    assert "guessing" in logpond("alert", "-c", config, "try", "guesing", status=2).stderr


def notes_of_trial(folder, alert, *lines):
    """What a trial of the alert on those messages says besides its notices and its counts."""
    config = folder / "logpond.ini"
    config.write_text(f"[server]\nstate-dir = state\n[input net]\nlisten = tcp://127.0.0.1:0\n"
                      f"[sink records]\ntype = store\npath = records\n[alert a]\n{alert}\n")
    (folder / "old.log").write_text(
        "".join(f"2024-03-01T09:00:00Z web1 shop[9]: {line}\n" for line in lines))
    logpond("import", "-c", config, folder / "old.log")
    said = logpond("alert", "-c", config, "try", "a").stderr
    return [line for line in said.splitlines() if not line.startswith("Records that passed")]


def test_a_trial_says_that_own_troubles_have_no_history(tmp_path):
    [note] = notes_of_trial(tmp_path, "query = input = logpond", "started")
    assert "never stored" in note and "logpond status" in note


@pytest.mark.parametrize("alert, query", [
    ("query = | extract pairs | where took > 500", "| extract pairs | where took > 500"),
    ("query = | extract pairs\nwhen = max(used) > 90 in 5m by host",
     "| extract pairs | stats max(used) by host"),
    ("query = | extract pairs\nwhen = p95(tok) > 90 in 5m", "| extract pairs | stats p95(tok)"),
    ("when = count >= 1 in 5m by hots", "| stats count by hots"),
    ("when = silent 5m by host, ap", "| stats count by host, ap")])
def test_a_trial_warns_as_a_search_does(tmp_path, alert, query):
    [note] = notes_of_trial(tmp_path, alert, "took=9000ms used=99%")
    assert note == logpond("search", "-c", tmp_path / "logpond.ini", query).stderr.strip()


def test_a_trial_does_not_warn_of_durations_that_the_alert_reads(tmp_path):
    assert not notes_of_trial(tmp_path, "query = | extract pairs\nwhen = max(took) > 1s in 5m",
                              "took=9s", "took=20")
