#!/bin/sh
# Usage: make-image.sh FOLDER PACKAGE...
# Leaves in FOLDER the root.img, vmlinuz and initrd.img of a small system that has those packages,
# and the list "installed". It is this machine's release of Debian, so that a package built here
# installs there. At boot it runs the script "run" on its second disk, with the second serial port
# for output, and powers off.
set -eu
PATH=$PATH:/usr/sbin:/sbin

[ "$(id -u)" = 0 ] || exec sudo --preserve-env=MIRROR,http_proxy "$0" "$@"

folder=$(realpath "$1")
shift
release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
packages=$(echo linux-image-cloud-amd64 systemd-sysv dbus python3-pytest "$@" | tr ' ' ,)
root=$folder/root

trap 'rm -rf --one-file-system "$root"; chown -R --reference="$folder" "$folder"' EXIT
rm -f "$folder/installed"
mkdir -p "$folder/downloads"

# In a mount namespace, so that no failure leaves /proc mounted under the build folder.
unshare --mount debootstrap --variant=minbase --cache-dir="$folder/downloads" \
    --include="$packages" "$release" "$root" ${MIRROR:+"$MIRROR"}

echo guest >"$root/etc/hostname"
cat >"$root/etc/systemd/system/check.service" <<'END'
[Unit]
After=multi-user.target
SuccessAction=poweroff-force
FailureAction=poweroff-force

[Service]
Type=oneshot
ExecStart=mount -o ro /dev/vdb /mnt
ExecStart=/mnt/run
StandardOutput=tty
TTYPath=/dev/ttyS1
END

cp -L "$root/vmlinuz" "$root/initrd.img" "$folder"
rm -f "$root"/var/cache/apt/archives/*.deb "$folder/root.img"
mke2fs -q -t ext4 -d "$root" "$folder/root.img" 2G
sed -n 's/^Package: //p' "$root/var/lib/dpkg/status" >"$folder/installed"
