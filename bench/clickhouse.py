"""ClickHouse, in a process of Node.js, from its makers' package chdb.

It is favoured: it loads rows that are parsed already, and answers from a warm process.
"""

import json
import re
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator

from queries import RUNS, Query, Reply, Result
from rig import NotInstalled, Rig, cached

PACKAGE = "chdb@3.4.0"

# Each set-up's index of words, and what a query must name to use it.
INDEXES = {
    "ClickHouse, filter": ("lower(message) TYPE tokenbf_v1(32768, 3, 0) GRANULARITY 1",
                           "lower(message)"),
    "ClickHouse, text": (
        "message TYPE text(tokenizer = splitByNonAlpha, preprocessor = lower(message))", "message"),
}

TABLE = """CREATE TABLE r (id UInt64 CODEC(Delta, ZSTD(1)), pri UInt8 CODEC(ZSTD(1)),
    time DateTime CODEC(Delta, ZSTD(1)), host LowCardinality(String) CODEC(ZSTD(1)),
    app LowCardinality(String) CODEC(ZSTD(1)), pid String CODEC(ZSTD(1)),
    message String CODEC(ZSTD(1)), INDEX words {index})
    ENGINE = MergeTree ORDER BY (app, host, id)"""

LOAD = """INSERT INTO r SELECT * FROM file('{rows}', TSVRaw,
    'id UInt64, pri UInt8, time DateTime, host String, app String, pid String, message String')"""

SIZE = "SELECT sum(bytes_on_disk) size FROM system.parts WHERE active AND table = 'r'"

RUN_STATEMENTS = """
const session = new (require('chdb').Session)(process.argv[1]);
console.log(JSON.stringify(JSON.parse(require('fs').readFileSync(0)).map(sql => {
    const cpu = process.cpuUsage(), start = performance.now();
    const rows = session.query(sql, 'JSONEachRow');
    const ms = performance.now() - start, used = process.cpuUsage(cpu);
    return {ms, cpu_ns: (used.user + used.system) * 1e3, rows};
})));
"""

LINE = re.compile(rb"<(\d+)>Jan (\d\d) (\S+) (\S+) ([^\[:]+)(?:\[(\d+)\])?: (.*)")


def install(folder: Path) -> None:
    if (folder / "node_modules/chdb").exists():
        return
    if not shutil.which("npm"):
        raise NotInstalled("npm is not installed")
    subprocess.run(["npm", "install", "--silent", "--prefix", folder, PACKAGE], check=True)


def parsed_rows(log: Path) -> Iterator[bytes]:
    with log.open("rb") as lines:
        for number, line in enumerate(lines):
            parts = LINE.match(line)
            assert parts
            yield b"%d\t" % number + b"%s\t2026-01-%s %s\t%s\t%s\t%s\t%s\n" % parts.groups(b"")


def measure(rig: Rig, name: str, log: Path, records: int, queries: dict[str, Query]) -> Result:
    install(log.parent)
    index, words = INDEXES[name]
    rows = cached(log.with_suffix(".tsv"), parsed_rows(log))
    statements = [TABLE.format(index=index), LOAD.format(rows=rows), "OPTIMIZE TABLE r FINAL", SIZE]
    statements += [query.sql.replace("WORDS", words) + " SETTINGS use_query_condition_cache = 0"
                   for query in queries.values() for _ in range(RUNS)]
    with tempfile.TemporaryDirectory(dir=rig.folder) as folder:
        _, load, _, size, *runs = json.loads(subprocess.check_output(
            ["node", "-e", RUN_STATEMENTS, folder], input=json.dumps(statements).encode(),
            cwd=log.parent))
    return Result(
        {"records/s": records / load["ms"] * 1000,
         "CPU ns/record": load["cpu_ns"] / records,
         "bytes/record": float(json.loads(size["rows"])["size"]) / records},
        {title: Reply(statistics.median(run["ms"] for run in runs[at:at + RUNS]),
                      query.answer(runs[at]["rows"]))
         for (title, query), at in zip(queries.items(), range(0, len(runs), RUNS))})
