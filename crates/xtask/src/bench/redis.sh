# Redis on a Unix socket in $SERVERS, with nothing saved. `start` prints its pid.
set -e
socket=$SERVERS/redis.sock
case $1 in
start)
    # Debian's server is this program under another name. Its own package would start a service.
    ln -s "$(command -v redis-check-rdb)" "$SERVERS/redis-server"
    "$SERVERS/redis-server" --port 0 --unixsocket "$socket" --save '' --dir "$SERVERS" >/dev/null &
    until redis-cli -s "$socket" ping >/dev/null 2>&1; do kill -0 $!; sleep 0.02; done
    echo $! ;;
work) exec redis-benchmark -s "$socket" -q -n 30000 -t get ;;
stop) redis-cli -s "$socket" shutdown nosave ;;
esac
