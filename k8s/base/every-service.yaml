# What the five services' Deployments share.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  # Longer than DNS is cached, so that callers can find a new pod before an old one goes.
  minReadySeconds: 35
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  template:
    spec:
      # The pause below, 5 s for calls and 5 s for threads. Whatever is cut off is done again.
      terminationGracePeriodSeconds: 30
      containers:
        - name: endoparse
          image: endoparse
          envFrom:
            - configMapRef: { name: settings }
          env:
            - name: ENDOPARSE_INTERNAL_TOKEN
              valueFrom: { secretKeyRef: { name: endoparse, key: internal-token } }
            # A container's own zone is UTC, so no pod starts until the operator has named one.
            - name: ENDOPARSE_TIME_ZONE
              valueFrom: { configMapKeyRef: { name: hospital, key: time-zone } }
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: health, containerPort: 8081 }
            - { name: metrics, containerPort: 9090 }
          # A service that has started stays healthy through an outage, which it waits out.
          startupProbe: { grpc: { port: 8081 }, periodSeconds: 2, failureThreshold: 300 }
          readinessProbe: { grpc: { port: 8081 }, timeoutSeconds: 5 }
          livenessProbe: { grpc: { port: 8081 }, timeoutSeconds: 10, failureThreshold: 6 }
          lifecycle:
            # It goes on answering while its address is taken out of the Service.
            preStop: { sleep: { seconds: 10 } }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
