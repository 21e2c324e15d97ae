"""The HTTP sink, into the HTTP input of another logpond or of its own."""

import json

import pytest
from harness import JSON_SINK, Server, pick

LINES = [
    *(f"<{32 + severity}>1 2026-03-04T05:06:07.000089Z web1 sshd 42 login - level {severity}"
      for severity in range(8)),
    '<14>1 2026-03-04T05:06:07Z web1 app - - [order@1 id="7"] paid',
    '<14>1 2026-03-04T05:06:07Z web1 app - - - {"host":"other","n":1}',
    '<14>1 2026-03-04T05:06:07Z web1 app - - - {"msg":"inner","trace_id":"%s"}' % ("ef" * 16),
    "<14>1 2026-03-04T05:06:07Z web1 app - - - <9>Mar  4 05:06:07 db1 su[1]: quoted",
    "<11>1 2026-03-04T05:06:07Z web1 - - - - 2020-01-01T00:00:00Z INFO no app",
    json.dumps({"msg": 'two\nlines "é"', "level": "warn", "hostname": "web2", "app": "shop",
                "user": {"id": 7}, "ok": True, "took": 1.5, "tags": ["a", {"b": None}],
                "trace_id": "ab" * 16, "span_id": "cd" * 8}),
    '<35>1 2026-03-04T05:06:07Z web1 app 42 login [host name="h"][service name="s"]'
    '[process pid="7"] fields with the keys that OTLP has for names',
    '<35>1 2026-03-04T05:06:07Z web1 app 42 login - {"msgid":"m","facility":"mail","level":"err"}',
]


def kept(server):
    """The input adds a bulk's index as a field."""
    return [(*pick(record, "time", "host", "facility", "severity", "app", "pid", "msgid"),
             record["message"],
             {key: value for key, value in record.get("fields", {}).items() if key != "_index"})
            for record in server.records(len(LINES))]


@pytest.mark.parametrize("protocol", ["lines", "each", "otlp", "elasticsearch"])
def test_another_logpond_gets_the_same_records(server, tmp_path_factory, protocol):
    central = Server(tmp_path_factory.mktemp("central"))
    (central.folder / "token").write_text("a-token-that-is-long-enough\n")
    central.start("[input main]\nlisten = http://127.0.0.1:0\ntoken-file = token", JSON_SINK)
    try:
        server.start(f"[sink out]\ntype = http\nprotocol = {protocol}\nurl = {central.url('http')}",
                     f"token-file = {central.folder}/token", JSON_SINK)
        server.send_lines(*LINES)
        assert kept(central) == kept(server)
    finally:
        central.stop()


def test_its_own_input_is_refused_though_the_settings_do_not_show_the_loop(server, held_port):
    server.start("[input main]\nlisten = tcp://127.0.0.1:0",
                 f"[input own]\nlisten = http://127.0.0.1:{held_port}",
                 f"[sink out]\ntype = http\nurl = http://127.0.0.1:{held_port}",
                 "exclude = input = other", JSON_SINK)
    server.send_lines("once")
    server.wait_to_say("is stuck.*would go round for ever")
    assert len(server.records(1)) == 1
