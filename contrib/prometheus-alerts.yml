# Example alerts for `iortop daemon --listen`. Name this file under `rule_files` in prometheus.yml,
# and change the thresholds to suit your disks. It needs Prometheus 2.38 or newer.
#
# The command in an alert's text opens the recording around the moment at which the alert began, however
# long it goes on. It holds only times, and no name that a traced program could have chosen.
groups:
  - name: iortop
    interval: 30s
    rules:
      - alert: IortopCallsStalled
        expr: iortop_calls_in_flight > 0
        for: 30s
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.op }} calls of {{ or $labels.container "the host" }} on {{ $labels.mount }}
            are stalled ({{ $labels.cause }})
          description: &description >-
            {{- $own := printf "instance=%q,container=%q,mount=%q,op=%q,cause=%q"
            $labels.instance $labels.container $labels.mount $labels.op $labels.cause }}
            {{- $began := printf "(max(ALERTS_FOR_STATE{alertname=~'Iortop.*',%s}) or vector(time()))" $own }}
            {{- $from := printf "%s - 120" $began | query | first | value | toTime }}
            {{- $to := printf "%s + 60" $began | query | first | value | toTime -}}
            For the file, the cause and the culprit, run on {{ $labels.instance | stripPort }}:
            sudo iortop --replay /var/lib/iortop
            --from {{ $from.Format "2006-01-02T15:04:05Z" }} --to {{ $to.Format "2006-01-02T15:04:05Z" }}

      - alert: IortopSlowCalls
        expr: >-
          increase(iortop_call_duration_seconds_count{op!="lock"}[2m])
          - ignoring (le) increase(iortop_call_duration_seconds_bucket{le=~"1|1.0"}[2m])
          > 0.5
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.op }} calls of {{ or $labels.container "the host" }} on {{ $labels.mount }}
            took over a second
          description: *description

      - alert: IortopHeldBack
        expr: sum without (op) (rate(iortop_wait_seconds_total{cause=~"throttle|dirty|memory"}[2m])) > 0.5
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            The kernel holds back {{ $value | printf "%.1f" }} threads of
            {{ or $labels.container "the host" }} on {{ $labels.mount }} ({{ $labels.cause }})
          description: *description

      - alert: IortopMountFilling
        expr: predict_linear(iortop_mount_free_bytes[1h], 6 * 3600) < 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.mount }} will be full within 6 hours at this rate"
          description: >-
            To see what grows, run on {{ $labels.instance | stripPort }}:
            sudo iortop record -d 30 -o - | iortop report - --metric growth

      - alert: IortopLosingCalls
        expr: increase(iortop_lost_total[2m]) > 0
        for: 5m
        labels:
          severity: info
        annotations:
          summary: iortop cannot keep up, so its figures are too low
          description: Narrow the daemon's scope, or give it --waits-only or a higher --max-memory.

      - alert: IortopCannotSave
        expr: iortop_unwritten_seconds > 60
        labels:
          severity: warning
        annotations:
          summary: The last {{ $value | humanizeDuration }} of iortop's recording are only in memory
          description: >-
            The disk of /var/lib/iortop is stalled or full. For more, run on
            {{ $labels.instance | stripPort }}: journalctl -u iortop

      - alert: IortopNotRecording
        expr: >-
          rate(iortop_recorded_seconds_total[2m]) == 0
          or (up == 0 and on (job, instance) last_over_time(iortop_info[1d]))
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: iortop has stopped recording
          description: "For the reason, run on {{ $labels.instance | stripPort }}: journalctl -u iortop"
