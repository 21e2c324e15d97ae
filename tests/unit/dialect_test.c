/* Headers in the shapes that real senders use. The lines are made up, and what is expected of them
 * is model-labelled. */
#include <stdlib.h>

#include "base/buffer.h"
#include "record/parse/parser.h"
#include "record/parse/relayed_fields.h"
#include "record/priority.h"
#include "record/time/calendar.h"
#include "record/time/timestamp.h"
#include "unit.h"

#define BSD "<13>Mar  4 05:06:07 "
#define USUAL "2026-03-04T05:06:07"

static const struct shape {
    const char *line;
    const char *time;  /* in UTC, or NULL for the time of receipt */
    const char *parts; /* host|app|pid|msgid|message, then |key=value for each field */
} shapes[] = {
    /* Cisco IOS, IOS XR, NX-OS and wireless controllers */
    {"<187>51: *Mar  4 05:06:07.250: %LINK-3-UPDOWN: port down", USUAL ".25",
     "peer|||LINK-3-UPDOWN|%LINK-3-UPDOWN: port down|sequence=51"},
    {"<187>51: sw1: 000049: Mar  4 2026 06:06:07 CET: %LINK-3-UPDOWN: port down", USUAL,
     "sw1|||LINK-3-UPDOWN|%LINK-3-UPDOWN: port down|sequence=51|sequence[2]=000049"},
    {"<187>51: 192.0.2.1: .Mar  4 05:06:07 Lisbon: %LINK-3-UPDOWN: port down", USUAL,
     "192.0.2.1|||LINK-3-UPDOWN|%LINK-3-UPDOWN: port down|sequence=51|zone=Lisbon"},
    {"<187>51: Router: 3w2d: %LINK-3-UPDOWN: port down", NULL,
     "Router|||LINK-3-UPDOWN|%LINK-3-UPDOWN: port down|sequence=51|uptime=3w2d"},
    {"<187>51: 00:41:09: %LINK-3-UPDOWN: port down", NULL,
     "peer|||LINK-3-UPDOWN|%LINK-3-UPDOWN: port down|sequence=51|uptime=00:41:09"},
    {"<187>51: %LINK-3-UPDOWN: port down", NULL,
     "peer|||LINK-3-UPDOWN|%LINK-3-UPDOWN: port down|sequence=51"},
    {"<187>: *Mar  4 05:06:07: %LINK-3-UPDOWN: port down", USUAL,
     "peer|||LINK-3-UPDOWN|%LINK-3-UPDOWN: port down"},
    {"<191>51: Mar  4 05:06:07: OSPF: hello sent", USUAL, "peer||||OSPF: hello sent|sequence=51"},
    {"*Mar  4 05:06:07: %LINK-3-UPDOWN: port down", USUAL,
     "peer|||LINK-3-UPDOWN|%LINK-3-UPDOWN: port down"},
    {"<187>7: pe1 RP/0/RSP0/CPU0:Mar  4 05:06:07.5 UTC: ifmgr[30]: %LINK-3-UPDOWN: port down",
     "2026-03-04T05:06:07.5",
     "pe1|ifmgr|30|LINK-3-UPDOWN|%LINK-3-UPDOWN: port down|sequence=7|node=RP/0/RSP0/CPU0"},
    {"<187>7: LC/0/1/CPU0:2026 Mar  4 05:06:07 : ifmgr[30]: %LINK-3-UPDOWN: port down", USUAL,
     "peer|ifmgr|30|LINK-3-UPDOWN|%LINK-3-UPDOWN: port down|sequence=7|node=LC/0/1/CPU0"},
    {"<187>wlc1: *apTask3: Mar 04 05:06:07.250: %LINK-3-UPDOWN: port down", USUAL ".25",
     "wlc1|apTask3||LINK-3-UPDOWN|%LINK-3-UPDOWN: port down"},
    {"<187>nx1: 2026 Mar  4 00:06:07 EST: %LINK-3-UPDOWN: port down", USUAL,
     "nx1|||LINK-3-UPDOWN|%LINK-3-UPDOWN: port down"},
    {"<187>2026 Mar  4 05:06:07 nx1 %LINK-3-UPDOWN: port down", USUAL,
     "nx1|||LINK-3-UPDOWN|%LINK-3-UPDOWN: port down"},
    {"<187>: 2026 Mar  4 05:06:07 UTC: last message repeated", USUAL,
     "peer||||last message repeated"},
    {"<187>9: cm1: Mar 04 2026 05:06:07 AM.250 UTC : %LINK-3-UPDOWN: port down", USUAL ".25",
     "cm1|||LINK-3-UPDOWN|%LINK-3-UPDOWN: port down|sequence=9"},

    /* Cisco ASA */
    {"<166>%ASA-6-302013: built", NULL, "peer|||ASA-6-302013|%ASA-6-302013: built"},
    {"<166>edge : %ASA-6-302013: built", NULL, "edge|||ASA-6-302013|%ASA-6-302013: built"},
    {"<166>192.0.2.1 %ASA-6-302013: built", NULL, "192.0.2.1|||ASA-6-302013|%ASA-6-302013: built"},
    {"<166>Mar 04 2026 05:06:07: %ASA-6-302013: built", USUAL,
     "peer|||ASA-6-302013|%ASA-6-302013: built"},
    {"<166>Mar 04 2026 05:06:07 Edge : %ASA-6-302013: built", USUAL,
     "Edge|||ASA-6-302013|%ASA-6-302013: built"},
    {"<166>Mar 04 05:06:07 asa1: %ASA-6-302013: built", USUAL,
     "asa1|||ASA-6-302013|%ASA-6-302013: built"},
    {"<166>2026-03-04T05:06:07Z asa1  %ASA-6-302013: built", USUAL,
     "asa1|||ASA-6-302013|%ASA-6-302013: built"},
    {"<166>2026-03-04T05:06:07Z: %ASA-6-302013: built", USUAL,
     "peer|||ASA-6-302013|%ASA-6-302013: built"},
    {"<166>:Mar 04 08:06:07 MSK: %ASA-6-302013: built", USUAL,
     "peer|||ASA-6-302013|%ASA-6-302013: built"},

    /* Other switches and routers */
    {"<28>Mar  4 05:06:07.250 2026  mx1 rpd[18]: peer up", USUAL ".25", "mx1|rpd|18||peer up"},
    {"<28>Mar  4 05:06:07 2026 aruba authmgr[18]: <522008> in", USUAL,
     "aruba|authmgr|18||<522008> in"},
    {"<28>Jan  1 00:00:09 2000 Core %%10DEV/4/FAN: on", "2000-01-01T00:00:09",
     "Core||||%%10DEV/4/FAN: on"},
    {"<28>Mar  4 2026 13:06:07+08:00 Huawei %%01SHELL/5/CMD(s)[3]:ran", USUAL,
     "Huawei||||%%01SHELL/5/CMD(s)[3]:ran"},
    {"<28>2026-3-4 05:06:07 ce1 %%01CLI/5/LOGIN(s): in", USUAL, "ce1||||%%01CLI/5/LOGIN(s): in"},
    {BSD "MikroTik user ann logged in", USUAL, "MikroTik||||user ann logged in"},
    {BSD "Office system,info rebooted", USUAL, "Office||||system,info rebooted"},
    {BSD "ap1 020000aabb01,U6-6.6: hostapd[2]: left", USUAL,
     "ap1|hostapd|2||left|device=020000aabb01,U6-6.6"},
    {"<15>Garage f20000aabb03,USW-2.1: checked in", NULL,
     "Garage||||checked in|device=f20000aabb03,USW-2.1"},
    {BSD "UDM UDM kernel: up", USUAL, "UDM|kernel|||up"},
    {BSD "192.0.2.1 61: *Mar  4 05:06:01: up", USUAL, "192.0.2.1||||61: *Mar  4 05:06:01: up"},
    {"<134>1 1772600767.25 Office flows allow all now", USUAL ".25",
     "Office||||flows allow all now"},

    /* Firewalls */
    {"<189>date=2026-03-04 time=06:06:07 devname=\"fg 1\" tz=\"+0100\"", USUAL,
     "fg 1||||date=2026-03-04 time=06:06:07 devname=\"fg 1\" tz=\"+0100\""},
    {"<189>date=2026-03-03 time=21:06:07 eventtime=1772600767250000000", USUAL ".25",
     "peer||||date=2026-03-03 time=21:06:07 eventtime=1772600767250000000"},
    {"date=2026-03-04,time=05:06:07,devname=fg1,type=event", USUAL,
     "fg1||||date=2026-03-04,time=05:06:07,devname=fg1,type=event"},
    {"<30>device=\"SFW\" date=2026-03-04 time=06:06:07 timezone=\"CET\"", USUAL,
     "peer||||device=\"SFW\" date=2026-03-04 time=06:06:07 timezone=\"CET\""},
    {"<134>id=firewall sn=40 time=\"2026-03-04 05:06:07 UTC\" m=98", USUAL,
     "peer||||id=firewall sn=40 time=\"2026-03-04 05:06:07 UTC\" m=98"},
    {"<134>path=/ time=1772600767", NULL, "peer||||path=/ time=1772600767"},
    {BSD "Perimeter 1,2026/03/04 05:06:07,0001,TRAFFIC", USUAL,
     "Perimeter||||1,2026/03/04 05:06:07,0001,TRAFFIC"},
    {BSD "filterlog: 5,,,100,em0", USUAL, "peer|filterlog|||5,,,100,em0"},

    /* CEF and LEEF */
    {"<13>CEF:0|Acme|Gate|2|4|Open: east|5|", NULL, "peer||||CEF:0|Acme|Gate|2|4|Open: east|5|"},
    {"<13>CEF: 0|Acme|Gate", NULL, "peer||||CEF: 0|Acme|Gate"},
    {"<13>gate1 LEEF:2.0|Acme|Gate|", NULL, "gate1||||LEEF:2.0|Acme|Gate|"},
    {BSD "CEF:0|Acme Inc|Gate", USUAL, "peer||||CEF:0|Acme Inc|Gate"},
    {BSD "gate1 CEF:0|Acme|Open: east", USUAL, "gate1||||CEF:0|Acme|Open: east"},
    {"Mar 04 2026 05:06:07 Gate LEEF:1.0|Acme|", USUAL, "Gate||||LEEF:1.0|Acme|"},
    {"<13>1 2026-03-04T05:06:07Z gate1 CEF:0|Acme Big Door Co|Gate|", USUAL,
     "gate1||||CEF:0|Acme Big Door Co|Gate|"},
    {BSD "2026-03-04T05:06:07.25Z udm-1 CEF:0|Acme|", USUAL ".25", "udm-1||||CEF:0|Acme|"},

    /* Servers and storage */
    {"<14>2026-03-04T05:06:07Z esx1 In(14) vmkernel: cpu0 up", USUAL,
     "esx1|vmkernel|||cpu0 up|level=In(14)"},
    {"2026-03-04T05:06:07Z Wa(180) Hostd[20]: slow", USUAL, "peer|Hostd|20||slow|level=Wa(180)"},
    {BSD "slot1/lb notice mcpd[6]: up", USUAL, "slot1/lb|mcpd|6||up|level=notice"},
    {BSD "box daemon.info init: up", USUAL, "box|init|||up|level=daemon.info"},
    {BSD "(none) dropbear[6]: up", USUAL, "(none)|dropbear|6||up"},
    {BSD "Büro-PC Spooler[6]: up", USUAL, "Büro-PC|Spooler|6||up"},
    {BSD "Message forwarded from aix1: su: to root", USUAL, "aix1|su|||to root"},
    {BSD "aix1 auth|security:info sshd[6]: in", USUAL, "aix1|sshd|6||in|level=auth|security:info"},
    {BSD "sshd[6]: [ID 800047 auth.info] in", USUAL, "peer|sshd|6||[ID 800047 auth.info] in"},
    {BSD "DiskStation Connection: User [ann] in", USUAL, "DiskStation|Connection|||User [ann] in"},
    {BSD "NAS qlogd[6]: conn log: Users: ann", USUAL, "NAS|qlogd|6||conn log: Users: ann"},
    {BSD "[filer:disk.failed:EMERGENCY]: bay 4", USUAL,
     "filer||||[filer:disk.failed:EMERGENCY]: bay 4"},
    {BSD "[fas-1: raid: raid.scrub.done:informational]: ok", USUAL,
     "fas-1||||[fas-1: raid: raid.scrub.done:informational]: ok"},
    {BSD "fe80::1%eth0 cron: ran", USUAL, "fe80::1%eth0|cron|||ran"},
    {BSD "backup kernel: up", USUAL, "backup|kernel|||up"},
    {BSD " cron[6]: ran", USUAL, "peer|cron|6||ran"},
    {BSD "- cron: ran", USUAL, "peer|cron|||ran"},
    {"<13>web1 cron[6]: ran", NULL, "web1|cron|6||ran"},

    /* Rarer orders */
    {"<14>sw1 Mar  4 05:06:07 app: x", USUAL, "sw1|app|||x"},
    {BSD "0123456789 app[1]: x", USUAL, "0123456789|app|1||x"},
    {"Mar  4 05:06:07 web1 -- MARK --", USUAL, "web1||||-- MARK --"},
    {"Wed, 04 Mar 2026 05:06:07 GMT web1 app: x", USUAL, "web1|app|||x"},
    {"512: Mar  4 05:06:07: %SYS-5-UP: x", USUAL, "peer|||SYS-5-UP|%SYS-5-UP: x|sequence=512"},

    /* RFC 5424 with parts left out, or spaces added */
    {"<14> 1 " USUAL "Z  vm  app - - - x", USUAL, "vm|app|||x"},
    {"<190>1 2026-03-04T05:06:07Z host app web.1 - State changed", USUAL,
     "host|app|web.1||State changed"},
    {"<190>1 2026-03-04T05:06:07Z host heroku router - - at=info", USUAL,
     "host|heroku|router||at=info"},
    {"<190>1 2026-03-04T05:06:07Z vm shop 7 Order was paid", USUAL, "vm|shop|7||Order was paid"},
    {"<190>1 2026-03-04T05:06:07Z vm shop: the order was paid", USUAL,
     "vm|shop|||the order was paid"},
    {"<190>1 2026-03-04T05:06:07Z vm the order was paid", USUAL, "vm||||the order was paid"},
    {"<190>1 2026-03-04 05:06:07,25 vm shop - - - paid", USUAL ".25", "vm|shop|||paid"},

    /* Sentences */
    {BSD "connection lost", USUAL, "peer||||connection lost"},
    {BSD "Disk error: x", USUAL, "peer||||Disk error: x"},
    {BSD "disk full: /var", USUAL, "peer||||disk full: /var"},
    {BSD "cannot open: x", USUAL, "peer||||cannot open: x"},
    {BSD "user ann logged in", USUAL, "peer||||user ann logged in"},
    {BSD "User [ann] in", USUAL, "peer||||User [ann] in"},
    {BSD "flushing all queues", USUAL, "peer||||flushing all queues"},
    {BSD "last message repeated 2 times", USUAL, "peer||||last message repeated 2 times"},
    {BSD "Done. Next one", USUAL, "peer||||Done. Next one"},
    {BSD "2000 files copied", USUAL, "peer||||2000 files copied"},
    {BSD "1.5 seconds passed", USUAL, "peer||||1.5 seconds passed"},
    {BSD "-10 degrees", USUAL, "peer||||-10 degrees"},
    {BSD "192.0.2.1:80 is down", USUAL, "peer||||192.0.2.1:80 is down"},
    {BSD "[pool:worker:error]: full", USUAL, "peer||||[pool:worker:error]: full"},
    {BSD "[main.c:1.2:7]: full", USUAL, "peer||||[main.c:1.2:7]: full"},
    {"<13>20260304 rows copied", NULL, "peer||||20260304 rows copied"},
    {BSD "[worker:com.example.Foo:INFO]: x", USUAL, "peer||||[worker:com.example.Foo:INFO]: x"},
    {BSD "[12:a.b:info]: x", USUAL, "peer||||[12:a.b:info]: x"},
    {BSD "fe80::1%eth0:8080 is down", USUAL, "peer||||fe80::1%eth0:8080 is down"},
    {BSD "fe80::1%eth0/64 added", USUAL, "peer||||fe80::1%eth0/64 added"},
    {BSD "::%s failed here", USUAL, "peer||||::%s failed here"},
    {BSD "INFO db: slow", USUAL, "peer||||INFO db: slow"},
    {BSD "staging Started in 2 s", USUAL, "staging||||Started in 2 s"},
    {"<13>ERROR: no disk", NULL, "peer||||ERROR: no disk"},
    {"<13>404: not found", NULL, "peer||||404: not found"},
    {"<13>1772600767 bytes sent", NULL, "peer||||1772600767 bytes sent"},
    {"<13>eth0 rx,tx stalled", NULL, "peer||||eth0 rx,tx stalled"},
    {"<13>2026-03-04 05:06:07,250 shop INFO paid", USUAL ".25",
     "peer||||2026-03-04 05:06:07,250 shop INFO paid"},
    {"<13>2026-03-04 05:06:07 shop.cart INFO paid", USUAL,
     "peer||||2026-03-04 05:06:07 shop.cart INFO paid"},
    {"<13>2026-03-04 05:06:07 shop ERROR: unpaid", USUAL,
     "peer||||2026-03-04 05:06:07 shop ERROR: unpaid"},
    {"<13>shop: 2026-03-04 05:06:07: paid", NULL, "peer|shop|||2026-03-04 05:06:07: paid"},
    {"2026-03-04 05:06:07:\u00c9chec", USUAL, "peer||||2026-03-04 05:06:07:\u00c9chec"},
    {"2026-03-04 05:06:07 main pool: full", USUAL, "peer||||2026-03-04 05:06:07 main pool: full"},
};

