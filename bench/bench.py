"""Measures log servers side by side on the same work, on loopback.

Servers take turns round by round, and a run counts only if every record is in the output. Compare
the ratios of one run, never figures from different runs. LOGPOND, RSYSLOGD and SYSLOG_NG name other
commands for those servers; one that is not installed is left out.
"""

import argparse
import os
import pkgutil
import resource
import tempfile
from pathlib import Path

from comparison import Bench
from rig import Rig
from samples import SAMPLE_RECORDS
from servers import BUILD
from traffic import Traffic
from workloads import WORKLOADS

# What is more than a row of WORKLOADS: a module's function, which is given the Bench.
OTHER_MEASURES = {
    "udp": "limits:udp",
    "delay": "limits:delay",
    "paging": "limits:paging",
    "long": "limits:long",
    "scaling": "limits:scaling",
    "sharing": "limits:sharing",
    "append": "limits:append",
    "cores": "backlog:compare",
    "outage": "outage:compare",
    "http": "http_in:compare",
    "elasticsearch": "http_out:compare",
    "interfaces": "interfaces:compare",
    "sqlite": "databases:compare_sqlite",
    "postgresql": "databases:compare_postgresql",
    "shipped": "shipped:compare",
    "store": "store:compare",
    "growth": "store:compare_growth",
    "imports": "store:compare_import",
    "page": "page:compare",
    "stages": "stages:compare",
    "tail": "stages:compare_tail",
    "search-flood": "stages:compare_during_flood",
}


def main() -> None:
    known = [*WORKLOADS, *OTHER_MEASURES]
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=known, help=", ".join(known))
    parser.add_argument("--servers", default="", help="only these, parted by commas")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of records")
    parser.add_argument("--lines", type=Path, help="RFC 3164 lines to send as the sample")
    parser.add_argument("--seed", type=int, default=1, help="of the made-up traffic")
    parser.add_argument("--logs", type=Path, help="a folder for imports, else the package logs")
    parser.add_argument("--cache", type=Path, default=BUILD / "bench",
                        help="where the traffic and ClickHouse are kept between runs")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(known):
        parser.error(f"unknown workload {unknown.pop()}")

    os.environ["TZ"] = "UTC"  # in which the traffic is written
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    sample = (options.lines.read_bytes() if options.lines
              else b"".join(Traffic(options.seed).seconds(SAMPLE_RECORDS)))
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder), sample.decode().splitlines())
        bench = Bench(rig, options.rounds, options.scale,
                      options.servers.split(",") if options.servers else [],
                      options.seed, options.cache.resolve(), options.logs)
        for title in options.workloads:
            if title in WORKLOADS:
                bench.throughput(title, WORKLOADS[title])
            else:
                pkgutil.resolve_name(OTHER_MEASURES[title])(bench)


if __name__ == "__main__":
    main()
