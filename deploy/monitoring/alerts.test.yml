# promtool test rules deploy/monitoring/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: an idle fleet needs no workers
    interval: 1m
    input_series:
      - series: veriqueue_live_workers
        values: 0x20
      - series: veriqueue_backlog_jobs
        values: 0x10 5x10
    alert_rule_test:
      - { alertname: VeriqueueNoWorkers, eval_time: 9m, exp_alerts: [] }
      - alertname: VeriqueueNoWorkers
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Jobs are waiting and no worker is alive.

  - name: a short pause wakes nobody
    interval: 1m
    input_series:
      - series: veriqueue_judge_paused{judge="local"}
        values: 1 1 0 1x10
    alert_rule_test:
      - { alertname: VeriqueueJudgePaused, eval_time: 5m, exp_alerts: [] }
      - alertname: VeriqueueJudgePaused
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, judge: local }
            exp_annotations:
              summary: The judge local is not answering; `veriqueue status` says why.

  - name: a backlog is stalled only when no job ends
    interval: 1m
    input_series:
      - series: veriqueue_backlog_jobs
        values: 7x60
      - series: veriqueue_jobs_total
        values: 0+1x20 20x40
    alert_rule_test:
      - { alertname: VeriqueueBacklogStalled, eval_time: 25m, exp_alerts: [] }
      - alertname: VeriqueueBacklogStalled
        eval_time: 50m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: 7 jobs are unfinished and none is ending.

  - name: an outbox that stops draining is noticed
    interval: 1m
    input_series:
      - series: veriqueue_outbox_lag_seconds
        values: 0x5 0+60x10
    alert_rule_test:
      - { alertname: VeriqueueOutboxLagging, eval_time: 6m, exp_alerts: [] }
      - alertname: VeriqueueOutboxLagging
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Events are not reaching RabbitMQ.

  - name: a few dead letters are not a burst
    interval: 1m
    input_series:
      - series: veriqueue_dead_letters_total{reason="refused"}
        values: 0 1 2x10 50x5
    alert_rule_test:
      - { alertname: VeriqueueDeadLetters, eval_time: 10m, exp_alerts: [] }
      - alertname: VeriqueueDeadLetters
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, reason: refused }
            exp_annotations:
              summary: More than 10 dead letters in 15 minutes with the reason refused.

  - name: invalid replies count as a share of calls
    interval: 1m
    input_series:
      - series: veriqueue_judge_latency_seconds_count{judge="local"}
        values: 0+100x60
      - series: veriqueue_validation_failures_total{judge="local"}
        values: 0+5x20 150+50x39
    alert_rule_test:
      - { alertname: VeriqueueInvalidReplies, eval_time: 20m, exp_alerts: [] }
      - alertname: VeriqueueInvalidReplies
        eval_time: 50m
        exp_alerts:
          - exp_labels: { severity: warning, judge: local }
            exp_annotations:
              summary: More than a tenth of the replies of local fail validation.

  - name: a judge that slows down is named
    interval: 1m
    input_series:
      - series: veriqueue_judge_latency_seconds_bucket{judge="local",le="25.6"}
        values: 0+10x20 200x40
      - series: veriqueue_judge_latency_seconds_bucket{judge="local",le="51.2"}
        values: 0+10x60
      - series: veriqueue_judge_latency_seconds_bucket{judge="local",le="+Inf"}
        values: 0+10x60
    alert_rule_test:
      - { alertname: VeriqueueSlowJudge, eval_time: 20m, exp_alerts: [] }
      - alertname: VeriqueueSlowJudge
        eval_time: 50m
        exp_alerts:
          - exp_labels: { severity: warning, judge: local }
            exp_annotations:
              summary: One call in twenty to local takes more than 30 seconds.

  - name: the first rate shift is seen
    interval: 1m
    input_series:
      - series: veriqueue_rate_shifts_total{check="drift",direction="up"}
        values: 0x10 1x10
    alert_rule_test:
      - { alertname: VeriqueueFlagRateShifted, eval_time: 9m, exp_alerts: [] }
      - alertname: VeriqueueFlagRateShifted
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, check: drift, direction: up }
            exp_annotations:
              summary: The flag rate of drift went up.

  - name: an endpoint that stays down is noticed
    interval: 1m
    input_series:
      - series: veriqueue_webhook_lag_seconds
        values: 0+60x30
    alert_rule_test:
      - { alertname: VeriqueueWebhookLagging, eval_time: 15m, exp_alerts: [] }
      - alertname: VeriqueueWebhookLagging
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: An endpoint is 15 minutes behind; `veriqueue webhook deliveries` says why.
