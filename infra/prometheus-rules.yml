# Alerting rules for adkeep's /metrics. Scrape every service under the job name "adkeep".
groups:
  - name: adkeep
    rules:
      - alert: AdkeepDown
        expr: up{job="adkeep"} == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      - alert: AdkeepNotReady
        expr: min by (check) (adkeep_ready) == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "The {{ $labels.check }} check fails, and the log says why"

      - alert: AdkeepScoresStale
        expr: min by (source) (adkeep_newest_score_age_seconds) > 36 * 3600
        for: 10m
        labels: { severity: page }
        annotations:
          summary: "No day of {{ $labels.source }} has been scored for {{ $value | humanizeDuration }}"

      - alert: AdkeepKafkaLag
        expr: max by (topic) (adkeep_kafka_lag{topic!="dead-letters"}) > 100000
        for: 10m
        labels: { severity: page }
        annotations:
          summary: "{{ $value }} messages wait in {{ $labels.topic }}"

      - alert: AdkeepDeadLetters
        expr: max(adkeep_kafka_lag{topic="dead-letters"}) > 0
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $value }} dead letters wait to be replayed or dismissed"

      - alert: AdkeepRejectingRecords
        expr: >
          sum by (kind) (rate(adkeep_records_total{outcome="rejected"}[15m]))
          / sum by (kind) (rate(adkeep_records_total[15m])) > 0.01
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.kind }} are rejected"

      - alert: AdkeepOutboxStuck
        expr: min by (destination) (adkeep_outbox_depth) > 0
        for: 15m
        labels: { severity: page }
        annotations:
          summary: "{{ $value }} entries have not reached {{ $labels.destination }}"

      # This goes by a job's last run on any replica, so it holds however seldom the job runs.
      - alert: AdkeepJobFailing
        expr: >
          max by (task) (adkeep_job_ended_timestamp_seconds{outcome="failure"})
          unless max by (task) (adkeep_job_ended_timestamp_seconds{outcome="success"})
          > max by (task) (adkeep_job_ended_timestamp_seconds{outcome="failure"})
        for: 20m
        labels: { severity: ticket }
        annotations:
          summary: "The job {{ $labels.task }} keeps failing, and the log says why"

      - alert: AdkeepJobStuck
        expr: time() - min by (task) (adkeep_job_started_timestamp_seconds) > 3600
        labels: { severity: ticket }
        annotations:
          summary: "The job {{ $labels.task }} has been running for over an hour"

      - alert: AdkeepAuctionLogsDropped
        expr: sum(increase(adkeep_auction_logs_dropped_total[10m])) > 0
        labels: { severity: ticket }
        annotations:
          summary: "Auctions are answered, but their logs cannot be stored"

      - alert: AdkeepWarningsSlow
        expr: histogram_quantile(0.95, sum by (le) (rate(adkeep_action_batch_seconds_bucket[10m]))) > 1
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: "From an action to its alert takes {{ $value | humanizeDuration }}"
