"""A wall clock that a test can set, for the server alone. The steady clock stays true."""

from pathlib import Path

import pytest

from harness import SANITIZED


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
