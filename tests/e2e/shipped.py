"""Lets a test run a shipped configuration, with folders and addresses of its own."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def make_local(text, folder):
    text = re.sub(r"(?m)^((?:path|state-dir) = |listen = unix://)/", rf"\1{folder}/", text)
    return re.sub(r"(?m)^listen = tcp.*", "listen = tcp://127.0.0.1:0 udp://127.0.0.1:0", text)
