# Redis on a Unix socket in $SERVERS, with nothing saved.
set -e
socket=$SERVERS/redis.sock
case $1 in
prepare)
    # Debian's server is this program under another name. Its own package would start a service.
    ln -sf "$(command -v redis-check-rdb)" "$SERVERS/redis-server" ;;
start)
    "$SERVERS/redis-server" --port 0 --unixsocket "$socket" --save '' --dir "$SERVERS" &
    until redis-cli -s "$socket" ping 2>/dev/null; do sleep 0.02; done ;;
work) exec redis-benchmark -s "$socket" -q -n 100000 -t get ;;
stop) redis-cli -s "$socket" shutdown nosave ;;
esac
