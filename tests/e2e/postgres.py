"""A real PostgreSQL with a folder and a port of its own, and a proxy that breaks commits."""

import json
import os
import pwd
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from harness import TIMEOUT, environment, wait_until

PASSWORD = "s3cret/p@ss"


def find_programs():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"),
                   key=lambda path: float(path.parts[-3])) or [shutil.which("initdb")]
    assert found[-1], "postgresql is missing; run `make deps-all`"
    return Path(found[-1]).resolve().parent


class Postgres:
    """Use it in a `with`. `port` must be kept free for it, as the fixture held_port does.

    With a `primary` it is a standby of that, which lags until it is started."""

    def __init__(self, port, primary=None):
        self.port = port
        self.primary = primary
        self.programs = find_programs()
        self.process = None
        self.frozen = []
        # It refuses to run as root, and no other user can enter pytest's folders.
        self.folder = Path(tempfile.mkdtemp(prefix="logpond-postgres-"))
        self.options = {"cwd": self.folder, "env": {
            name: value for name, value in environment().items() if not name.startswith("PG")}}
        if os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            os.chown(self.folder, user.pw_uid, user.pw_gid)
            self.options.update(user=user.pw_uid, group=user.pw_gid, extra_groups=[])

    def __enter__(self):
        if self.primary:
            subprocess.run([self.programs / "pg_basebackup", "--no-sync", "--checkpoint=fast",
                            "--write-recovery-conf", "--pgdata=data", "-d", self.primary.url()],
                           check=True, **self.options)
            return self
        subprocess.run([self.programs / "initdb", "--no-sync", "--auth=trust", "--username=admin",
                        "--encoding=UTF8", "--locale=C", "data"], check=True,
                       stdout=subprocess.DEVNULL, **self.options)
        (self.folder / "data/pg_hba.conf").write_text(
            "host all guarded 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n"
            "host replication all 127.0.0.1/32 trust\n")
        self.start()
        return self

    def __exit__(self, *_):
        if self.process:
            self.thaw()
            self.stop(signal.SIGQUIT)
        with suppress(FileNotFoundError):
            print((self.folder / "log").read_text(errors="replace")[-4000:])  # shown on a failure
        shutil.rmtree(self.folder)

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [self.programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port),
                 "-k", ""], stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.options)
        wait_until(lambda: self.psql("SELECT 1").returncode == 0)

    def stop(self, how=signal.SIGINT):
        """SIGQUIT is a crash: nothing is written out, and the next start recovers."""
        self.process.send_signal(how)
        self.process.wait(TIMEOUT)
        self.process = None

    def promote(self):
        self.start()
        assert self.run("SELECT pg_promote()") == "t"

    def offer_tls(self, certificate):
        for source, name in (certificate.cert, "server.crt"), (certificate.key, "server.key"):
            copy = Path(shutil.copy(source, self.folder / "data" / name))
            copy.chmod(0o600)
            os.chown(copy, self.options.get("user", -1), -1)
        self.run("ALTER SYSTEM SET ssl = on")
        self.stop()
        self.start()

    def freeze(self):
        """Leaves its connections open, with nobody to answer."""
        backends = self.column(
            "SELECT pid FROM pg_stat_activity WHERE application_name = 'logpond'")
        self.frozen = [self.process.pid, *backends]
        self.signal_frozen(signal.SIGSTOP)

    def thaw(self):
        self.signal_frozen(signal.SIGCONT)
        self.frozen = []

    def signal_frozen(self, how):
        for pid in self.frozen:
            with suppress(ProcessLookupError):
                os.kill(pid, how)

    def url(self, user="admin", port=None, database="postgres"):
        return f"postgresql://{user}@127.0.0.1:{port or self.port}/{database}?sslmode=disable"

    def sink(self, **parts):
        return f"[sink db]\ntype = postgresql\nurl = {self.url(**parts)}\n"

    def psql_command(self):
        return [self.programs / "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", self.url()]

    def psql(self, sql):
        return subprocess.run([*self.psql_command(), "-c", sql], capture_output=True,
                              encoding="utf-8", timeout=TIMEOUT, **self.options)

    def run(self, sql):
        result = self.psql(sql)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def rows(self, query="SELECT * FROM records ORDER BY id"):
        return json.loads(self.run(f"SELECT coalesce(json_agg(q), '[]') FROM ({query}) q"))

    def column(self, query):
        return json.loads(self.run(f"SELECT to_json(ARRAY({query}))"))

    def count(self):
        """How many records it holds, which is 0 until it has the table."""
        return int(self.psql("SELECT count(*) FROM records").stdout or 0)

    def messages(self, count=0):
        """In order of arrival, once there are at least `count`."""
        wait_until(lambda: self.count() >= count, lambda: f"{self.count()} of {count} arrived")
        return self.column("SELECT message FROM records ORDER BY id") if self.count() else []


class CommitBreaker:
    """A proxy that hangs up on its client once, where the client sends `marker` after a COPY.

    What the client sent then is held back until release(), and the answer is dropped."""

    def __init__(self, port, marker=b"COMMIT"):
        self.target = ("127.0.0.1", port)
        self.marker = marker
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.broken = threading.Event()
        self.released = threading.Event()
        self.release = self.released.set

    def __enter__(self):
        threading.Thread(target=self.accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.release()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self):
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                threading.Thread(target=self.relay, args=[client], daemon=True).start()

    def relay(self, client):
        with suppress(OSError), client, socket.create_connection(self.target) as server:
            has_copied = False
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                has_copied |= b"PGCOPY" in data
                if has_copied and self.marker in data and not self.broken.is_set():
                    break
                (server if source is client else client).sendall(data)
            self.broken.set()
            client.shutdown(socket.SHUT_RDWR)
            self.released.wait()
            server.sendall(data)
            server.recv(1 << 16)
