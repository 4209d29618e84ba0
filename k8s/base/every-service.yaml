# The settings that the Deployments of all five services share.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  # This is longer than DNS answers are cached, so callers find a new pod before an old one stops.
  minReadySeconds: 35
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  template:
    spec:
      # The preStop pause, then 5 s for calls and 5 s for threads. Work that is cut off is redone.
      terminationGracePeriodSeconds: 30
      containers:
        - name: endoparse
          image: endoparse
          envFrom:
            - configMapRef: { name: settings }
          env:
            - name: ENDOPARSE_INTERNAL_TOKEN
              valueFrom: { secretKeyRef: { name: endoparse, key: internal-token } }
            # A container's default time zone is UTC, so no pod starts until the operator sets the
            # hospital's zone.
            - name: ENDOPARSE_TIME_ZONE
              valueFrom: { configMapKeyRef: { name: hospital, key: time-zone } }
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: health, containerPort: 8081 }
            - { name: metrics, containerPort: 9090 }
          # A service stays healthy while a dependency is down, because it waits and retries.
          startupProbe: { grpc: { port: 8081 }, periodSeconds: 2, failureThreshold: 300 }
          readinessProbe: { grpc: { port: 8081 }, timeoutSeconds: 5 }
          livenessProbe: { grpc: { port: 8081 }, timeoutSeconds: 10, failureThreshold: 6 }
          lifecycle:
            # The pod keeps answering while Kubernetes removes its address from the Service.
            preStop: { sleep: { seconds: 10 } }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
