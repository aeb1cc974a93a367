# PostgreSQL on a Unix socket in $SERVERS, syncing each commit.
set -e
[ "$(id -u)" != 0 ] || exec setpriv --reuid 65534 --regid 65534 --clear-groups sh -s "$1" <"$0"
cd "$SERVERS"
PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1):$PATH
export PGDATA=$SERVERS/data PGHOST=$SERVERS PGPORT=5432 PGUSER=bench PGDATABASE=postgres
start() { pg_ctl -s -w -l log -o "-c listen_addresses= -c autovacuum=off -k $PGHOST" start; }
case $1 in
prepare) initdb --no-sync -U bench --locale C >/dev/null ;;
# Each trial gets the same tables, and a server that has been at work.
start) start; pgbench -q -i -s 2 2>/dev/null; pgbench -n -c 2 -t 200 ;;
work) exec pgbench -n -c 2 -t 2000 ;;
stop) pg_ctl -s -w stop ;;
esac
