"""Five typical rules for the mixed traffic, and the same work for rsyslog."""

from pathlib import Path

LOGPOND = """
[rule web]
match = app = nginx
extract = access

[rule failed]
match = fields.status >= 500
set.severity = err

[rule logins]
match = app = sshd
extract = "for {user} from {ip} port {port}"

[rule packets]
match = app = kernel
extract = pairs

[rule private]
match = app = api
remove = fields.user
"""

RULEBASES = {
    "nginx": '%client:word% - %user:word% [%timestamp:char-to:]%] "%method:word% %path:word% '
             '%protocol:char-to:"%" %status:number% %bytes:number% "%referer:char-to:"%" '
             '"%agent:char-to:"%"',
    "sshd": "%-:word% %-:word% for %user:word% from %ip:word% port %port:number% ssh2",
    "kernel": "[%-:char-to:]%] %-:word% %.:v2-iptables%",
}


def rsyslog(home: Path) -> str:
    """Writes the rulebases, and gives the script that leaves $!, $.severity and $.message."""
    script = """module(load="mmnormalize")
module(load="mmjsonparse")
template(name="shaped" type="string"
         string="%timereported:::date-rfc3339% %hostname% %syslogtag%%$.message%\\n")
set $.severity = $syslogseverity-text;
set $.message = $msg;
"""
    for app, rule in RULEBASES.items():
        (home / f"{app}.rb").write_text(f"version=2\nrule=: {rule}\n")
        script += (f'if $programname == "{app}" then '
                   f'action(type="mmnormalize" rulebase="{home}/{app}.rb")\nelse ')
    return script + """if $programname == "api" then {
    action(type="mmjsonparse" cookie="")
    unset $!user;
    set $.message = " " & $!;
}
if $!status >= 500 then set $.severity = "err";
"""
