"""A wall clock that a test can set, for the server alone. The steady clock stays true."""

import struct
import time
from pathlib import Path

import pytest

from harness import SANITIZED

NEVER = 2**63 - 1


class FakeClock:
    """Start the server with env=clock.environment. Needs libfaketime."""

    def __init__(self, folder, offset="+0"):
        if SANITIZED:
            pytest.skip("libfaketime and a sanitizer cannot both stand in front of the C library")
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        assert library, "libfaketime is missing; run `make deps`"
        self.file = folder / "clock"
        self.environment = {"LD_PRELOAD": library, "FAKETIME_TIMESTAMP_FILE": self.file,
                            "FAKETIME_NO_CACHE": 1, "FAKETIME_DONT_FAKE_MONOTONIC": 1,
                            "FAKETIME_FORCE_MONOTONIC_FIX": 0, "FAKETIME_DISABLE_SHM": 1,
                            "NO_FAKE_STAT": 1}
        self.set(offset)

    def set(self, offset):
        """From the true time, such as "+365d", "-2h" or "+0". A running server sees it at once."""
        draft = self.file.with_suffix(".new")
        draft.write_text(f"{offset}\n")
        draft.replace(self.file)


def crc32c(data):
    crc = 0xffffffff
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82f63b78 if crc & 1 else 0)
    return crc ^ 0xffffffff


def trust_the_clock(server, days_ahead=0):
    """Gives a server that is not running a timeline by which it has run, on a clock that was
    right, since long ago. Otherwise `keep` takes an hour to believe the age of earlier records.
    `days_ahead` is for a server that will start under a FakeClock."""
    now = int((time.time() + days_ahead * 86400) * 1e6)
    stamp = b"LOGPONDT" + struct.pack("<I", 1)
    eras = struct.pack("<12q", NEVER, -NEVER, 0, 0, 0, 0, 0, now, now, 0, 0, NEVER)
    (server.folder / "state").mkdir(0o700, exist_ok=True)
    (server.folder / "state/timeline").write_bytes(
        b"".join(part + struct.pack("<I", crc32c(part)) for part in (stamp, eras)))
