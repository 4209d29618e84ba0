apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  # One process at a time may use the state volume. Senders retry while the pod is replaced.
  replicas: 1
  strategy: { type: Recreate }
  template:
    spec:
      containers:
        - name: endoparse
          image: endoparse
          # A connector needs the server's limits, and SERVER_URL.
          envFrom:
            - configMapRef: { name: settings }
          env:
            - name: ENDOPARSE_TIME_ZONE
              valueFrom: { configMapKeyRef: { name: hospital, key: time-zone } }
          ports:
            - { name: health, containerPort: 8081 }
          # A connector stays healthy while the server is down, because a restart would not help.
          startupProbe: { grpc: { port: 8081 }, periodSeconds: 2, failureThreshold: 60 }
          readinessProbe: { grpc: { port: 8081 }, timeoutSeconds: 5 }
          livenessProbe: { grpc: { port: 8081 }, timeoutSeconds: 10, failureThreshold: 6 }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            - { name: state, mountPath: /data }
