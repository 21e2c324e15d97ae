"""Filters on JSON that is oddly placed, repeats its keys, or is broken."""

import pytest

from harness import JSON_SINK, logpond, messages, wait_for, read_rows

HEADER = "<11>Mar  4 05:06:07 web1 "


@pytest.mark.parametrize("line", [
    HEADER + 'app:{"role":"admin"}',
    HEADER + 'app:@cee:{"role":"admin"}',
    '<11>Mar  4 05:06:07 app:{"role":"admin"}',
    HEADER + 'app[main]:{"role":"admin"}',
    '<11>app:{"role":"admin"}',
    HEADER + 'app: {"role":"guest","role":"admin"}',
    HEADER + 'app: {"user.role":"guest","user":{"role":"admin"}}',
    '<11>1 - web1 app - - [user role="guest" role="admin"] hello',
])
def test_exclude_finds_a_field_wherever_it_is(server, line):
    server.start(JSON_SINK + "\nexclude = fields.role = admin or fields.user.role = admin")
    server.send_lines(line, line.replace("admin", "other"))
    [record] = server.records(1)
    assert "other" in record["fields"].values() and record["app"] == "app"


def test_an_object_is_there_if_it_has_members(server):
    server.start(JSON_SINK + "\nexclude = fields.secret = *")
    bodies = ['{"secret":{"key":1}}', '{"secrets":{"key":1}}']
    server.send_lines(*(HEADER + "app: " + body for body in bodies))
    assert messages(server.records(1)) == bodies[1:]


def test_broken_json_is_judged_if_it_plainly_lacks_the_key(server):
    server.start(JSON_SINK + "\nmatch = severity >= err\nexclude = fields.user.password = *")
    broken = '{"agent":"a "quoted" b",%s}'
    plain = broken % '"status":500'
    hiding = ['"user":{"password":1}', r'"user":{"passwor\u0064":1}', '"level":"debug"']
    server.send_lines(*(HEADER + "app: " + broken % rest for rest in hiding),
                      HEADER + "app: " + plain)
    assert messages(server.records(1)) == [plain]


@pytest.mark.parametrize("text", ["app = shop", "severity = crit", "host = web2 and quoted"])
def test_search_counts_an_undecided_record_that_the_index_would_pass_over(server, text):
    server.start("[sink db]\ntype = sqlite\npath = logs.db")
    server.send_lines('{"a":"b "quoted" c","app":"shop","level":"crit","host":"web2"}', "plain")
    wait_for(2, read_rows, server.folder / "logs.db")
    server.restart()
    found = logpond("search", "-c", server.config, text)
    assert found.stdout == "" and "1 record" in found.stderr
