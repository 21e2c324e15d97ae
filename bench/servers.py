"""How each server is set up for a workload. logpond runs on its defaults; the peers are tuned."""

import os
import shlex
import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Callable

import alerts
import masks
import rules
from workloads import FACILITIES, Workload

BUILD = Path(os.environ.get("LOGPOND_BUILD", "build")).resolve()


@dataclass(frozen=True)
class Site:
    port: int
    home: Path
    out: Path
    certificate: Path  # with its key


def program(name: str, default: str) -> list[str]:
    """The command in that environment variable, or nothing if it is not installed."""
    words = shlex.split(os.environ.get(name, default))
    found = shutil.which(words[0], path=os.environ["PATH"] + ":/usr/sbin")
    return [found, *words[1:]] if found else []


def logpond(work: Workload, site: Site, server_lines: str = "", sinks: str = "") -> list[str]:
    scheme = "tcp" if work.transport in ("relp", "file") else work.transport
    for number, facility in enumerate([] if sinks else FACILITIES[:work.sinks]):
        name = "{host}" if work.per_host else number
        sinks += (f"[sink out{number}]\ntype = file\npath = {site.out}/{name}.log\n"
                  f"format = {'json' if work.json_out else 'text'}\n"
                  + (f"match = facility = {facility}\n" if work.sinks > 1 else ""))
    if work.alerts:
        sinks += f"exclude = input = alerts\n{alerts.configuration(site.home)}"
    sinks += rules.LOGPOND if work.rules else ""
    sinks += masks.LOGPOND if work.masks else ""
    (site.home / "conf").write_text(
        f"[server]\nstate-dir = {site.home}/state\n{server_lines}\n"
        f"[input main]\nlisten = {scheme}://127.0.0.1:{site.port}\n"
        + (f"files = {site.home}/in/*.log\n" if work.transport == "file" else "")
        + (f"cert = {site.certificate}\n" if scheme == "tls" else "") + sinks)
    return [*program("LOGPOND", str(BUILD / "logpond")), "serve", "-c", f"{site.home}/conf"]


def rsyslog_input(work: Workload, site: Site) -> str:
    where = f'address="127.0.0.1" port="{site.port}"'
    return {
        "tcp": f'module(load="imptcp" threads="1")\n'
               f'input(type="imptcp" {where} socketBacklog="4096")',
        "tls": f'module(load="imtcp" streamDriver.name="ossl" streamDriver.mode="1" '
               f'streamDriver.authMode="anon")\ninput(type="imtcp" {where})',
        # The port only shows that it has started.
        "file": f'module(load="imptcp")\ninput(type="imptcp" {where})\n'
                f'module(load="imfile" mode="inotify")\n'
                f'input(type="imfile" file="{site.home}/in/*.log" tag="file" needParse="on" '
                f'maxSubmitAtOnce="1024" maxLinesAtOnce="0" persistStateInterval="0")',
        "relp": f'module(load="imrelp")\ninput(type="imrelp" {where})',
        "udp": f'module(load="imudp" batchSize="128")\n'
               f'input(type="imudp" {where} rcvbufSize="16m")',
    }[work.transport]


