# For `promtool test rules`. Each rule has a case in which it fires, and one in which it must not.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a service is down when every replica is, or when it has no pod
    interval: 1m
    input_series:
      - { series: 'up{job="endoparse", service="gateway", instance="a"}', values: 0x10 }
      - { series: 'up{job="endoparse", service="gateway", instance="b"}', values: 1x10 }
      - { series: 'up{job="endoparse", service="ingest"}', values: 0x10 }
      - { series: 'up{job="endoparse", service="embedding"}', values: 1x10 }
      - { series: 'up{job="endoparse", service="temporal"}', values: 1x10 }
      - { series: 'up{job="endoparse", service="report"}', values: 1x10 }
    alert_rule_test:
      - { alertname: EndoparseServiceDown, eval_time: 3m }
      - alertname: EndoparseServiceDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical, service: ingest }
            exp_annotations: { summary: No replica of ingest is running }
          - exp_labels: { severity: critical, service: triton }
            exp_annotations: { summary: No replica of triton is running }

  - name: a short outage passes, and a lasting one does not
    interval: 1m
    input_series:
      - { series: 'endoparse_outage_retries_total{service="report"}', values: 0 30 30x18 }
      - { series: 'endoparse_outage_retries_total{service="ingest"}', values: 0x9 30+30x10 }
    alert_rule_test:
      - { alertname: EndoparseDependencyDown, eval_time: 6m }
      - alertname: EndoparseDependencyDown
        eval_time: 18m
        exp_alerts:
          - exp_labels: { severity: critical, service: ingest }
            exp_annotations: { summary: ingest is waiting for something that is down }

  - name: the pipeline has stalled if there is work and only ingest moves
    interval: 1m
    input_series:
      - { series: endoparse_processing_procedures, values: 3x40 0x20 }
      - { series: 'endoparse_samples_total{stage="ingest"}', values: 0+500x60 }
      - { series: 'endoparse_samples_total{stage="temporal"}', values: 0+500x15 7500x45 }
    alert_rule_test:
      - { alertname: EndoparsePipelineStalled, eval_time: 15m }
      - alertname: EndoparsePipelineStalled
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Procedures await a report, and no sample is getting through
      - { alertname: EndoparsePipelineStalled, eval_time: 60m }

  - name: the first failure counts, and so does a later one, but not a bad recording
    interval: 1m
    input_series:
      - { series: 'endoparse_procedures_total{outcome="OK"}', values: 1+1x60 }
      - { series: 'endoparse_procedures_total{outcome="NOT_VIDEO"}', values: 1+1x60 }
      - { series: 'endoparse_procedures_total{outcome="BAD_BUNDLE"}', values: _x5 1x44 2x10 }
    alert_rule_test:
      - alertname: EndoparseProceduresFailing
        eval_time: 6m
        exp_alerts: &failing
          - exp_labels: { severity: critical, outcome: BAD_BUNDLE }
            exp_annotations: { summary: A procedure failed with BAD_BUNDLE }
      - { alertname: EndoparseProceduresFailing, eval_time: 45m }
      - { alertname: EndoparseProceduresFailing, eval_time: 55m, exp_alerts: *failing }

  - name: a caller's mistakes are not the server's
    interval: 1m
    input_series:
      - { series: 'endoparse_calls_total{service="gateway", outcome="404"}', values: 0+100x40 }
      - { series: 'endoparse_calls_total{service="gateway", outcome="503"}', values: 0+1x19 20+4x20 }
      - series: endoparse_calls_total{service="gateway", outcome="UNAVAILABLE"}
        values: 0x19 0+4x20
    alert_rule_test:
      - { alertname: EndoparseApiErrors, eval_time: 19m }
      - alertname: EndoparseApiErrors
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: Over 5% of API calls end in a server error }

  - name: only live findings can be late
    interval: 1m
    input_series:
      - { series: 'endoparse_finding_delay_seconds_count{lane="bulk"}', values: 0+100x40 }
      - { series: 'endoparse_finding_delay_seconds_count{lane="live"}', values: 0+100x40 }
      - series: endoparse_finding_delay_seconds_bucket{lane="live", le="0.5"}
        values: 0+97x19 1940+90x20
    alert_rule_test:
      - { alertname: EndoparseLiveFindingsLate, eval_time: 19m }
      - alertname: EndoparseLiveFindingsLate
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: Over 5% of live findings take more than 500 ms }

  - name: lag is added up over replicas
    interval: 1m
    input_series:
      - { series: 'endoparse_consumer_lag_messages{topic="frames.bulk"}', values: 900x20 }
      - { series: 'endoparse_consumer_lag_messages{topic="frames.live", instance="a"}', values: 300x20 }
      - { series: 'endoparse_consumer_lag_messages{topic="frames.live", instance="b"}', values: 0x9 300x10 }
    alert_rule_test:
      - { alertname: EndoparseConsumerBehind, eval_time: 9m }
      - alertname: EndoparseConsumerBehind
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, topic: frames.live }
            exp_annotations: { summary: Over 500 messages wait in frames.live }

  - name: the backlog is not added up, as each replica gives all of it
    interval: 1m
    input_series:
      - { series: 'endoparse_processing_procedures{instance="a"}', values: 40x64 60x65 }
      - { series: 'endoparse_processing_procedures{instance="b"}', values: 40x64 60x65 }
    alert_rule_test:
      - { alertname: EndoparseBacklog, eval_time: 64m }
      - alertname: EndoparseBacklog
        eval_time: 130m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: Over 50 procedures have awaited a report for an hour }

  - name: one dropped message is told of for half an hour
    interval: 1m
    input_series:
      - series: endoparse_dropped_messages_total{stage="frames", cause="undecodable"}
        values: _x5 1x44 2x10
    alert_rule_test:
      - alertname: EndoparseMessagesDropped
        eval_time: 6m
        exp_alerts: &dropped
          - exp_labels: { severity: warning, stage: frames, cause: undecodable }
            exp_annotations: { summary: Messages of frames were undecodable }
      - { alertname: EndoparseMessagesDropped, eval_time: 45m }
      - { alertname: EndoparseMessagesDropped, eval_time: 55m, exp_alerts: *dropped }

  - name: an outbox that is busy is not stuck
    interval: 1m
    input_series:
      - { series: 'endoparse_outbox_deliveries{destination="ehr", state="pending"}', values: 5x40 }
      - { series: 'endoparse_deliveries_total{destination="ehr", outcome="failed"}', values: 0+1x40 }
      - { series: 'endoparse_outbox_deliveries{destination="lake", state="pending"}', values: 5x40 }
      - { series: 'endoparse_deliveries_total{destination="lake", outcome="delivered"}', values: 0+1x40 }
      - { series: 'endoparse_outbox_deliveries{destination="ehr", state="parked"}', values: 0x35 1x4 }
    alert_rule_test:
      - { alertname: EndoparseDeliveryStuck, eval_time: 20m }
      - alertname: EndoparseDeliveryStuck
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: warning, destination: ehr }
            exp_annotations: { summary: "Reports wait for ehr, and none gets there" }
      - { alertname: EndoparseDeliveryParked, eval_time: 35m }
      - alertname: EndoparseDeliveryParked
        eval_time: 37m
        exp_alerts:
          - exp_labels: { severity: critical, destination: ehr }
            exp_annotations: { summary: A report for ehr needs an operator }

  - name: a report must be removed from a PACS
    interval: 1m
    input_series:
      - { series: 'endoparse_outbox_deliveries{destination="pacs", state="to_remove"}', values: 0x5 1x4 }
    alert_rule_test:
      - { alertname: EndoparseRemovalWaiting, eval_time: 5m }
      - alertname: EndoparseRemovalWaiting
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: warning, destination: pacs }
            exp_annotations: { summary: A report must be removed from pacs by hand }
