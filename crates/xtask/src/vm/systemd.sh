#!/busybox/busybox sh
# Process 1 of the guest with systemd, until that takes over. Debian's disk becomes the root, with
# this one in /guest, and the job runs as a service once the machine has started.
export PATH=/busybox
set -e

/busybox/busybox mount -t proc proc /proc
/busybox/busybox --install -s /busybox
mount -t devtmpfs devtmpfs /dev
# Debian's modprobe cannot read the index that BusyBox made.
modprobe overlay
mkdir /debian
mount -t ext4 /dev/vde /debian
cd /debian
mkdir guest mnt/slow
mount -t ext4 -o noinit_itable,noatime /dev/vdc mnt/slow

echo guest >etc/hostname
cp /usr/bin/workloads /busybox/busybox usr/local/bin
ln -s /guest/usr/bin/kernel-tests usr/local/bin
# The guest has no network, and its kernel no modules for one.
mkdir -p etc/docker
echo '{"bridge": "none", "iptables": false, "ip6tables": false}' >etc/docker/daemon.json
# Emulation is slow, and a timer would start work in the middle of a test.
mkdir -p etc/systemd/system.conf.d
printf '[Manager]\nDefaultTimeoutStartSec=600\nDefaultTimeoutStopSec=600\n' \
    >etc/systemd/system.conf.d/patience.conf
for unit in timers.target getty.target ldconfig.service systemd-firstboot.service \
    systemd-modules-load.service; do
    ln -sf /dev/null etc/systemd/system/$unit
done

cat >usr/local/bin/job <<'END'
stty -F /dev/ttyS1 raw
{ dpkg --install /guest/packages/iortop.deb >/dev/null && sh "/guest/jobs/$GUEST"
  echo $? >/dev/ttyS2; } 2>&1 | cat >/dev/ttyS1
busybox poweroff -f -n
END
cat >etc/systemd/system/job.service <<END
[Unit]
Requires=multi-user.target
After=multi-user.target

[Service]
WorkingDirectory=/var/tmp
Environment=HOME=/root CI=true GUEST=$GUEST IORTOP_TEST_GUEST=$IORTOP_TEST_GUEST
Environment=IORTOP_TEST_BINARY=/usr/bin/iortop IORTOP_TEST_WORKLOADS=/usr/local/bin/workloads
ExecStart=/bin/sh /usr/local/bin/job
END

umount /dev /proc
pivot_root . guest
exec /sbin/init --unit=job.service
