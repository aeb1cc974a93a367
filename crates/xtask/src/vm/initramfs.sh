#!/busybox sh
# Loads the drivers of a guest's disks, and hands over to init.sh or systemd.sh on its root disk.
set -e
/busybox mkdir -p /dev /root
/busybox mount -t devtmpfs devtmpfs /dev
for module in /modules/*; do
    /busybox insmod "$module"
done
until [ -e /dev/nvme0n1 ]; do
    /busybox sleep 0.1
done
/busybox mount -t ext4 /dev/nvme0n1 /root
/busybox umount /dev
exec /busybox switch_root /root "$INIT"
