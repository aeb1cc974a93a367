#!/busybox/busybox sh
# A guest's process 1. The job's output goes to the second serial port, its status to the third.
export PATH=/usr/bin:/busybox HOME=/root CI=true
export IORTOP_TEST_BINARY=/usr/bin/iortop IORTOP_TEST_WORKLOADS=/usr/bin/workloads
trap 'poweroff -f -n' EXIT
set -e

/busybox/busybox mount -t proc proc /proc
/busybox/busybox --install -s /busybox
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs tmpfs /tmp
mount -t securityfs securityfs /sys/kernel/security
mount -t cgroup2 cgroup2 /sys/fs/cgroup
hostname guest
echo /busybox/modprobe >/proc/sys/kernel/modprobe
mount -t ext4 -o noinit_itable /dev/vda /mnt/ext4
mount -t xfs /dev/vdb /mnt/xfs
mount -t ext4 -o noinit_itable,noatime /dev/vdc /mnt/slow
mount -t xfs -o nouuid /dev/vdd /mnt/slow-xfs

stty -F /dev/ttyS1 raw
cd /var/tmp
# Through a pipe, so that the job does not take the port for a terminal.
set +e
{ /usr/bin/sh "/jobs/$GUEST" </dev/null 2>&1; echo $? >/dev/ttyS2; } | cat >/dev/ttyS1
