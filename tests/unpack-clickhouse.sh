#!/bin/sh
# Installing Debian's ClickHouse would start it, so this unpacks it into a folder, with the libraries
# that the machine lacks, and writes FOLDER/run to start it.
set -eu
mkdir -p "$1"
cd "$1"
missing=$(apt-get -s install --no-install-recommends clickhouse-server | awk '/^Inst lib/ {print $2}')
# shellcheck disable=SC2086 # a list of package names
apt-get -qq download clickhouse-server clickhouse-common $missing
for package in ./*.deb; do dpkg -x "$package" root; done
rm ./*.deb

path=$(find "$PWD/root" -name '*.so.*' -printf '%h\n' | sort -u | paste -sd:)
printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' \
    "$path" "$PWD/root/usr/sbin/clickhouse-server" >run
chmod +x run
