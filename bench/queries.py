"""The questions that the store and ClickHouse are both asked, about the lines of traffic.py."""

import json
import math
from pathlib import Path
from typing import NamedTuple

RUNS = 5

# In the SQL, WORDS stands for what the table's index is on.
FAILED_PASSWORD = ("hasToken(WORDS, 'failed') AND hasToken(WORDS, 'password') "
                   "AND positionCaseInsensitive(message, 'failed password')")


class Query(NamedTuple):
    text: str
    sql: str
    column: str = ""  # which is the answer; with none, that is the number of records
    tolerance: float = 0

    def answer(self, json_lines: str) -> list[float]:
        rows = json_lines.splitlines()
        return [float(json.loads(row)[self.column]) for row in rows] if self.column else [len(rows)]

    def agrees(self, one: list[float], other: list[float]) -> bool:
        return len(one) == len(other) and all(
            math.isclose(a, b, rel_tol=self.tolerance) for a, b in zip(one, other))


class Reply(NamedTuple):
    milliseconds: float
    answer: list[float]


class Result(NamedTuple):
    figures: dict[str, float]
    replies: dict[str, Reply]


COUNT_PHRASE = Query('"failed password" | stats count',
                     f"SELECT count() count FROM r WHERE {FAILED_PASSWORD}", "count")


def queries_about(log: Path) -> dict[str, Query]:
    with log.open(encoding="utf-8") as lines:
        address = next(line.split()[5] for line in lines if " nginx: " in line)
    return {
        "rare word": Query("zugzwang", "SELECT * FROM r WHERE hasToken(WORDS, 'zugzwang')"),
        "one address": Query(
            f'"{address}"', f"SELECT * FROM r WHERE message LIKE '%{address}%' "
                            f"AND match(message, '(^|[^0-9]){address}([^0-9]|$)') LIMIT 1000"),
        "host's newest": Query(
            "host = web-07", "SELECT * FROM r WHERE host = 'web-07' ORDER BY id DESC LIMIT 1000"),
        "count phrase": COUNT_PHRASE,
        "count regex": Query(
            'message ~ "DPT=(22|23) " | stats count',
            "SELECT count() count FROM r WHERE match(message, 'DPT=(22|23) ')", "count"),
        "top hosts": Query(
            "| top 10 host",
            "SELECT host, count() count FROM r GROUP BY host ORDER BY count DESC LIMIT 10",
            "count"),
        "top extracted": Query(
            'app = sshd "failed password" | extract "from {ip} port" | top 10 ip',
            "SELECT extract(message, 'from (.*?) port') ip, count() count FROM r "
            f"WHERE app = 'sshd' AND {FAILED_PASSWORD} GROUP BY ip ORDER BY count DESC LIMIT 10",
            "count"),
        "percentile": Query(
            'app = billing | extract "took={took}ms" | stats p95(took)',
            "SELECT quantileExact(0.95)(toUInt32(extract(message, 'took=(.*?)ms'))) `p95(took)` "
            "FROM r WHERE app = 'billing'", "p95(took)", tolerance=0.01),
    }
