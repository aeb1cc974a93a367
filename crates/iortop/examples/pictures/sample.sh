#!/bin/sh
# Records half a minute of a small web shop: sample.sh IORTOP SNAPSHOT EMPTY-DIRECTORY.
# It runs in namespaces of its own, so the snapshot holds no name or path of the machine.
set -eu
hostname shop1
mount --bind "$3" /srv
cd /srv
cp "$1" iortop
mkdir -p bin db log backup run app/src app/include
for year in 2023 2024 2025; do
    mkdir -p media/$year
    for n in $(seq 40); do head -c $((n * 40000)) /dev/urandom >media/$year/photo-$n.jpg; done
done
for name in cart price stock; do
    printf '#include <stdio.h>\n#include <stdlib.h>\nint %s(void) { return puts("");}\n' $name >app/src/$name.c
done
printf 'CFLAGS = -O2 -Iinclude\nall: src/cart.o src/price.o src/stock.o\n' >app/Makefile
sqlite3 db/orders.db 'create table orders(id integer primary key, item blob)'
sqlite3 db/catalog.db 'create table items(name); insert into items select hex(randomblob(200)) from generate_series(1, 60000)'

script() { { echo '#!/bin/sh'; cat; } >bin/$1; chmod +x bin/$1; }
script take-orders <<'END'
yes 'insert into orders(item) values (randomblob(300));' | timeout 30 sqlite3 db/orders.db
END
script search <<'END'
for n in $(seq 14); do
    sqlite3 db/catalog.db "select count(*) from items where name like '%AB$n%'" >>log/search.log
    sleep 2
done
END
script health-check <<'END'
for n in $(seq 58); do sh -c 'echo ok >>log/health.log'; sleep 0.5; done
END
script nightly-backup <<'END'
sleep 11
flock run/backup.lock sh -c 'for n in 1 2 3; do tar cf backup/media.tar media; sync backup/media.tar; sleep 1; done; sleep 30'
END
script prune-backups <<'END'
sleep 22
flock run/backup.lock true
END
script deploy <<'END'
sleep 5
make -s -C app
END
script shop <<'END'
for job in take-orders search health-check nightly-backup prune-backups deploy; do bin/$job & done
sleep 30
END
sync -f .
for file in media/*/*; do dd if="$file" iflag=nocache count=0 status=none; done

env -i PATH=/usr/bin:/bin ./iortop record -o sample.ior.zst -- bin/shop
cat sample.ior.zst >"$2"
