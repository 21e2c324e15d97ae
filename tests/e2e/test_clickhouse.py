"""The recipe for ClickHouse, against a real server."""

import json
import re
import subprocess
from contextlib import suppress
from http.client import HTTPConnection

import pytest
from harness import BUILD, TIMEOUT, numbered, pick, wait_until
from shipped import ROOT

pytestmark = pytest.mark.peers

SETTINGS = """<yandex>
<logger><console>1</console><level>fatal</level></logger>
<listen_host>127.0.0.1</listen_host><http_port>{port}</http_port>
<path>./</path><mark_cache_size>1000000</mark_cache_size><users_config>config.xml</users_config>
<profiles><default/></profiles><quotas><default/></quotas>
<users><default><profile>default</profile><quota>default</quota><password>sesame</password>
<networks><ip>127.0.0.1</ip></networks></default></users>
</yandex>"""


@pytest.fixture
def clickhouse(tmp_path_factory, held_port):
    """Starts it on held_port, and gives a function that runs a statement."""
    def query(statement):
        connection = HTTPConnection("127.0.0.1", held_port, TIMEOUT)
        connection.request("POST", "/?password=sesame", statement)
        with connection.getresponse() as reply:
            text = reply.read().decode()
        connection.close()
        assert reply.status == 200, text
        return text

    def is_up():
        assert process.poll() is None
        with suppress(ConnectionError):
            return query("SELECT 1")

    folder = tmp_path_factory.mktemp("clickhouse")
    (folder / "config.xml").write_text(SETTINGS.format(port=held_port))
    with subprocess.Popen([BUILD / "clickhouse/run", "--config-file=config.xml"],
                          cwd=folder) as process:
        try:
            wait_until(is_up)
            yield query
        finally:
            process.kill()


def test_records_outlast_a_wrong_password_and_a_missing_table(server, clickhouse, held_port):
    recipe = (ROOT / "conf/recipes/clickhouse.ini").read_text()
    password = server.folder / "clickhouse.password"
    password.write_text("wrong\n")
    server.start(recipe.replace("clickhouse.example.org:8123", f"127.0.0.1:{held_port}")
                 .replace("# header", "header").replace("user = logpond", "user = default"))
    text = "it's \"x\"\\'); DROP TABLE logs\n\x1b é"
    server.send_lines(json.dumps({"msg": text, "level": "error", "hostname": 'web"1', "app": "shop",
                                  "time": "2026-03-04T05:06:07Z", "user": {"id": 7}}),
                      *(sent := numbered(20_000)))
    server.wait_to_say("is stuck.*401; check the token, password")

    password.write_text("sesame\n")
    server.reload()
    server.wait_to_say("is stuck.*404: .*logs doesn't exist")
    clickhouse("".join(re.findall(r"(?m)^#   (.*)", recipe)))
    wait_until(server.is_caught_up)
    stored = clickhouse("SELECT message FROM logs WHERE app = '-'").splitlines()
    assert sorted(stored) == sorted(sent)
    row = json.loads(clickhouse("SELECT *, toUInt32(time) AS second FROM logs WHERE app = 'shop' "
                                "FORMAT JSONEachRow"))
    assert pick(row, "message", "host", "severity", "second", "fields") == (
        text, 'web"1', "err", 1772600767, '{"user.id":7}')
