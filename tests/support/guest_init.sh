#!/bin/busybox sh
# The first process of the AArch64 test guest. support/guest.py describes what it sets up.
set -e
/bin/busybox mkdir -p /proc /sys /dev /tmp /opt /home/user /data/local/tmp /etc/dropbear /bare/bin /bare/mnt
/bin/busybox --install -s /bin
export PATH=/bin
mount -t proc none /proc
mount -t sysfs none /sys
mount -t devtmpfs none /dev
mkdir /dev/pts /dev/shm
mount -t devpts none /dev/pts
chmod 755 /
chmod 1777 /tmp /dev/shm
chown -R 2000:2000 /home/user /data/local/tmp
# Debian's default of 3 would keep the counters from every user but root.
echo 2 >/proc/sys/kernel/perf_event_paranoid

for module in virtio virtio_ring virtio_mmio failover net_failover virtio_net; do
  [ ! -f "/modules/$module.ko" ] || insmod "/modules/$module.ko"
done
hostname guest
ip link set lo up
ip link set eth0 up
ip addr add 10.0.2.15/24 dev eth0

# The root without a C library. Mounts are shared, so that one which a test makes later is seen there too.
ln /bin/busybox /bare/bin/busybox
chroot /bare /bin/busybox --install -s /bin
mount --bind /bare /bare
mount --make-rshared /
for folder in proc sys dev tmp opt home data; do
  mkdir "/bare/$folder"
  mount --rbind "/$folder" "/bare/$folder"
done

# dropbear needs the C library, so its login "bare" begins as root outside, and the shell then moves in.
cat >/etc/passwd <<END
root:x:0:0::/root:/bin/sh
bare:x:0:0::/root:/bin/bare-shell
user:x:2000:2000::/home/user:/bin/sh
END
printf 'root:x:0:\nuser:x:2000:\n' >/etc/group
printf '/bin/sh\n/bin/bare-shell\n' >/etc/shells
mkdir /bare/etc
cp /etc/passwd /etc/group /bare/etc
cat >/bin/bare-shell <<'END'
#!/bin/sh
exec chroot /bare /bin/sh -c 'cd /home/user && exec su -- user "$@"' sh "$@"
END
chmod +x /bin/bare-shell
cp -r /root/.ssh /home/user
chown -R 2000:2000 /home/user/.ssh
/usr/sbin/dropbear -R -s

# adbd runs inside, so that `adb push` sees the same files as `adb shell`. Its libraries go away once it has started.
mount --bind / /bare/mnt
libraries=/mnt/lib/aarch64-linux-gnu:/mnt/usr/lib/aarch64-linux-gnu:/mnt/usr/lib/aarch64-linux-gnu/android
adbd=$(find /usr -type f -name adbd)
chroot /bare su user -c "exec /mnt/lib/ld-linux-aarch64.so.1 --library-path $libraries /mnt$adbd" >/tmp/adbd.log 2>&1 &
until netstat -ltn | grep -q ':5555 '; do
  kill -0 $! || { cat /tmp/adbd.log; exit 1; }
  sleep 0.1
done
umount -l /bare/mnt

echo "The guest is ready."
# This shell also reaps the processes that have lost their parents.
set +e
while true; do sleep 3600; done
