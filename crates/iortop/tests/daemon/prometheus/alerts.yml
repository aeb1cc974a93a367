# For `promtool test rules`. Time starts at 1970-01-01T00:00:00Z, and each value lasts a minute.
rule_files: [../../../../../contrib/prometheus-alerts.yml]
evaluation_interval: 30s
tests:
  - name: a stall from minute 10, beside slow calls of the same kind since minute 5
    interval: 1m
    input_series:
      - series: 'iortop_calls_in_flight{instance="db1:9733", container="a\"b", mount="/pg", op="sync", cause="journal"}'
        values: 0x9 3x20
      - series: 'iortop_call_duration_seconds_count{instance="db1:9733", container="a\"b", mount="/pg", op="sync"}'
        values: 0+100x4 501+101x25
      - series: 'iortop_call_duration_seconds_bucket{instance="db1:9733", container="a\"b", mount="/pg", op="sync", le="1"}'
        values: 0+100x30
    promql_expr_test:
      - { eval_time: 4m, expr: ALERTS, exp_samples: [] }
    alert_rule_test:
      - eval_time: 25m
        alertname: IortopCallsStalled
        exp_alerts:
          - exp_labels: { severity: warning, instance: "db1:9733", container: a"b, mount: /pg, op: sync, cause: journal }
            exp_annotations:
              summary: sync calls of a"b on /pg are stalled (journal)
              description: >-
                For the file, the cause and the culprit, run on db1:
                sudo iortop --replay /var/lib/iortop --from 1970-01-01T00:08:00Z --to 1970-01-01T00:11:00Z
      - eval_time: 25m
        alertname: IortopSlowCalls
        exp_alerts:
          - exp_labels: { severity: warning, instance: "db1:9733", container: a"b, mount: /pg, op: sync }
            exp_annotations:
              summary: sync calls of a"b on /pg took over a second
              description: >-
                For the file, the cause and the culprit, run on db1:
                sudo iortop --replay /var/lib/iortop --from 1970-01-01T00:03:00Z --to 1970-01-01T00:06:00Z

  - name: two threads outside any container are throttled from minute 10
    interval: 1m
    input_series:
      - series: 'iortop_wait_seconds_total{instance="db1:9733", mount="/", op="read", cause="throttle"}'
        values: 1000x9 1120+120x20
      - series: 'iortop_wait_seconds_total{instance="db1:9733", mount="/", op="read", cause="disk"}'
        values: 0+600x30
    alert_rule_test:
      - eval_time: 25m
        alertname: IortopHeldBack
        exp_alerts:
          - exp_labels: { severity: warning, instance: "db1:9733", mount: /, cause: throttle }
            exp_annotations:
              summary: The kernel holds back 2.0 threads of the host on / (throttle)
              description: >-
                For the file, the cause and the culprit, run on db1:
                sudo iortop --replay /var/lib/iortop --from 1970-01-01T00:08:00Z --to 1970-01-01T00:11:00Z

  - name: one mount loses 1 GB a minute of its 100, and one 1 MB
    interval: 1m
    input_series:
      - { series: 'iortop_mount_free_bytes{instance="db1:9733", mount="/pg"}', values: 100e9-1e9x30 }
      - { series: 'iortop_mount_free_bytes{instance="db1:9733", mount="/"}', values: 100e9-1e6x30 }
    alert_rule_test:
      - eval_time: 25m
        alertname: IortopMountFilling
        exp_alerts:
          - exp_labels: { severity: warning, instance: "db1:9733", mount: /pg }
            exp_annotations:
              summary: /pg will be full within 6 hours at this rate
              description: >-
                To see what grows, run on db1:
                sudo iortop record -d 30 -o - | iortop report - --metric growth

  - name: a daemon in trouble, one that hangs, one that has gone, and a target that is none of iortop's
    interval: 1m
    input_series:
      - { series: 'iortop_lost_total{instance="a"}', values: 0+5x30 }
      - { series: 'iortop_unwritten_seconds{instance="a"}', values: 0+60x30 }
      - { series: 'iortop_recorded_seconds_total{instance="a"}', values: 0+60x30 }
      - { series: 'iortop_recorded_seconds_total{instance="hangs"}', values: 90x30 }
      - { series: 'iortop_info{instance="gone"}', values: 1 1 stale }
      - { series: 'up{instance="gone"}', values: 1 1 0x28 }
      - { series: 'up{instance="other"}', values: 0x30 }
    promql_expr_test:
      - eval_time: 25m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples:
          - { labels: '{alertname="IortopLosingCalls", instance="a"}', value: 1 }
          - { labels: '{alertname="IortopCannotSave", instance="a"}', value: 1 }
          - { labels: '{alertname="IortopNotRecording", instance="hangs"}', value: 1 }
          - { labels: '{alertname="IortopNotRecording", instance="gone"}', value: 1 }
    alert_rule_test:
      - eval_time: 25m
        alertname: IortopCannotSave
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: The last 25m 0s of iortop's recording are only in memory
              description: "The disk of /var/lib/iortop is stalled or full. For more, run on a: journalctl -u iortop"
