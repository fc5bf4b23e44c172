# Prometheus alert rules. docs/monitoring.md says what to do about each.
groups:
  - name: veriqueue
    rules:
      - alert: VeriqueueNoWorkers
        expr: max(veriqueue_live_workers) == 0 and max(veriqueue_backlog_jobs) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Jobs are waiting and no worker is alive.

      - alert: VeriqueueJudgePaused
        expr: max by (judge) (veriqueue_judge_paused) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The judge {{ $labels.judge }} is not answering; `veriqueue status` says why.

      - alert: VeriqueueBacklogStalled
        expr: max(veriqueue_backlog_jobs) > 0 unless sum(rate(veriqueue_jobs_total[10m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} jobs are unfinished and none is ending."

      - alert: VeriqueueOutboxLagging
        expr: max(veriqueue_outbox_lag_seconds) > 60
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Events are not reaching RabbitMQ.

      - alert: VeriqueueDeadLetters
        expr: sum by (reason) (increase(veriqueue_dead_letters_total[15m])) > 10
        labels: { severity: warning }
        annotations:
          summary: More than 10 dead letters in 15 minutes with the reason {{ $labels.reason }}.

      - alert: VeriqueueInvalidReplies
        expr: >-
          sum by (judge) (rate(veriqueue_validation_failures_total[15m]))
          / sum by (judge) (rate(veriqueue_judge_latency_seconds_count[15m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: More than a tenth of the replies of {{ $labels.judge }} fail validation.

      - alert: VeriqueueSlowJudge
        expr: >-
          histogram_quantile(0.95,
            sum by (judge, le) (rate(veriqueue_judge_latency_seconds_bucket[10m]))) > 30
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One call in twenty to {{ $labels.judge }} takes more than 30 seconds.

      - alert: VeriqueueFlagRateShifted
        expr: sum by (check, direction) (increase(veriqueue_rate_shifts_total[30m])) > 0
        labels: { severity: warning }
        annotations:
          summary: The flag rate of {{ $labels.check }} went {{ $labels.direction }}.

      - alert: VeriqueueWebhookLagging
        expr: max(veriqueue_webhook_lag_seconds) > 900
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: An endpoint is 15 minutes behind; `veriqueue webhook deliveries` says why.
