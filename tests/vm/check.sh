#!/bin/sh
# Usage: check.sh FOLDER PACKAGE.deb [PYTEST-ARGUMENT...]
# Runs this folder's tests in a virtual machine that has no network device. FOLDER keeps its image,
# which no run changes, and the last run's console.log. If it has a released.deb, the upgrade from
# that is tested too.
set -eu
PATH=$PATH:/usr/sbin:/sbin

here=$(dirname "$0")
folder=$1
package=$2
shift 2

for tool in debootstrap mke2fs qemu-system-x86_64; do
    command -v $tool >/dev/null || { echo "$tool is missing; run \"make deps-vm\"" >&2; exit 1; }
done

rm -rf "$folder/disk" "$folder/disk.img"
mkdir -p "$folder/disk"
cp "$package" "$folder/disk/logpond.deb"
[ ! -e "$folder/released.deb" ] || cp "$folder/released.deb" "$folder/disk"

needs=$(for deb in "$folder"/disk/*.deb; do dpkg-deb --field "$deb" Depends; done |
    tr , '\n' | awk '{ print $1 }' | sort -u)
if ! cmp -s "$here/make-image.sh" "$folder/recipe" ||
    echo "$needs" | grep -qvxFf "$folder/installed"; then
    rm -f "$folder/recipe"
    # shellcheck disable=SC2086 # one argument for each package
    "$here/make-image.sh" "$folder" $needs
    cp "$here/make-image.sh" "$folder/recipe"
fi

cp "$here"/*.py "$here/../e2e/harness.py" "$folder/disk"
printf '%s\n' -v -s --color=no --tb=short -p no:cacheprovider "$@" >"$folder/disk/arguments"
cat >"$folder/disk/run" <<'END'
#!/bin/sh
export LOGPOND_GUEST=yes LOGPOND_TEST_TIMEOUT=300
mkdir -p /root/tests/vm && cp /mnt/*.py /root/tests/vm && cd /root/tests/vm &&
    xargs -d '\n' -a /mnt/arguments python3 -m pytest && echo 'The guest passed.' ||
    journalctl --no-pager -u logpond >/dev/console
END
chmod +x "$folder/disk/run"
mke2fs -q -t ext4 -d "$folder/disk" "$folder/disk.img" 64M >/dev/null

timeout --foreground 30m qemu-system-x86_64 -accel tcg -smp 2 -m 1G -nodefaults -nic none \
    -display none -no-reboot -snapshot -serial "file:$folder/console.log" -serial stdio \
    -drive "file=$folder/root.img,format=raw,if=virtio" \
    -drive "file=$folder/disk.img,format=raw,if=virtio" \
    -kernel "$folder/vmlinuz" -initrd "$folder/initrd.img" \
    -append 'root=/dev/vda rw console=ttyS0 panic=-1 systemd.wants=check.service' \
    </dev/null | tee "$folder/tests.log"

grep -q '^The guest passed' "$folder/tests.log" ||
    { echo "The guest failed; see $folder/console.log" >&2; exit 1; }
