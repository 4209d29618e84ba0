# docs/guides/runbook.md#alerts says what to do about each.
#
# A counter with labels first appears with the value 1, so increase() misses its first event. A rule
# about rare events therefore also matches new series, with `x unless x offset`.
groups:
  - name: endoparse
    rules:
      - alert: EndoparseServiceDown
        expr: |
          max by (service) (up{job="endoparse"}) == 0
          or max by (service) (
            absent(up{job="endoparse", service="gateway"})
            or absent(up{job="endoparse", service="ingest"})
            or absent(up{job="endoparse", service="embedding"})
            or absent(up{job="endoparse", service="temporal"})
            or absent(up{job="endoparse", service="report"})
            or absent(up{job="endoparse", service="triton"})
          )
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "No replica of {{ $labels.service }} is running" }

      - alert: EndoparseDependencyDown
        expr: sum by (service) (rate(endoparse_outage_retries_total[2m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.service }} is waiting for something that is down" }

      - alert: EndoparsePipelineStalled
        expr: |
          max(endoparse_processing_procedures) > 0
          unless sum(rate(endoparse_samples_total{stage="temporal"}[5m])) > 0
        for: 10m
        labels: { severity: critical }
        annotations: { summary: "Procedures await a report, and no sample is getting through" }

      - alert: EndoparseProceduresFailing
        # Other outcomes are faults in a recording, and the recording's sender is told about them.
        expr: |
          count by (outcome) (
            increase(endoparse_procedures_total{outcome=~"INTERNAL|BAD_BUNDLE|RECORDING_LOST|MESSAGE_TOO_LARGE"}[30m]) > 0
            or endoparse_procedures_total{outcome=~"INTERNAL|BAD_BUNDLE|RECORDING_LOST|MESSAGE_TOO_LARGE"}
            unless endoparse_procedures_total offset 30m
          )
        labels: { severity: critical }
        annotations: { summary: "A procedure failed with {{ $labels.outcome }}" }

      - alert: EndoparseApiErrors
        # The outcome is an HTTP status for a REST call, and an error reason for a gRPC call.
        expr: |
          sum(rate(endoparse_calls_total{service="gateway", outcome=~"5..|INTERNAL|UNAVAILABLE"}[5m]))
          / sum(rate(endoparse_calls_total{service="gateway"}[5m])) > 0.05
        for: 10m
        labels: { severity: critical }
        annotations: { summary: "Over 5% of API calls end in a server error" }

      - alert: EndoparseLiveFindingsLate
        expr: |
          sum(rate(endoparse_finding_delay_seconds_bucket{lane="live", le="0.5"}[5m]))
          / sum(rate(endoparse_finding_delay_seconds_count{lane="live"}[5m])) < 0.95
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Over 5% of live findings take more than 500 ms" }

      - alert: EndoparseConsumerBehind
        # Ingest sends files only as fast as temporal reads them, so only live lag is unbounded.
        expr: sum by (topic) (endoparse_consumer_lag_messages{topic=~".*live"}) > 500
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "Over 500 messages wait in {{ $labels.topic }}" }

      - alert: EndoparseBacklog
        # Live rooms count too, so set the threshold above your number of rooms.
        expr: max(endoparse_processing_procedures) > 50
        for: 1h
        labels: { severity: warning }
        annotations: { summary: "Over 50 procedures have awaited a report for an hour" }

      - alert: EndoparseMessagesDropped
        expr: |
          count by (stage, cause) (
            increase(endoparse_dropped_messages_total[30m]) > 0
            or endoparse_dropped_messages_total unless endoparse_dropped_messages_total offset 30m
          )
        labels: { severity: warning }
        annotations: { summary: "Messages of {{ $labels.stage }} were {{ $labels.cause }}" }

      - alert: EndoparseDeliveryStuck
        expr: |
          max by (destination) (endoparse_outbox_deliveries{state="pending"}) > 0
          unless sum by (destination) (rate(endoparse_deliveries_total{outcome="delivered"}[10m])) > 0
        for: 30m
        labels: { severity: warning }
        annotations: { summary: "Reports wait for {{ $labels.destination }}, and none gets there" }

      - alert: EndoparseDeliveryParked
        expr: max by (destination) (endoparse_outbox_deliveries{state="parked"}) > 0
        labels: { severity: critical }
        annotations: { summary: "A report for {{ $labels.destination }} needs an operator" }

      - alert: EndoparseRemovalWaiting
        expr: max by (destination) (endoparse_outbox_deliveries{state="to_remove"}) > 0
        labels: { severity: warning }
        annotations: { summary: "A report must be removed from {{ $labels.destination }} by hand" }
