"""Kills, power cuts and failed calls, in stores that seal, merge and delete all the while."""

from random import Random

import pytest

from harness import wait_until
from machine import (CUTS, CUTS_IN_A_SERIES, KINDS, Machine, fail_in_turn, machine_in,
                     needs_ordinary_build)
from ordeal import HOSTS, SEED, STORES, audit_sink, drain, spool, store_sink

pytestmark = needs_ordinary_build


class StoreMachine(Machine):
    """It has only stores, so that most faults hit one, and records that soon fill them."""

    def __init__(self, folder, seed):
        super().__init__(folder, seed)
        self.traffic.bulk = 200

    def configure(self, format):
        self.server.configure(spool("256K"), *map(store_sink, STORES))

    def cut_power(self):
        """What is left must be searchable before any server has mended it."""
        self.disk.lose_power(self.fate)
        for name in STORES:
            if (self.server.folder / "logs" / name).exists():
                audit_sink(self.server, name, set(), allow_torn=False)

    def audit(self):
        """Gives the numbers of records in the stores."""
        drain(self.server, env=self.disk.environment())
        acknowledged = self.traffic.acknowledged
        held = {name: audit_sink(self.server, name, set() if settings else acknowledged,
                                 allow_torn=False) for name, settings in STORES.items()}
        assert held["trimmed"] or not acknowledged, "keep-size took everything"
        for name in "trimmed", "expiring":
            oldest = {}
            for sender, number in sorted(held[name]):
                oldest.setdefault((sender, number % HOSTS), number)
            holes = [(sender, number) for sender, number in acknowledged - held[name]
                     if number > oldest.get((sender, number % HOSTS), number)]
            assert not holes, f"sink {name} lost records after older ones that it kept: {holes[:5]}"
        return {name: len(records) for name, records in held.items()}


@pytest.mark.parametrize("series", range(CUTS // CUTS_IN_A_SERIES // 2))
def test_kills_and_power_cuts_at_random_calls_lose_and_double_nothing(tmp_path, series, figures):
    with machine_in(tmp_path / "machine", series, StoreMachine) as machine:
        random = machine.random
        machine.run(rounds=20)  # more than keep-size holds
        for _ in range(CUTS_IN_A_SERIES):
            for _ in range(random.randint(1, 2)):
                machine.run(random.randint(1, 30), stop=random.random() < 0.3,
                            kill=random.randint(1, 800))
            machine.cut_power()
        held = machine.audit()
        assert held["trimmed"] < held["store"]
        figures(power_cuts_of_stores=CUTS_IN_A_SERIES, records_in_those_stores=held["store"])


class ExpiringMachine(StoreMachine):
    def work(self, rounds):
        """Sends a trickle until the first of it has expired."""
        first_sender = self.traffic.connections + 1

        def has_expired():
            self.traffic.exchange(1, most=10)
            held = audit_sink(self.server, "expiring", set(), allow_torn=False)
            return min((number for sender, number in held if sender == first_sender), default=0)
        wait_until(lambda: self.server.process.poll() is not None or has_expired())


@pytest.mark.parametrize("series", range(CUTS // CUTS_IN_A_SERIES // 6))
def test_faults_while_records_expire_lose_no_later_one(tmp_path, series, figures):
    with machine_in(tmp_path / "machine", f"expiring {series}", ExpiringMachine) as machine:
        random = machine.random
        for fault in ({"kill": random.randint(1, 80)},
                      {"fail": f"{random.choice(KINDS[:4])} {random.randint(1, 8)}"}):
            machine.run(rounds=0, only="*/logs/expiring*", **fault)
            machine.cut_power()
        held = machine.audit()
        figures(records_expired_in_stores=held["store"] - held["expiring"])


def survives_failure(folder, store, kind, number):
    """Fails one call, and cuts the power later on. Gives whether the store made that many."""
    with machine_in(folder / str(number), f"{kind} {number}", StoreMachine) as machine:
        machine.run(rounds=25, stop=number % 2, fail=f"{kind} {number}", only=f"*/logs/{store}*")
        machine.cut_power()
        machine.audit()
        return bool(machine.disk.faults)


@pytest.mark.parametrize("kind, among", [("write", 60), ("sync", 30), ("rename", 8), ("link", 15)])
def test_a_failed_call_loses_and_doubles_nothing(tmp_path, kind, among):
    assert sum(survives_failure(tmp_path, "trimmed", kind, number)
               for number in Random(SEED).sample(range(1, among + 1), 2))


@pytest.mark.exhaustive
@pytest.mark.parametrize("store, kind", [*(("trimmed", kind) for kind in KINDS),
                                         ("store", "sync"), ("store", "rename"), ("store", "link")])
def test_each_call_may_fail_in_turn(tmp_path, store, kind, figures):
    step = 1 if CUTS >= 1000 else 7  # only a torture has the time for all
    failed = fail_in_turn(lambda turn: survives_failure(tmp_path, store, kind,
                                                        1 + (turn - 1) * step))
    figures(**{f"failed_{kind}s_in_stores": failed})
