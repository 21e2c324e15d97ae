"""A made-up site's syslog traffic, in which no stretch repeats. Usage: traffic.py RECORDS [SEED]

One sample that is sent again and again would flatter a compressing store. Here 200 hosts in six
roles write RFC 3164 records at 2,000 a second of their own time. Hosts, users, addresses and paths
are skewed as real ones are, and request ids are random. A tenth of the records have a JSON body.
One record in a million holds the word `zugzwang`.
"""

import itertools
import sys
import time
from random import Random
from typing import Callable, Iterator, Sequence, TypeVar

START = 1_768_208_400  # 2026-01-12T09:00:00Z
RECORDS_A_SECOND = 2_000

NOUNS = ("order invoice cart user session payment refund stock price coupon address review parcel "
         "token report export image search basket wallet ledger tenant device quota shard lease "
         "job queue").split()
VERBS = ("loaded stored updated expired rejected queued retried cached merged removed locked "
         "released").split()
ENDINGS = ["in {} ms", "for tenant {}", "after {} attempts", "with {} entries", "at offset {}",
           "from the primary", "by the nightly sweep", "while the pool had {} idle connections",
           "and will be checked again in {} s"]
NAMES = ["ann", "bo", "cy", "dee", "eli", "müller", "kim"]
SYSTEMS = ["Windows NT 10.0; Win64; x64", "X11; Linux x86_64", "Android 15"]
ROLES = {"web": 40, "app": 100, "lb": 4, "fw": 6, "mail": 4, "util": 46}

Value = TypeVar("Value")
Line = tuple[int, str]  # the priority, and what follows the time


