# Each case lists every alert that fires, so a rule that fires by mistake fails too. Time starts at zero.
rule_files: [../../infra/prometheus-rules.yml]
tests:
  - name: a healthy service raises nothing
    interval: 1m
    input_series:
      - series: 'up{job="adkeep"}'
        values: 1x60
      - series: 'adkeep_ready{check="kafka"}'
        values: 1x60
      - series: 'adkeep_job_ended_timestamp_seconds{task="retrain", outcome="success", instance="a"}'
        values: 0+60x60
      - series: 'adkeep_job_started_timestamp_seconds{task="retrain"}'
        values: 0+60x60
      - series: 'adkeep_outbox_depth{destination="slack"}'
        values: 0x60
      - series: 'adkeep_kafka_lag{topic="reports"}'
        values: 500x60
      - series: 'adkeep_records_total{kind="reports", outcome="stored"}'
        values: 0+1000x60
      - series: 'adkeep_records_total{kind="reports", outcome="rejected"}'
        values: 0+1x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples: []

  - name: a job that has failed on each of its hourly runs
    interval: 1m
    input_series:
      - series: 'adkeep_job_ended_timestamp_seconds{task="retrain", outcome="failure", instance="a"}'
        values: 1x59 3600x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 120m
        exp_samples:
          - { labels: '{alertname="AdkeepJobFailing"}', value: 1 }

  - name: a job that used to succeed, and now fails
    interval: 1m
    input_series:
      - series: 'adkeep_job_ended_timestamp_seconds{task="retrain", outcome="success", instance="a"}'
        values: 1x60
      - series: 'adkeep_job_ended_timestamp_seconds{task="retrain", outcome="failure", instance="a"}'
        values: _x10 600x50
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples:
          - { labels: '{alertname="AdkeepJobFailing"}', value: 1 }

  - name: a job that failed, and then succeeded on another replica
    interval: 1m
    input_series:
      - series: 'adkeep_job_ended_timestamp_seconds{task="retrain", outcome="failure", instance="a"}'
        values: 1x60
      - series: 'adkeep_job_ended_timestamp_seconds{task="retrain", outcome="success", instance="b"}'
        values: _x5 300x55
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples: []

  - name: a job that never ends
    interval: 1m
    input_series:
      - series: 'adkeep_job_started_timestamp_seconds{task="close-days"}'
        values: 0x70
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - { labels: '{alertname="AdkeepJobStuck"}', value: 1 }

  - name: Kafka is down, so no lag is reported
    interval: 1m
    input_series:
      - series: 'up{job="adkeep"}'
        values: 1x10
      - series: 'adkeep_ready{check="kafka"}'
        values: 1 0x9
      - series: 'adkeep_ready{check="store"}'
        values: 1x10
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="AdkeepNotReady"}', value: 1 }

  - name: a service is down, and its work piles up
    interval: 1m
    input_series:
      - series: 'up{job="adkeep"}'
        values: 0x30
      - series: 'adkeep_kafka_lag{topic="reports"}'
        values: 200000x30
      - series: 'adkeep_newest_score_age_seconds{source="default"}'
        values: 130000+60x30
      - series: 'adkeep_outbox_depth{destination="slack"}'
        values: 3x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="AdkeepDown"}', value: 1 }
          - { labels: '{alertname="AdkeepKafkaLag"}', value: 1 }
          - { labels: '{alertname="AdkeepScoresStale"}', value: 1 }
          - { labels: '{alertname="AdkeepOutboxStuck"}', value: 1 }

  - name: records are rejected or dropped, and warnings are slow
    interval: 1m
    input_series:
      - series: 'adkeep_kafka_lag{topic="dead-letters"}'
        values: 2x30
      - series: 'adkeep_records_total{kind="reports", outcome="stored"}'
        values: 0+100x30
      - series: 'adkeep_records_total{kind="reports", outcome="rejected"}'
        values: 0+5x30
      - series: "adkeep_auction_logs_dropped_total"
        values: 0+1x30
      - series: 'adkeep_action_batch_seconds_bucket{le="1"}'
        values: 0x30
      - series: 'adkeep_action_batch_seconds_bucket{le="2.5"}'
        values: 0+10x30
      - series: 'adkeep_action_batch_seconds_bucket{le="+Inf"}'
        values: 0+10x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="AdkeepDeadLetters"}', value: 1 }
          - { labels: '{alertname="AdkeepRejectingRecords"}', value: 1 }
          - { labels: '{alertname="AdkeepAuctionLogsDropped"}', value: 1 }
          - { labels: '{alertname="AdkeepWarningsSlow"}', value: 1 }
