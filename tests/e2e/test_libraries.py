"""The heavy libraries are loaded only by the commands that call them."""

import re
import signal

import pytest
from harness import BUILD, LOGPOND, logpond, run, wait_until


def test_the_program_is_linked_to_none_of_them():
    lazy = re.findall(r'"(.*)"', (BUILD / "lazy_sonames.h").read_text())
    linked = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", LOGPOND).stdout)
    assert "libssl.so.3" in lazy and "libc.so.6" in linked
    assert not set(linked) & set(lazy), "give each function a line in its header in src/library"


@pytest.mark.parametrize("command", ["check", "serve"])
def test_one_that_cannot_be_loaded_stops_only_what_may_need_it(server, command):
    (server.folder / "libssl.so.3").write_text("")
    spoilt = {"LD_LIBRARY_PATH": server.folder}
    server.configure()
    refusal = logpond(command, "-c", server.config, env=spoilt, status=1).stderr
    assert re.search(r"cannot load .*libssl.so.3.*; install the package", refusal)
    assert "hello" in logpond("explain", "-c", server.config, input="hello\n", env=spoilt).stdout


def test_a_server_loads_a_sinks_library_only_for_such_a_sink(server):
    (server.folder / "libcurl.so.4").write_text("")
    server.configure()
    server.start(env={"LD_LIBRARY_PATH": server.folder})
    server.configure("[sink out]\ntype = http\nurl = http://127.0.0.1:1")
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: server.said("install the package"))


def test_a_search_loads_no_keys(server):
    (server.folder / "libssl.so.3").write_text("")
    (server.folder / "server.pem").write_text("")
    store = "[sink records]\ntype = store\npath = records"
    server.configure(store)
    logpond("import", "-c", server.config, "-", input="hello\n")
    server.configure(store, "[input safe]\nlisten = tls://127.0.0.1:0\ncert = server.pem",
                     "[web]\nlisten = 127.0.0.1:0\ncert = server.pem")
    found = logpond("search", "-c", server.config, env={"LD_LIBRARY_PATH": server.folder})
    assert "hello" in found.stdout
