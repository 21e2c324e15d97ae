#!/bin/sh
# Debian's syslog-ng cannot be installed beside rsyslog, so this unpacks it into a folder, with the
# libraries that the machine lacks, and writes FOLDER/run to start it.
set -eu
mkdir -p "$1"
cd "$1"
packages="syslog-ng-core syslog-ng-mod-http"
# shellcheck disable=SC2086 # a list of package names
libraries=$(apt-cache depends $packages | sed -n 's/^ *Depends: \(lib.*\)/\1/p' | sort -u)
missing=$(for library in $libraries; do dpkg -s "$library" >/dev/null 2>&1 || echo "$library"; done)
# shellcheck disable=SC2086 # a list of package names
apt-get -qq download $packages $missing
for package in ./*.deb; do dpkg -x "$package" root; done
rm ./*.deb

path=$(find "$PWD/root" -name '*.so.*' -printf '%h\n' | sort -u | paste -sd:)
modules=$(dirname "$(find "$PWD/root" -name libaffile.so)")
printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" --module-path="%s" "$@"\n' \
    "$path" "$PWD/root/usr/sbin/syslog-ng" "$modules" >run
chmod +x run
