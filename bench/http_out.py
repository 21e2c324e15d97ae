"""Syslog in, and Elasticsearch's bulk requests out to a receiver that only counts them."""

import select
import subprocess
import time
from functools import partial

from comparison import Bench
from rig import RUN_LIMIT_SECONDS, Failure, Rig, free_port
from servers import BUILD, Setup, logpond, rsyslog
from workloads import WITH_RSYSLOG, Workload


def setup(name: str, port: int) -> Setup:
    if name == "logpond":
        return partial(logpond, sinks="[sink out]\ntype = http\nprotocol = elasticsearch\n"
                                      f"url = http://127.0.0.1:{port}\n")
    return partial(rsyslog, batch=4096, output=f"""module(load="omelasticsearch")
action(type="omelasticsearch" server="127.0.0.1" serverport="{port}" searchIndex="logs"
       template="json" bulkmode="on" maxbytes="4m" esVersion.major="8")""")


def measure(rig: Rig, name: str, work: Workload) -> dict[str, float]:
    """The clock runs from the first byte sent to the last document received."""
    port = free_port()
    with subprocess.Popen([BUILD / "bench/bulk_receiver", str(port), str(work.records)],
                          stdout=subprocess.PIPE) as receiver:
        try:
            assert receiver.stdout
            receiver.stdout.readline()
            with rig.serve(setup(name, port), work) as server:
                cpu = server.cpu_seconds()
                start = rig.flood(server, work)
                select.select([receiver.stdout], [], [], RUN_LIMIT_SECONDS)
                seconds = time.time() - start
                receiver.kill()
                if not receiver.stdout.readline():
                    raise Failure("not every record arrived")
                return {"records/s": work.records / seconds,
                        "CPU ns/record": (server.cpu_seconds() - cpu) / work.records * 1e9,
                        "peak MiB": server.peak_mib()}
        finally:
            receiver.kill()


def compare(bench: Bench) -> None:
    work = Workload(bench.scaled(2_000_000))
    bench.compare("elasticsearch", WITH_RSYSLOG, lambda name: measure(bench.rig, name, work))