def rsyslog(work: Workload, site: Site, synced: bool = False, output: str = "",
            batch: int = 1024) -> list[str]:
    fields = {"timereported": "time", "hostname": "host", "programname": "app", "procid": "pid",
              "syslogfacility-text": "facility", "syslogseverity-text": "severity",
              "fromhost-ip": "peer", "$!all-json" if work.json_in else "msg": "message"}
    if work.rules:
        del fields["syslogseverity-text"], fields["msg"]
        fields |= {"$.severity": "severity", "$.message": "message", "$!all-json": "fields"}
    columns = " ".join(f'property(name="{name}" outname="{key}" dateFormat="rfc3339" '
                       f'format="{"jsonfr" if name == "$!all-json" else "jsonf"}")'
                       for name, key in fields.items())
    actions = rules.rsyslog(site.home) if work.rules else ""
    text = "shaped" if work.rules else "RSYSLOG_FileFormat"
    if work.masks:
        actions, text = masks.RSYSLOG, "masked"
    if work.json_in:
        actions = 'module(load="mmjsonparse")\naction(type="mmjsonparse" cookie="")\n'
    for number, facility in enumerate([] if output else FACILITIES[:work.sinks]):
        if work.sinks > 1:
            actions += f"if $syslogfacility == {facility} then "
        target = ('dynaFile="byhost" dynaFileCacheSize="1000"' if work.per_host
                  else f'file="{site.out}/{number}.log"')
        actions += (f'action(type="omfile" {target} ioBufferSize="256k" '
                    f'sync="{"on" if synced else "off"}" '
                    f'template="{"json" if work.json_out else text}")\n')
    workers = 1 if work.transport == "file" else 2  # a second one slows imfile down
    # It acknowledges what is in its queue, so only with none does that follow the file's sync.
    queue = 'queue.type="Direct"' if synced else (
        f'queue.type="FixedArray" queue.size="{max(20000, 16 * batch)}" '
        f'queue.dequeueBatchSize="{batch}" '
        f'queue.workerThreads="{workers}" queue.timeoutEnqueue="60000"')
    (site.home / "conf").write_text(f"""
global(workDirectory="{site.home}" net.enableDNS="off" maxMessageSize="8k"
       processInternalMessages="on" internalmsg.severity="emerg"
       defaultNetstreamDriverCertFile="{site.certificate}"
       defaultNetstreamDriverKeyFile="{site.certificate}")
template(name="byhost" type="string" string="{site.out}/%hostname%.log")
template(name="json" type="list" option.jsonf="on") {{ {columns} }}
main_queue({queue})
{rsyslog_input(work, site)}
{actions}{output}""")
    command = program("RSYSLOGD", "rsyslogd")
    return command and [*command, "-n", "-f", f"{site.home}/conf", "-i", f"{site.home}/pid"]


def syslog_ng(work: Workload, site: Site) -> list[str]:
    template = ("$(format-json time=$ISODATE host=$HOST app=$PROGRAM pid=$PID facility=$FACILITY "
                "severity=$LEVEL peer=$SOURCEIP message=$MESSAGE)" if work.json_out
                else "$ISODATE $HOST $MSGHDR$MESSAGE")
    (site.home / "conf").write_text(f"""@version: 3.38
options {{ use-dns(no); dns-cache(no); keep-hostname(yes); stats-freq(0); flush-lines(1000); }};
source s {{ network(ip(127.0.0.1) port({site.port}) max-connections({work.connections + 2})
                    listen-backlog(4096) log-iw-size({max(20_000, 200 * work.connections)})
                    log-fetch-limit(1000)); }};
destination d {{ file("{site.out}/{"$HOST" if work.per_host else "all"}.log"
                      template("{template}\\n")); }};
log {{ source(s); destination(d); flags(flow-control); }};
""")
    command = program("SYSLOG_NG", str(BUILD / "syslog-ng/run"))
    return command and [*command, "-F", "--no-caps", "-f", f"{site.home}/conf",
                        "-R", f"{site.home}/persist", "-p", f"{site.home}/pid",
                        "-c", f"{site.home}/ctl"]


def bare_copy(work: Workload, site: Site) -> list[str]:
    return [str(BUILD / "bench/floor"), str(site.port), f"{site.out}/all.log"]


Setup = Callable[[Workload, Site], list[str]]

SERVERS: dict[str, Setup] = {
    "logpond": logpond,
    "logpond, no masks": lambda work, site: logpond(replace(work, masks=False), site),
    "logpond, no alerts": lambda work, site: logpond(replace(work, alerts=False), site),
    "logpond, no rules": lambda work, site: logpond(replace(work, rules=False), site),
    "rsyslog": rsyslog,
    "rsyslog, synced": partial(rsyslog, synced=True),
    "syslog-ng": syslog_ng,
    "bare copy": bare_copy,
    "synced copy": lambda work, site: [*bare_copy(work, site), "synced"],
}