class Traffic:
    def __init__(self, seed: int) -> None:
        self.pick = Random(seed)
        self.bits = self.pick.getrandbits
        n, choice, skewed = self.below, self.pick.choice, self.skewed
        self.client = skewed([f"10.{n(256)}.{n(256)}.{1 + n(254)}" for _ in range(50_000)])
        self.user = skewed([choice(NAMES) + str(k) for k in range(5_000)])
        self.path = skewed([
            f"/{choice(['api/v2', 'api/v1', 'shop', 'static'])}/{choice(NOUNS)}s"
            + choice(["", f"/{n(10**6)}", f"/{n(10**6)}/{choice(NOUNS)}", f"?page={n(40)}"])
            for _ in range(20_000)])
        self.agent = skewed([f"Mozilla/5.0 ({system}) AppleWebKit/537.36 "
                             f"Chrome/{140 - k}.0.{n(9999)}.{n(200)} Safari/537.36"
                             for k in range(30) for system in SYSTEMS])
        self.sentence = skewed([
            (choice([6] * 16 + [7, 7, 4, 3]),
             f"org.example.{noun}.{noun.title()}{choice(['Service', 'Store', 'Worker'])} - "
             f"{noun} {{}} {choice(VERBS)} {choice(ENDINGS)}")
            for noun in self.pick.choices(NOUNS, k=600)])
        self.status = skewed([200] * 12 + [304, 200, 404, 302, 200, 500, 403, 502])
        self.port = skewed([22, 23, 443, 80, 3389, 445, 8080, 5060, 25, 53, *range(1024, 3000)])
        self.host = {role: skewed([f"{role}-{k:02}" for k in range(1, count + 1)])
                     for role, count in ROLES.items()}
        self.pids: dict[str, int] = {}
        self.set_clock(0)

    def below(self, limit: int) -> int:
        return int(self.pick.random() * limit)

    def skewed(self, values: Sequence[Value]) -> Callable[[], Value]:
        """Draws from the values, the k-th in proportion to 1/k."""
        weights = list(itertools.accumulate(1 / k for k in range(1, len(values) + 1)))

        def draws() -> Iterator[Value]:
            while True:
                yield from self.pick.choices(values, cum_weights=weights, k=10_000)
        return draws().__next__

    def took(self) -> int:
        return int(self.pick.lognormvariate(3.2, 1.1))

    def daemon(self, role: str, name: str) -> str:
        tag = f"{self.host[role]()} {name}"
        if tag not in self.pids:
            self.pids[tag] = 300 + self.below(60_000)
        return f"{tag}[{self.pids[tag]}]:"

    def set_clock(self, second: int) -> None:
        clock = time.gmtime(START + second)
        self.stamp = time.strftime("%b %e %H:%M:%S", clock)
        self.web_stamp = time.strftime("%d/%b/%Y:%H:%M:%S", clock)
        self.iso_stamp = time.strftime("%Y-%m-%dT%H:%M:%S", clock)
        self.uptime = 81_000 + second
        self.newest_pid = 1_000 + second * 7 % 60_000

    def access(self) -> Line:
        n, code = self.below, self.status()
        return 190, (f'{self.host["web"]()} nginx: {self.client()} - - [{self.web_stamp} +0000] '
                     f'"{"POST" if n(8) == 0 else "GET"} {self.path()} HTTP/1.1" {code} '
                     f'{self.took() * 97 + n(97) if code == 200 else 153} "-" "{self.agent()}"')

    def proxy(self) -> Line:
        n, ms = self.below, self.took()
        return 134, (f'{self.daemon("lb", "haproxy")} {self.client()}:{32768 + n(28000)} '
                     f'[{self.web_stamp}.{n(1000):03}] https~ shop/{self.host["web"]()} '
                     f'0/0/{n(3)}/{ms}/{ms + n(4)} {self.status()} {self.took() * 97} - - ---- '
                     f'{200 + n(30)}/{190 + n(9)}/{n(9)}/{n(3)}/0 0/0 "GET {self.path()} HTTP/1.1"')

    def java(self) -> Line:
        severity, text = self.sentence()
        return 136 + severity, (f"{self.daemon('app', 'shop')} [worker-{self.below(16)}] "
                                f"{text.format(self.below(10**6), self.took())}")

    def logfmt(self) -> Line:
        priority, level, outcome = ((147, "error", "refused") if self.below(50) == 0
                                    else (150, "info", "stored"))
        return priority, (f'{self.daemon("app", "billing")} level={level} msg="invoice {outcome}" '
                          f'request={self.bits(64):016x} user={self.user()} took={self.took()}ms')

    def json_body(self) -> Line:
        code = self.status()
        return 158, (f'{self.daemon("app", "api")} '
                     f'{{"time":"{self.iso_stamp}.{self.below(1000):03}Z",'
                     f'"level":"{"error" if code >= 500 else "info"}","msg":"request done",'
                     f'"trace":"{self.bits(128):032x}","user":"{self.user()}",'
                     f'"path":"{self.path()}","status":{code},"ms":{self.took()}}}')

    def packet(self) -> Line:
        n = self.below
        return 4, (f"{self.host['fw']()} kernel: [{self.uptime}.{n(10**6):06}] drop IN=eth0 OUT= "
                   f"SRC={self.client()} DST=192.0.2.{1 + n(30)} LEN={40 + 4 * n(6)} TOS=0x00 "
                   f"TTL={45 + n(20)} ID={n(65536)} PROTO=TCP SPT={32768 + n(28000)} "
                   f"DPT={self.port()} WINDOW=1024 SYN")

    def login(self) -> Line:
        return 38, (f"{self.host['util']()} sshd[{self.newest_pid}]: "
                    f"{'Failed password' if self.below(3) else 'Accepted publickey'} for "
                    f"{self.user()} from {self.client()} port {32768 + self.below(28000)} ssh2")

    def letter(self) -> Line:
        return 22, (f"{self.daemon('mail', 'postfix/smtp')} {self.bits(40):010X}: "
                    f"to=<{self.user()}@example.org>, relay=mx.example.org[192.0.2.25]:25, "
                    f"delay={self.took() / 100}, dsn=2.0.0, "
                    f"status=sent (250 2.0.0 Ok: queued as {self.bits(40):010X})")

    def chore(self) -> Line:
        choice = self.pick.choice
        if self.below(2):
            return 30, (f"{self.host['util']()} systemd[1]: {choice(['Starting', 'Finished'])} "
                        f"{choice(NOUNS)}-sweep.service.")
        return 86, (f"{self.host['util']()} CRON[{self.newest_pid}]: pam_unix(cron:session): "
                    f"session {choice(['opened', 'closed'])} for user backup")

    def seconds(self, records: int) -> Iterator[bytes]:
        """The lines of one second at a time."""
        shares = {self.access: 22, self.proxy: 8, self.java: 25, self.logfmt: 10,
                  self.json_body: 10, self.packet: 10, self.login: 6, self.letter: 4, self.chore: 5}
        makers = [maker for maker, share in shares.items() for _ in range(share)]
        for second, first in enumerate(range(0, records, RECORDS_A_SECOND)):
            self.set_clock(second)
            count = min(RECORDS_A_SECOND, records - first)
            lines = [maker() for maker in self.pick.choices(makers, k=count)]
            if second % 500 == 250:
                lines[-1] = 11, (f"{self.host['util']()} backup: snapshot {second} ended in "
                                 "zugzwang")
            yield "".join(f"<{priority}>{self.stamp} {text}\n" for priority, text in lines).encode()


if __name__ == "__main__":
    traffic = Traffic(int(sys.argv[2]) if len(sys.argv) > 2 else 1)
    sys.stdout.buffer.writelines(traffic.seconds(int(sys.argv[1])))
