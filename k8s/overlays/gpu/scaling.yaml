apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: { name: kafka }
spec:
  secretTargetRef:
    - { parameter: username, name: endoparse, key: kafka-username }
    - { parameter: password, name: endoparse, key: kafka-password }
    - { parameter: ca, name: authorities, key: kafka.crt }
---
# Ingest sends only 512 samples of a file ahead, so bulk lag is at most 16 to 64 messages for each
# file being decoded (a message holds 32 to 8 samples). A bulk threshold must be below that. Live
# lag has no upper bound, and includes up to a second of messages that are read but not yet
# committed. See docs/guides/runbook.md#scaling.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: { name: embedding }
spec:
  scaleTargetRef: { name: embedding }
  minReplicaCount: 2
  maxReplicaCount: 12
  triggers:
    - type: kafka
      authenticationRef: { name: kafka }
      metadata:
        bootstrapServersFromEnv: ENDOPARSE_KAFKA_SERVERS
        topic: endoparse.frames.bulk
        consumerGroup: endoparse.frames.bulk
        lagThreshold: "24"
        offsetResetPolicy: earliest
        sasl: scram_sha512
        tls: enable
    - type: kafka
      authenticationRef: { name: kafka }
      metadata:
        bootstrapServersFromEnv: ENDOPARSE_KAFKA_SERVERS
        topic: endoparse.frames.live
        consumerGroup: endoparse.frames.live
        lagThreshold: "200"
        offsetResetPolicy: earliest
        sasl: scram_sha512
        tls: enable
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: { name: temporal }
spec:
  scaleTargetRef: { name: temporal }
  minReplicaCount: 2
  maxReplicaCount: 12
  triggers:
    - type: kafka
      authenticationRef: { name: kafka }
      metadata:
        bootstrapServersFromEnv: ENDOPARSE_KAFKA_SERVERS
        topic: endoparse.embeddings.bulk
        consumerGroup: endoparse.embeddings.bulk
        lagThreshold: "24"
        offsetResetPolicy: earliest
        sasl: scram_sha512
        tls: enable
    - type: kafka
      authenticationRef: { name: kafka }
      metadata:
        bootstrapServersFromEnv: ENDOPARSE_KAFKA_SERVERS
        topic: endoparse.embeddings.live
        consumerGroup: endoparse.embeddings.live
        lagThreshold: "200"
        offsetResetPolicy: earliest
        sasl: scram_sha512
        tls: enable
---
# Files wait for ingest in the database and not in Kafka, so ingest cannot scale on lag.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: { name: ingest }
spec:
  scaleTargetRef: { name: ingest }
  minReplicaCount: 2
  maxReplicaCount: 12
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Removing a pod makes its uploads and live rooms reconnect.
        scaleDown:
          stabilizationWindowSeconds: 1800
          policies: [{ type: Pods, value: 1, periodSeconds: 300 }]
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        query: max(endoparse_processing_procedures)
        threshold: "4"
