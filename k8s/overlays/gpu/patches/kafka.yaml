# The Kafka password. The gateway does not use Kafka, so it does not get this patch.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: endoparse
          env:
            - { name: ENDOPARSE_KAFKA_SASL_MECHANISM, value: SCRAM-SHA-512 }
            - name: ENDOPARSE_KAFKA_USERNAME
              valueFrom: { secretKeyRef: { name: endoparse, key: kafka-username } }
            - name: ENDOPARSE_KAFKA_PASSWORD
              valueFrom: { secretKeyRef: { name: endoparse, key: kafka-password } }
