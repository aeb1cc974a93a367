# PostgreSQL on a Unix socket in $SERVERS, syncing each commit. `start` prints its pid.
set -e
[ "$(id -u)" != 0 ] || exec setpriv --reuid 65534 --regid 65534 --clear-groups sh -s "$1" <"$0"
cd "$SERVERS"
PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1):$PATH
export PGDATA="$SERVERS/data" PGHOST="$SERVERS" PGPORT=5432 PGUSER=bench PGDATABASE=postgres
case $1 in
start)
    initdb --no-sync -U bench --auth trust --locale C >/dev/null
    pg_ctl -s -w -l log -o "-c listen_addresses= -k $PGHOST" start
    pgbench -q -i -s 2 >>log 2>&1
    head -n 1 data/postmaster.pid ;;
work) exec pgbench -n -c 2 -t 800 ;;
stop) pg_ctl -s -w stop ;;
esac