static const struct reading {
    const char *line;
    const char *time;
    const char *severity;
    const char *host;
} readings[] = {
    /* Java */
    {"2026-03-04 05:06:07,250 ERROR [main] org.example.Job: gone", USUAL ".25", "err", "peer"},
    {"2026-03-04 05:06:07.250 [http-nio-80-exec-1] WARN  o.e.Job - slow", USUAL ".25", "warning",
     "peer"},
    {"2026-03-04T06:06:07.250+01:00  INFO 812 --- [shop] [   main] o.e.App : ERROR rate 0",
     USUAL ".25", "info", "peer"},
    {"\033[2m2026-03-04 05:06:07.250\033[0;39m \033[31mERROR\033[0;39m 812 --- [main] x",
     USUAL ".25", "err", "peer"},
    {"05:06:07.250 [Test worker] DEBUG o.e.Job - x", NULL, "debug", "peer"},
    {"12 [main] FATAL o.e.Job - x", NULL, "crit", "peer"},
    {"[2026-03-04T05:06:07,250][WARN ][o.e.Node] [n1] x", USUAL ".25", "warning", "peer"},
    {"WARN  [main] 2026-03-04 05:06:07,250 Job.java:9 - x", USUAL ".25", "warning", "peer"},
    {"[ERROR] [2026-03-04 05:06:07] x", USUAL, "err", "peer"},
    {"04-Mar-2026 05:06:07.250 SEVERE [main] org.example.Job.run x", USUAL ".25", "err", "peer"},
    {"Mar 04, 2026 5:06:07 AM org.example.Job run\nSEVERE: gone", USUAL, "err", "peer"},
    {"Mar 04, 2026 5:06:07 AM org.example.Job run", USUAL, "notice", "peer"},
    {"2026-03-04 05:06:07.250 [emergency] INFO  c.s.Pager - x", USUAL ".25", "info", "peer"},
    {"2026-03-04 05:06:07.250 [trace] ERROR c.s.A - x", USUAL ".25", "err", "peer"},
    {"2026-03-04 05:06:07.250 [alert] [WARN ] x", USUAL ".25", "warning", "peer"},
    {"2026-03-04 05:06:07.250 [info] ALERT sent", USUAL ".25", "info", "peer"},
    {"2026-03-04 05:06:07.250 [warn] Error rate is high", USUAL ".25", "warning", "peer"},
    {"2026-03-04 05:06:07.250 [INFO] ERROR count is 0", USUAL ".25", "info", "peer"},
    {"WARNING: slow", NULL, "warning", "peer"},
    {"05:06:07,250 ERROR [org.jboss] (main) x", NULL, "err", "peer"},
    {"[05:06:07] [Server thread/WARN]: x", NULL, "warning", "peer"},

    /* PHP */
    {"[04-Mar-2026 05:06:07 UTC] PHP Warning:  Undefined variable $a", USUAL, "warning", "peer"},
    {"[04-Mar-2026 06:06:07 Europe/Berlin] PHP Fatal error:  Uncaught Error", USUAL, "crit",
     "peer"},
    {"[04-Mar-2026 05:06:07 Europe/Nowhere] x", USUAL, "notice", "peer"},
    {"PHP Parse error:  syntax error", NULL, "err", "peer"},
    {"[04-Mar-2026 05:06:07] WARNING: [pool www] busy", USUAL, "warning", "peer"},
    {"[2026-03-04T05:06:07.250000+00:00] shop.CRITICAL: gone [] []", USUAL ".25", "crit", "peer"},
    {"[2026-03-04 05:06:07] production.EMERGENCY: gone", USUAL, "emerg", "peer"},
    {"ERROR - 2026-03-04 05:06:07 --> x", USUAL, "err", "peer"},
    {"PHP Catchable fatal error:  x", NULL, "err", "peer"},

    /* Python */
    {"ERROR:shop.cart:gone", NULL, "err", "peer"},
    {"2026-03-04 05:06:07,250 - shop - WARNING - slow", USUAL ".25", "warning", "peer"},
    {"2026-03-04 05:06:07,250 shop INFO paid", USUAL ".25", "info", "peer"},
    {"2026-03-04 05:06:07,250:ERROR:shop:gone", USUAL ".25", "err", "peer"},
    {"[2026-03-04 06:06:07 +0100] [12] [CRITICAL] WORKER TIMEOUT", USUAL, "crit", "peer"},
    {"[2026-03-04 05:06:07,250: ERROR/MainProcess] gone", USUAL ".25", "err", "peer"},
    {"2026-03-04 05:06:07.250 | DEBUG    | shop:buy:4 - x", USUAL ".25", "debug", "peer"},
    {"2026-03-04 05:06:07 [error    ] gone", USUAL, "err", "peer"},

    /* Web servers */
    {"2026/03/04 05:06:07 [emerg] 7#7: bind() failed", USUAL, "emerg", "peer"},
    {"[Wed Mar 04 05:06:07.250000 2026] [core:error] [pid 7] x", USUAL ".25", "err", "peer"},
    {"[Wed Mar 04 05:06:07 2026] [warn] [client 192.0.2.1] x", USUAL, "warning", "peer"},
    {"[Wed Mar 04 05:06:07 2026] [ssl:trace3] [pid 7] x", USUAL, "debug", "peer"},
    {"192.0.2.1 - ERROR [04/Mar/2026:06:06:07 +0100] \"GET /[error] HTTP/1.1\" 500 1", USUAL,
     "notice", "peer"},
    {"localhost - ann [04/Mar/2026:05:06:07 +0000] \"GET / HTTP/1.1\" 200 1", USUAL, "notice",
     "peer"},
    {"192.0.2.1 - - [04/Mar/2036:05:06:07 +0000] \"GET / HTTP/1.1\" 200 1", NULL, "notice", "peer"},

    /* Other programs */
    {"E0304 05:06:07.250000       1 sync.go:9] gone", USUAL ".25", "err", "peer"},
    {"2026-03-04T05:06:07Z W0304 05:06:07.250000 1 sync.go:9] slow", USUAL, "warning", "peer"},
    {"E, [2026-03-04T05:06:07.250000 #7] ERROR -- : gone", USUAL ".25", "err", "peer"},
    {"2026-03-04T05:06:07.250Z\twarn\tshop/cart.go:9\tslow", USUAL ".25", "warning", "peer"},
    {"2026-03-04 05:06:07.250 +00:00 [WRN] slow", USUAL ".25", "warning", "peer"},
    {"2026-03-04 05:06:07.2500|ERROR|Shop|gone", USUAL ".25", "err", "peer"},
    {"2026-03-04 05:06:07.250 UTC [7] ann@shop ERROR:  gone", USUAL ".25", "err", "peer"},
    {"2026-03-04T05:06:07.250000Z 0 [Warning] [MY-010068] x", USUAL ".25", "warning", "peer"},
    {"2026-03-04T05:06:07.250Z stderr F level=error msg=x", USUAL ".25", "err", "peer"},
    {"7:M 04 Mar 2026 05:06:07.250 * Ready", USUAL ".25", "notice", "peer"},
    {"type=LOGIN msg=audit(1772600767.250:7): pid=1", USUAL ".25", "notice", "peer"},
    {"Mar  4 05:06:07 daemon.err dnsmasq[1]: x", USUAL, "err", "peer"},
    {"2026-03-04T05:06:07Z worker-1 ERROR: gone", USUAL, "err", "peer"},
    {"2026-03-04T05:06:07Z org.example.Job main: gone", USUAL, "notice", "peer"},
    {"26/03/04 05:06:07 ERROR SparkContext: gone", NULL, "err", "peer"},
    {"NOTICE: PHP message: PHP Fatal error:  x", NULL, "crit", "peer"},
    {"NOTICE: PHP message:", NULL, "notice", "peer"},
    {"2026-03-04T05:06:07.250+0000 E STORAGE  [conn1] x", USUAL ".25", "err", "peer"},
    {"2026-03-04T05:06:07.250+0000 D2 -  [conn1] x", USUAL ".25", "debug", "peer"},
    {"2026-03-04 05:06:07 I saw [it]", USUAL, "notice", "peer"},
    {"2026-03-04 05:06:07, Error      CBS    x", USUAL, "err", "peer"},

    /* logfmt */
    {"caller=a.go:1 level=error err=gone", NULL, "err", "peer"},
    {"time=\"2026-03-04T05:06:07Z\" level=warning msg=\"a \\\"b\\\" level=fatal\"", USUAL,
     "warning", "peer"},
    {"msg=\"a \\\" level=fatal\" level=info ts=1772600767.25", USUAL ".25", "info", "peer"},
    {"logger=db t=2026-03-04T06:06:07+0100 lvl=eror msg=x", USUAL, "err", "peer"},
    {"time=2026-03-04T05:06:07.250Z level=INFO+2 msg=x", USUAL ".25", "info", "peer"},
    {"level=1 msg=x time=250", NULL, "notice", "peer"},
    {"level=critical battery=3", NULL, "notice", "peer"},
    {"msg=x severity=emergency level=info", NULL, "info", "peer"},
    {"msg=x level=7 severity=warn", NULL, "warning", "peer"},
    {"<14>Mar  4 05:06:07 h app: msg=x severity=error level=debug", USUAL, "debug", "h"},
    {"level=warn part=db took=3s", NULL, "warning", "peer"},
    {"@timestamp=2026-03-04T05:06:07Z log.level=error msg=x", USUAL, "err", "peer"},

    /* Under a header */
    {"<27>Mar  4 05:06:07 shop[1]: ts=2026-03-04T05:06:07.25Z level=info msg=x", USUAL ".25",
     "info", "peer"},
    {"<30>Mar  4 05:06:07 shop[1]: 2026-03-04 09:06:07,250 ERROR gone", USUAL, "err", "peer"},
    {"<30>Mar  4 05:06:07 shop[1]: ERROR count is 0", USUAL, "info", "peer"},
    {"<10>Mar  4 05:06:07 shop[1]: level=info msg=x", USUAL, "crit", "peer"},
    {"<38>Mar  4 05:06:07 shop[1]: 2026-03-04 09:06:07 ERROR x", USUAL, "info", "peer"},
    {"<27>Mar  4 05:06:07 shop[1]: I0304 05:06:07.250000 1 main.go:3] up", USUAL, "info", "peer"},
    {"<27>Mar  4 05:06:07 shop[1]: INFO:root:up", USUAL, "info", "peer"},
    {"<27>Mar  4 05:06:07 shop[1]: [DEBUG] up", USUAL, "debug", "peer"},
    {"<27>Mar  4 05:06:07 shop[1]: FATAL: gone", USUAL, "err", "peer"},
    {"<27>Mar  4 05:06:07 shop[1]: no INFO file", USUAL, "err", "peer"},
    {"<27>Mar  4 05:06:07 shop[1]: 2026/03/04 05:06:07 [emerg] 7#7: x", USUAL, "crit", "peer"},
    {"<13>Mar  4 05:06:07 door: level=alert msg=open", USUAL, "crit", "peer"},

    /* Two times */
    {"<14>1 2026-03-04T05:47:00Z h app - - - {\"time\":\"2026-03-04 05:06:07\"}", USUAL, "info",
     "h"},
    {"<14>1 2026-03-04T05:06:07Z h app - - - {\"time\":\"2026-03-01 05:06:07\"}",
     "2026-03-01T05:06:07", "info", "h"},
    {"<14>1 2026-03-04T00:06:07-05:00 h app - - - {\"asctime\":\"2026-03-04 "
     "00:06:07,250\",\"levelname\":\"INFO\",\"message\":\"x\"}",
     USUAL, "info", "h"},
    {"<14>1 2026-03-04T00:06:07-05:00 h app - - - {\"time\":\"2026-03-04T00:06:07.25\"}", USUAL,
     "info", "h"},
    {"<14>1 2026-03-04T00:06:07-05:00 h app - - - {\"time\":\"2026-03-04T05:06:07.25\"}",
     USUAL ".25", "info", "h"},
    {"<14>1 2026-03-04T00:06:07-05:00 h app - - - {\"time\":\"2026-03-04T01:00:00-01:00\"}",
     "2026-03-04T02:00:00", "info", "h"},
    {"<14>1 2026-03-04T00:06:07-05:00 h app - - - 2026-03-04 00:06:07,250 WARN x", USUAL, "warning",
     "h"},
    {"<14>1 2026-03-04T00:06:07-05:00 h app - - - time=\"2026-03-04 00:06:07\" level=warn msg=x",
     USUAL, "warning", "h"},
    {"<14>Mar  4 05:06:07 h app: {\"asctime\":\"2026-03-04 "
     "00:06:07,250\",\"levelname\":\"INFO\",\"message\":\"x\"}",
     USUAL, "info", "h"},
    {"{\"date\":1772600767.25,\"log\":\"{\\\"asctime\\\":\\\"2026-03-04 "
     "00:06:07,250\\\",\\\"levelname\\\":\\\"INFO\\\",\\\"message\\\":\\\"x\\\"}\"}",
     USUAL ".25", "info", "peer"},
    {"{\"short_message\":\"{\\\"asctime\\\":\\\"2026-03-04 "
     "00:06:07,250\\\",\\\"levelname\\\":\\\"INFO\\\",\\\"message\\\":\\\"x\\\"}\",\"timestamp\":"
     "1772600767.25}",
     USUAL ".25", "info", "peer"},
    {"{\"log\":\"{\\\"asctime\\\":\\\"2026-03-04 "
     "00:06:07,250\\\",\\\"levelname\\\":\\\"INFO\\\",\\\"message\\\":\\\"x\\\"}\"}",
     "2026-03-04T00:06:07.25", "info", "peer"},
    {"{\"time\":\"2026-03-04 00:06:07\",\"ts\":1772600767}", USUAL, "notice", "peer"},
    {"{\"ts\":1772600767.25,\"msg\":\"booked\",\"time\":\"2026-05-01T10:00:00Z\"}", USUAL ".25",
     "notice", "peer"},
    {"{\"time\":1500000000,\"timestamp\":\"2026-03-04T05:06:07Z\"}", USUAL, "notice", "peer"},
    {"{\"timestamp\":1500000000,\"time\":\"2026-03-04T05:06:07Z\"}", USUAL, "notice", "peer"},
    {"{\"time\":\"2026-03-04T05:06:07Z\",\"ts\":1772600769}", USUAL, "notice", "peer"},
    {"Mar  5 00:00:00 h app: {\"asctime\":\"2026-03-04 19:00:00\",\"message\":\"x\"}", NULL,
     "notice", "h"},
    {"{\"time\":\"2026-03-05T00:00:00Z\",\"log\":\"{\\\"asctime\\\":\\\"2026-03-04 "
     "19:00:00\\\",\\\"message\\\":\\\"x\\\"}\"}",
     NULL, "notice", "peer"},

    /* Neither a level nor a time */
    {"error count is 0", NULL, "notice", "peer"},
    {"no ERROR was found", NULL, "notice", "peer"},
    {"3 ERROR lines", NULL, "notice", "peer"},
    {"GET /ERROR HTTP/1.1", NULL, "notice", "peer"},
    {"HTTP 200 sent", NULL, "notice", "peer"},
    {"EMERGENCY exit opened", NULL, "notice", "peer"},
    {"Alert: door open", NULL, "notice", "peer"},
    {"user [alert] logged in", NULL, "notice", "peer"},
    {"[error-mailer] sent", NULL, "notice", "peer"},
    {"state=ERROR job=4", NULL, "notice", "peer"},
    {"\"ERROR\" is a word", NULL, "notice", "peer"},
    {"restored [2026-03-04 05:06:07] again", NULL, "notice", "peer"},
    {"backup of [04/Mar/2026:05:06:07 +0000] kept", NULL, "notice", "peer"},
    {"expires: 2026-03-04 05:06:07", NULL, "notice", "peer"},
    {"1772600767 bytes sent", NULL, "notice", "peer"},
    {"1772600767.25 dollars", NULL, "notice", "peer"},
    {"E1399 is a code", NULL, "notice", "peer"},
    {"2026-03-04 05:06:07.250 UTC [1] STATEMENT:  UPDATE ALERT SET a=1", USUAL ".25", "notice",
     "peer"},
    {"2026-03-04 05:06:07.250 UTC [1] ann@shop DETAIL:  ERROR code 5", USUAL ".25", "notice",
     "peer"},
    {"2026-03-04 05:06:07 found ERROR in log", USUAL, "notice", "peer"},
    {"2026-03-04 05:06:07 job set to ERROR state", USUAL, "notice", "peer"},
    {"2026-03-04 05:06:07 example.info: up", USUAL, "notice", "peer"},

    /* Hosts */
    {"<13>Mar  4 05:06:07 shop.info sshd[1]: x", USUAL, "notice", "shop.info"},
    {"<13>Mar  4 05:06:07 mail.example.org sshd[1]: x", USUAL, "notice", "mail.example.org"},
    {"<13>Mar  4 05:06:07 FILES MSWinEventLog\t1\tSystem", USUAL, "notice", "FILES"},
    {"<13>Mar  4 05:06:07 local0.warn gw1 app[1]: x", USUAL, "notice", "gw1"},
    {"<13>Mar  4 05:06:07 sw1: %LINK-3-UPDOWN: x", USUAL, "notice", "sw1"},
    {"<13>Mär  4 05:06:07 pc1 app: x", USUAL, "notice", "pc1"},
    {"<13>mars 4 05:06:07 pc1 app: x", USUAL, "notice", "pc1"},
    {"<13>Mar  4 05:06:07 local0.err app: x", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 stderr app[1]: x", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 info app[1]: x", USUAL, "notice", "peer"},
    {"2026-03-04 05:06:07,250 pool-1 Job: x", USUAL ".25", "notice", "peer"},
    {"2026-03-04T05:06:07Z main.go:12 db: x", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 WRN db: x", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 LOGIN_FAILED user=ann", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 auto-update finished", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 nightly_backup failed after 3 s", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 mail-server accepted a letter", USUAL, "notice", "mail-server"},
    {"<13>Mar  4 05:06:07 mail-server cron: finished", USUAL, "notice", "mail-server"},
    {"<13>Mar  4 05:06:07 backup-2 rebooted", USUAL, "notice", "backup-2"},
    {"<13>Mar  4 05:06:07 office-gw rebooted", USUAL, "notice", "office-gw"},
    {"<13>Mar  4 05:06:07 KNOCK port=22", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 DROP IN=eth0", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 GET /a 200", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 eth0 is down", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 replication lag 4 s", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 server.js listening now", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 192.0.2.7 - - [04/Mar/2026:05:06:07 +0000] \"GET /\"", USUAL, "notice",
     "peer"},
    {"<13>Mar  4 05:06:07 Ospf3: %OSPF3-4-ADJ: x", USUAL, "notice", "peer"},
    {"{\"host\":\"shop.example\",\"method\":\"GET\",\"hostname\":\"web1\"}", NULL, "notice",
     "web1"},
    {"{\"msg\":\"connected\",\"host\":\"db1\",\"port\":5432}", NULL, "notice", "peer"},
    {"{\"msg\":\"x\",\"host\":\"shop.example:443\"}", NULL, "notice", "peer"},
    {"{\"message\":\"x\",\"@version\":\"1\",\"host\":\"ls1\",\"path\":\"/a.log\"}", NULL, "notice",
     "ls1"},
    {"{\"short_message\":\"x\",\"host\":\"vm\",\"method\":\"GET\"}", NULL, "notice", "vm"},
    {"<13>Mar  4 05:06:07 wireless client roamed", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 checkpoint complete", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 db connection lost", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 eth0 link up", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 v1.2.3 starting", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 500ms elapsed", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 WAN connection: lost", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 DHCP Request seen", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 192.0.2.7 GET /a 200", USUAL, "notice", "peer"},
    {"<13>2026-03-04T05:06:07Z shop.orders ERROR unpaid", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 django.request ERROR Internal Server Error: /a", USUAL, "notice", "peer"},
    {"2026-03-04T05:06:07Z shop.orders info: paid", USUAL, "info", "peer"},
    {"<13>2026-03-04T05:06:07Z http-nio-8080-exec-1 INFO c.s.Cart - x", USUAL, "notice", "peer"},
    {"<13>2026-03-04T05:06:07Z pool-1-thread-1 Cart: saved", USUAL, "notice", "peer"},
    {"2026-03-04T05:06:07Z pool-1-thread-1 Cart: saved", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 Thread-1 Order saved", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 web1.orders ERROR x", USUAL, "notice", "web1.orders"},
    {"<13>Mar  4 05:06:07 mail.example.org ERROR x", USUAL, "notice", "mail.example.org"},
    {"<13>Mar  4 05:06:07 nas.local INFO: x", USUAL, "notice", "nas.local"},
    {"<13>Mar  4 05:06:07 shop.orders cron: x", USUAL, "notice", "shop.orders"},
    {"<13>Mar  4 05:06:07 ci-exec-1 INFO x", USUAL, "notice", "ci-exec-1"},
    {"<13>Mar  4 05:06:07 PPPoE connection established", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 IPsec tunnel down", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 PoE Port 4 denied", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 802.1X authentication failed", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 DHCPv6 client started", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 IKEv2 SA failed", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 SNMPv3 login failed", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 L2TP tunnel up", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 WAN1 link down", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 Wi-Fi client joined", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 DHCP Server: lease given", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 UPS On Battery", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 UPS1 On Battery", USUAL, "notice", "UPS1"},
    {"<13>Mar  4 05:06:07 ups On Battery", USUAL, "notice", "ups"},
    {"<13>Mar  4 05:06:07 UPS upsd: x", USUAL, "notice", "UPS"},
    {"<13>Mar  4 05:06:07 DHCP kernel: x", USUAL, "notice", "DHCP"},
    {"<13>Mar  4 05:06:07 ASAv1 Link down", USUAL, "notice", "ASAv1"},
    {"<13>Mar  4 05:06:07 shop.py main: x", USUAL, "notice", "peer"},
    {"<13>Mar  4 05:06:07 gandalf last message repeated 3 times", USUAL, "notice", "gandalf"},
    {"<13>Mar  4 05:06:07 gandalf -- MARK --", USUAL, "notice", "gandalf"},
    {"<13>Mar  4 05:06:07 gandalf my app: x", USUAL, "notice", "gandalf"},
    {"<13>Mar  4 05:06:07 gandalf [main] x", USUAL, "notice", "gandalf"},
    {"<13>Mar  4 05:06:07 gandalf Order saved", USUAL, "notice", "gandalf"},
    {"<13>Mar  4 05:06:07 localhost order saved", USUAL, "notice", "localhost"},
    {"<13>Mar  4 05:06:07 pi order saved", USUAL, "notice", "pi"},
    {"<13>Mar  4 05:06:07 www.example.com.py nginx: x", USUAL, "notice", "www.example.com.py"},
    {"<13>Mar  4 05:06:07 eth0 kernel: x", USUAL, "notice", "eth0"},
    {"{\"host\":\"shop.example\",\"userAgent\":\"curl\"}", NULL, "notice", "peer"},
    {"{\"method\":\"GET\",\"hostname\":\"shop.example\"}", NULL, "notice", "peer"},
    {"{\"method\":\"GET\",\"hostname\":\"shop.example\",\"host\":\"shop.example:80\"}", NULL,
     "notice", "peer"},
    {"{\"method\":\"GET\",\"hostname\":\"vm\",\"pid\":7}", NULL, "notice", "vm"},
    {"{\"request\":\"GET /\",\"hostname\":\"vm\",\"http_host\":\"shop.example\"}", NULL, "notice",
     "vm"},
    {"{\"syscall\":\"getaddrinfo\",\"hostname\":\"api.example\"}", NULL, "notice", "peer"},
    {"{\"remoteIP\":\"192.0.2.1\",\"host\":\"shop.example\"}", NULL, "notice", "peer"},
    {"{\"@t\":\"2026-03-04T05:06:07Z\",\"@mt\":\"Connecting to {Hostname}\",\"Hostname\":\"mq\"}",
     USUAL, "info", "peer"},
    {"{\"@t\":\"2026-03-04T05:06:07Z\",\"@mt\":\"To "
     "{Hostname:l}\",\"Hostname\":\"mq\",\"MachineName\":\"vm\"}",
     USUAL, "info", "vm"},
    {"{\"@t\":\"2026-03-04T05:06:07Z\",\"@mt\":\"Found {Hostnames}\",\"Hostname\":\"vm\"}", USUAL,
     "info", "vm"},
    {"{\"msg\":\"x\",\"host\":\"0.0.0.0\"}", NULL, "notice", "peer"},

    /* Scales and names in JSON */
    {"{\"level\":0,\"msg\":\"x\"}", NULL, "notice", "peer"},
    {"{\"level\":2,\"msg\":\"x\"}", NULL, "notice", "peer"},
    {"{\"level\":2,\"short_message\":\"x\"}", NULL, "crit", "peer"},
    {"{\"severity\":1,\"facility\":4}", NULL, "alert", "peer"},
    {"{\"level\":3,\"severity\":\"info\"}", NULL, "info", "peer"},
    {"{\"level\":50,\"severityText\":\"WARN\"}", NULL, "warning", "peer"},
    {"{\"level\":30,\"funcName\":\"f\"}", NULL, "warning", "peer"},
    {"{\"level\":400,\"channel\":\"shop\"}", NULL, "err", "peer"},
    {"{\"Channel\":\"System\",\"Level\":4,\"Computer\":\"w1\"}", NULL, "info", "w1"},
    {"{\"Event\":{\"System\":{\"Level\":2,\"Computer\":\"w1\"}}}", NULL, "err", "w1"},
    {"{\"severity\":17,\"observedTimestamp\":\"2026-03-04T05:06:07Z\"}", USUAL, "err", "peer"},
    {"{\"severityNumber\":\"SEVERITY_NUMBER_WARN\"}", NULL, "warning", "peer"},
    {"{\"t\":{\"$date\":{\"$numberLong\":\"1772600767250\"}},\"s\":\"W\"}", USUAL ".25", "warning",
     "peer"},
    {"{\"instant\":{\"epochSecond\":1772600767,\"nanoOfSecond\":250000000}}", USUAL ".25", "notice",
     "peer"},
    {"{\"timestamp\":{\"seconds\":1772600767,\"nanos\":250000000}}", USUAL ".25", "notice", "peer"},
    {"{\"@t\":\"2026-03-04T05:06:07Z\",\"@mt\":\"{Severity} alarm\",\"Severity\":\"Emergency\"}",
     USUAL, "info", "peer"},
    {"{\"@t\":\"2026-03-04T05:06:07Z\",\"@m\":\"reached 5\",\"Level\":5}", USUAL, "info", "peer"},
    {"{\"@t\":\"2026-03-04T05:06:07Z\",\"@mt\":\"{level}\",\"level\":\"Emergency\",\"@l\":"
     "\"Debug\"}",
     USUAL, "debug", "peer"},
    {"{\"@t\":\"2026-03-04T05:06:07Z\",\"msg\":\"x\",\"level\":\"warn\"}", USUAL, "warning",
     "peer"},
    {"{\"facility\":\"Warehouse A\",\"level\":0}", NULL, "notice", "peer"},
    {"{\"facility\":\"auth\",\"level\":2}", NULL, "crit", "peer"},
    {"{\"LogName\":\"System\",\"Level\":2}", NULL, "err", "peer"},
    {"{\"LogLevel\":2}", NULL, "info", "peer"},
    {"{\"reqId\":\"a\",\"level\":3}", NULL, "err", "peer"},
    {"{\"reqId\":\"a\",\"level\":30}", NULL, "info", "peer"},
    {"{\"severityNumber\":13,\"timeUnixNano\":\"1772600767250000000\"}", USUAL ".25", "warning",
     "peer"},
    {"{\"SeverityText\":\"FATAL2\",\"Resource\":{\"host.name\":\"vm\"}}", NULL, "crit", "vm"},
    {"{\"EventID\":7,\"Level\":2,\"TimeCreated\":\"\\/Date(1772600767250)\\/\"}", USUAL ".25",
     "err", "peer"},
    {"{\"EventID\":4625,\"EventType\":\"AUDIT_FAILURE\",\"Computer\":\"dc1\"}", NULL, "warning",
     "dc1"},
    {"{\"log\":{\"level\":\"information\"},\"host\":{\"name\":\"relay\"},\"winlog\":{\"computer_"
     "name\":\"dc1\"}}",
     NULL, "info", "dc1"},
    {"{\"t\":{\"$date\":\"2026-03-04T05:06:07Z\"},\"s\":\"D2\"}", USUAL, "debug", "peer"},
    {"{\"s\":\"E\",\"EventType\":\"Error\",\"Computer\":\"mine\",\"date\":1772600767}", NULL,
     "notice", "peer"},
    {"{\"date\":\"2026-03-04T05:06:07.250000Z\",\"log\":\"2026-03-04 05:06:07 WARN x\"}",
     USUAL ".25", "warning", "peer"},
    {"{\"short_message\":\"level=info msg=x\",\"level\":3}", NULL, "info", "peer"},
    {"{\"short_message\":\"{\\\"level\\\":\\\"debug\\\"}\",\"level\":3}", NULL, "debug", "peer"},
};

static const char *const spellings_of_the_usual_time[] = {
    "Wed Mar  4 05:06:07 2026",
    "Wed Mar 4 06:06:07 CET 2026",
    "Wed, 04 Mar 2026 06:06:07 +0100",
    "mar 4 05:06:07",
    "MAR 04 2026 05:06:07",
    "March 4, 2026 5:06:07 AM",
    "Mar  3 09:06:07 PM PST",
    "Mar  4 05:06:07 UTC",
    "Mar  4 00:06:07 -0500",
    "Mar  4 07:06:07 GMT+2",
    "Mar  4 05:06:07,000",
    "Mar  4 05:06:07:000",
    "04-Mar-2026 05:06:07",
    "04/Mar/2026:06:06:07 +0100",
    "2026 Mar 4 05:06:07",
    "2026-03-04 05:06:07",
    "2026-03-04 06:06:07 +0100 CET",
    "2026-03-04T06:06:07+01",
    "2026-03-04T10:36:07,0+0530",
    "2026-03-04T06:06:07 +01:00",
    "20260304T050607Z",
    "20260304T060607.000+0100",
    "20260304T05:06:07",
    "2026/03/04 05:06:07",
    "2026:03:04-05:06:07",
    "03/04/2026 05:06:07",
    "04/03/2026 05:06:07",
    "4.3.2026 05:06:07",
    "1772600767",
    "1772600767000",
};

static const struct clock_case {
    const char *zone;
    const char *received;
    const char *written;
    const char *time;
} clock_cases[] = {
    {"UTC", "2027-01-01T00:00:05", "Thu Dec 31 23:59:58", "2026-12-31T23:59:58"},
    {"UTC", "2026-12-31T23:59:58", "Jan 1 00:00:05", "2027-01-01T00:00:05"},
    {"Asia/Tokyo", "2026-12-31T15:00:09", "Jan 1 00:00:05", "2026-12-31T15:00:05"},
    {"UTC", "2027-01-01T03:00:09", "Dec 31 22:00:05 EST", "2027-01-01T03:00:05"},
    {"UTC", "2017-01-01T00:00:00", "Sat Dec 31 23:59:60", "2017-01-01T00:00:00"},
    {"UTC", "2028-03-01T00:00:00", "Tue Feb 29 12:00:00", "2028-02-29T12:00:00"},
    {"UTC", "2029-01-01T00:00:00", "Feb 29 12:00:00 UTC", "2028-02-29T12:00:00"},
    {"UTC", USUAL, "Mar 4 12:00:00 AM", "2026-03-04T00:00:00"},
    {"UTC", USUAL, "Mar 4 12:00:00 PM", "2026-03-04T12:00:00"},
    {"Europe/Berlin", "2026-03-29T01:00:00", "Sun Mar 29 01:59:59", "2026-03-29T00:59:59"},
    {"Europe/Berlin", "2026-03-29T01:00:00", "Sun Mar 29 03:00:00", "2026-03-29T01:00:00"},
    {"Europe/Berlin", "2026-03-29T01:30:00", "Sun Mar 29 02:30:00", "2026-03-29T01:30:00"},
    {"Europe/Berlin", "2026-10-25T00:31:00", "Oct 25 2026 02:30:00", "2026-10-25T00:30:00"},
    {"Europe/Berlin", "2026-10-25T01:31:00", "Oct 25 2026 02:30:00", "2026-10-25T01:30:00"},
    {"Europe/Berlin", "2026-10-25T01:31:00", "Oct 25 02:30:00 CEST", "2026-10-25T00:30:00"},
    {"Asia/Shanghai", USUAL, "Mar  4 13:06:07 CST", USUAL},
    {"America/Chicago", USUAL, "Jul  4 00:00:00 CST", "2026-07-04T06:00:00"},
    {"America/Chicago", USUAL, "Jul  4 00:00:00 CDT", "2026-07-04T05:00:00"},
    {"America/New_York", USUAL, "Jul  4 00:00:00 CDT", "2026-07-04T05:00:00"},
    {"Asia/Kolkata", USUAL, "Mar  4 10:36:07 IST", USUAL},
    {"Asia/Jerusalem", USUAL, "Mar  4 07:06:07 IST", USUAL},
    {"Asia/Manila", USUAL, "Mar  4 13:06:07 PST", USUAL},
};

static struct parser *parser;
static struct origin origin;
static struct buffer text;

static int64_t utc(const char *written)
{
    char *zoned = memory_printf("%sZ", written);
    int64_t time = 0;
    ck_assert(timestamp_read_rfc3339(&(struct timestamp_reader){0}, slice_from_text(zoned), &time));
    free(zoned);
    return time;
}

static void set_up(void)
{
    parser = parser_new();
    origin = (struct origin){
        .received = utc("2026-03-05T00:00:00"), .peer = SLICE("peer"), .zone = SLICE("UTC")};
}

static void tear_down(void)
{
    parser_free(parser);
    buffer_free(&text);
}

static struct record parse(struct slice line)
{
    struct record record;
    parser_set_origin(parser, &origin);
    parser_parse(parser, (struct frame){.bytes = line}, &record);
    return record;
}

static void expect(const char *line, const char *time, const char *parts)
{
    struct record record = parse(slice_from_text(line));
    text.length = 0;
    buffer_printf(&text, "%.*s|%.*s|%.*s|%.*s|%.*s", SLICE_PRINTF(record.host),
                  SLICE_PRINTF(record.app), SLICE_PRINTF(record.pid), SLICE_PRINTF(record.msgid),
                  SLICE_PRINTF(record.message));
    for (size_t i = 0; i < record.field_count; i++)
        buffer_printf(&text, "|%.*s=%.*s", SLICE_PRINTF(record.fields[i].key),
                      SLICE_PRINTF(record.fields[i].value));
    assert_slice(buffer_slice(&text), parts);
    ck_assert_msg(record.time == (time ? utc(time) : origin.received), "wrong time for %s", line);
}

static void expect_time(const char *written, const char *time)
{
    char *line = memory_printf("<13>%s vm app: x", written);
    expect(line, time, "vm|app|||x");
    free(line);
}

START_TEST(each_senders_header_gives_its_parts)
{
    expect(shapes[_i].line, shapes[_i].time, shapes[_i].parts);
}
END_TEST

START_TEST(a_time_a_level_and_a_host_are_taken_only_on_good_evidence)
{
    const struct reading *wanted = &readings[_i];
    struct record record = parse(slice_from_text(wanted->line));
    struct slice severity = priority_severity_name(record.severity);
    ck_assert_msg(record.time == (wanted->time ? utc(wanted->time) : origin.received),
                  "wrong time for %s", wanted->line);
    ck_assert_msg(slice_is_keyword(severity, wanted->severity), "%.*s for %s",
                  SLICE_PRINTF(severity), wanted->line);
    ck_assert_msg(slice_is_keyword(record.host, wanted->host), "host %.*s for %s",
                  SLICE_PRINTF(record.host), wanted->line);
}
END_TEST

START_TEST(a_relay_keeps_a_severity_that_differs_from_the_lines_own)
{
    struct record record = parse(SLICE("level=info msg=x"));
    struct buffer scratch = {0};
    ck_assert_uint_eq(relayed_fields_describe(&record, &scratch).length, 0);
    record.severity = SEVERITY_ERR;
    struct slice mark = relayed_fields_describe(&record, &scratch);
    buffer_printf(&text, "<11>1 - vm - - - %.*s level=info msg=x", SLICE_PRINTF(mark));
    ck_assert_uint_eq(parse(buffer_slice(&text)).severity, SEVERITY_ERR);
    buffer_free(&scratch);
}
END_TEST

START_TEST(each_spelling_of_a_time_gives_the_same_record)
{
    expect_time(spellings_of_the_usual_time[_i], USUAL);
}
END_TEST

START_TEST(times_are_right_across_years_zones_and_clock_changes)
{
    origin.zone = slice_from_text(clock_cases[_i].zone);
    origin.received = utc(clock_cases[_i].received);
    expect_time(clock_cases[_i].written, clock_cases[_i].time);
}
END_TEST

START_TEST(a_zone_that_stays_ambiguous_is_kept_as_a_field)
{
    expect(BSD "IST vm app: x", USUAL, "vm|app|||x|zone=IST");
    expect(BSD "CST app[1]: x", USUAL, "peer|app|1||x|zone=CST");
}
END_TEST

START_TEST(a_local_record_names_a_host_only_before_a_tag_or_by_its_own_name)
{
    origin.payload = PAYLOAD_LOCAL;
    origin.host = SLICE("Here");
    expect(BSD "eth0 went down", USUAL, "Here||||eth0 went down");
    expect(BSD "Here we go", USUAL, "Here||||we go");
    expect(BSD "jail1 cron: ran", USUAL, "jail1|cron|||ran");
}
END_TEST

/* In a block of just its size, so that the address sanitizer sees any read outside it. */
START_TEST(a_damaged_header_leaves_the_rest_of_the_line_in_the_message)
{
    static const char telling[] = " -:[]\"=%*/,.019+TZ(";
    for (int round = 0; round < 100000; round++) {
        const char *line = round % 2 ? shapes[unit_random(COUNT_OF(shapes))].line
                                     : readings[unit_random(COUNT_OF(readings))].line;
        size_t length = unit_random(2) ? strlen(line) : 1 + unit_random(strlen(line));
        char *bytes = memory_resize(NULL, length, 1);
        for (size_t i = 0; i < length; i++)
            bytes[i] = unit_random(30) ? line[i] : telling[unit_random(sizeof telling - 1)];
        struct record record = parse((struct slice){bytes, length});
        if ((line[0] != '{' && record.message.data + record.message.length != bytes + length &&
             bytes[length - 1] != '\n') ||
            !calendar_is_in_range(record.time))
            ck_abort_msg("wrong for \"%.*s\"", SLICE_PRINTF(record.raw));
        free(bytes);
    }
}
END_TEST

/* A long line in a known second is read many bytes at a time, and a short one step by step. */
START_TEST(a_header_is_read_the_same_before_a_short_and_a_long_message)
{
    static const char *const pieces[] = {"web1 ", "gw ", "app",   "cron", "Job",
                                         "12",    "[",   "]",     ":",    ": ",
                                         " ",     "%",   "[7]: ", "=",    "postfix/smtp"};
    struct buffer line = {0};
    for (int round = 0; round < 200000; round++) {
        line.length = 0;
        buffer_printf(&line, "<%d>Mar  4 05:06:07 %s", round % 192, pieces[round % 2]);
        for (unsigned count = 1 + unit_random(5); count; count--)
            buffer_append(&line, slice_from_text(pieces[unit_random(COUNT_OF(pieces))]));
        buffer_append(&line, SLICE("x y z and then enough words to fill two more blocks"));
        struct record whole = parse(buffer_slice(&line));
        struct record brief = parse(slice_head(buffer_slice(&line), line.length - 46));
        if (whole.facility * SEVERITY_COUNT + whole.severity != round % 192 ||
            !slice_equals(whole.host, brief.host) || !slice_equals(whole.app, brief.app) ||
            !slice_equals(whole.pid, brief.pid) || whole.message.data != brief.message.data)
            ck_abort_msg("wrong for \"%.*s\"", SLICE_PRINTF(whole.raw));
    }
    buffer_free(&line);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, each_senders_header_gives_its_parts, 0, COUNT_OF(shapes));
    tcase_add_loop_test(tests, a_time_a_level_and_a_host_are_taken_only_on_good_evidence, 0,
                        COUNT_OF(readings));
    tcase_add_test(tests, a_relay_keeps_a_severity_that_differs_from_the_lines_own);
    tcase_add_loop_test(tests, each_spelling_of_a_time_gives_the_same_record, 0,
                        COUNT_OF(spellings_of_the_usual_time));
    tcase_add_loop_test(tests, times_are_right_across_years_zones_and_clock_changes, 0,
                        COUNT_OF(clock_cases));
    tcase_add_test(tests, a_header_is_read_the_same_before_a_short_and_a_long_message);
    tcase_add_test(tests, a_zone_that_stays_ambiguous_is_kept_as_a_field);
    tcase_add_test(tests, a_local_record_names_a_host_only_before_a_tag_or_by_its_own_name);
    tcase_add_test(tests, a_damaged_header_leaves_the_rest_of_the_line_in_the_message);
}
