"""Throwaway certificates, made with the openssl command."""

import subprocess
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple


class Certificate(NamedTuple):
    cert: Path
    key: Path


def _openssl(*arguments, stdin=None):
    result = subprocess.run(["openssl", *map(str, arguments)], input=stdin, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout


def _files(folder, name):
    return Certificate(Path(folder) / f"{name}.pem", Path(folder) / f"{name}.key")


def _request(name, key, *options):
    return _openssl("req", "-new", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                    "-nodes", "-keyout", key, "-subj", f"/CN={name}", *options)


def _alternative_name(host):
    try:
        return f"IP:{ip_address(host)}"
    except ValueError:
        return f"DNS:{host}"


def make_ca(folder, name, root=None, days=90):
    """With `root`, an intermediate."""
    made = _files(folder, name)
    signer = ["-CA", root.cert, "-CAkey", root.key] if root else []
    _request(name, made.key, "-x509", "-days", days, "-out", made.cert, *signer)
    return made


def make_certificate(folder, name, ca, hosts=("localhost", "127.0.0.1"), expired=False,
                     days=90):
    """Signed by `ca`, and fit for a server or a client."""
    made = _files(folder, name)
    names = ",".join(map(_alternative_name, hosts))
    request = _request(name, made.key, *(["-addext", f"subjectAltName={names}"] if hosts else []))
    _openssl("x509", "-req", "-CA", ca.cert, "-CAkey", ca.key, "-copy_extensions", "copy",
             "-days", -1 if expired else days, "-out", made.cert, stdin=request)
    return made
