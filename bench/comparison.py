"""Runs servers in turn, round by round, and prints the medians of their figures."""

import statistics
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Callable

from rig import Failure, Rig, cached
from servers import SERVERS
from traffic import Traffic
from workloads import Workload

Figures = dict[str, float]

# With a sync for each record, it would take hours over the whole workload.
MOST_RECORDS_SYNCED_SINGLY = 3000


@dataclass
class Bench:
    rig: Rig
    rounds: int
    scale: float
    only: list[str]
    seed: int
    cache: Path
    logs: Path | None

    def scaled(self, records: int) -> int:
        return max(1000, round(records * self.scale))

    def chosen(self, names: tuple[str, ...]) -> list[str]:
        return [name for name in names if not self.only or name.split(",")[0] in self.only]

    def compare(self, title: str, names: tuple[str, ...], measure: Callable[[str], Figures],
                rounds: int = 0) -> None:
        runs: dict[str, list[Figures]] = {name: [] for name in self.chosen(names)}
        for number in range(rounds or self.rounds):
            # A run inherits the caches that the one before it left, so the order varies.
            for name in Random(number).sample(list(runs), len(runs)):
                try:
                    runs[name].append(measure(name))
                except (Failure, subprocess.SubprocessError) as error:
                    print(f"{title}: {name} is left out: {error}", flush=True)
                    del runs[name]
        report(title, {name: {key: statistics.median(run[key] for run in done) for key in done[0]}
                       for name, done in runs.items()})

    def compare_variants(self, title: str, names: tuple[str, ...],
                         measure: Callable[[str], Figures]) -> None:
        """For rows that are all logpond's, so that --servers does not choose among them."""
        replace(self, only=[]).compare(title, names, measure)

    def throughput(self, title: str, work: Workload, rounds: int = 0) -> None:
        def measure(name: str) -> Figures:
            records = self.scaled(work.records)
            if name.endswith("synced"):
                records = min(records, MOST_RECORDS_SYNCED_SINGLY)
            figures = self.rig.run(SERVERS[name], replace(work, records=records))
            if title != "long":
                del figures["disk bytes/byte"]
            return figures
        self.compare(title, work.servers, measure, rounds)

    def traffic(self) -> tuple[Path, int]:
        """A file in which no stretch repeats, and its number of records."""
        records = self.scaled(5_000_000)
        return cached(self.cache / f"traffic-{records}-{self.seed}.log",
                      Traffic(self.seed).seconds(records)), records


def report(title: str, results: dict[str, Figures]) -> None:
    best = max((figures.get("records/s", 0) for name, figures in results.items()
                if name.startswith(("rsyslog", "syslog-ng"))), default=0)
    for figures in results.values() if best else ():
        figures["x best peer"] = figures["records/s"] / best
    keys = list(next(iter(results.values()), {}))
    print(f"{title:<22}" + "".join(f"{key:>{max(len(key), 10) + 2}}" for key in keys))
    for name, figures in results.items():
        print(f"  {name:<20}" + "".join(
            f"{figures[key]:>{max(len(key), 10) + 2},.{2 if figures[key] < 100 else 0}f}"
            for key in keys), flush=True)
