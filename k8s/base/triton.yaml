apiVersion: apps/v1
kind: Deployment
metadata:
  name: triton
spec:
  minReadySeconds: 35
  selector:
    matchLabels: { app.kubernetes.io/name: triton }
  template:
    metadata:
      labels: { app.kubernetes.io/name: triton }
    spec:
      serviceAccountName: triton
      terminationGracePeriodSeconds: 90
      initContainers:
        # Copy the bundles from the services' image, so that Triton and the services have the same
        # ones.
        - name: models
          image: endoparse
          command: [cp, -RL, /models/., /repository]
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: repository, mountPath: /repository }
      containers:
        - name: triton
          image: nvcr.io/nvidia/tritonserver:24.10-py3
          command:
            - tritonserver
            - --model-repository=/repository
            - --allow-http=false
            # The embedding service loads the encoders of installed bundles. Whoever can reach the
            # gRPC port can load any model, so network.yaml admits no one else.
            - --model-control-mode=explicit
            - --load-model=*
            # After 15 s a client must reconnect. It resolves the name again, and finds new
            # replicas.
            - --grpc-max-connection-age=15000
          ports:
            - { name: grpc, containerPort: 8001 }
            - { name: metrics, containerPort: 8002 }
          # The port opens once every model is loaded. A gRPC probe would fail where TLS is on.
          startupProbe: { tcpSocket: { port: grpc }, periodSeconds: 2, failureThreshold: 900 }
          readinessProbe: { tcpSocket: { port: grpc } }
          livenessProbe: { httpGet: { port: metrics, path: /metrics }, timeoutSeconds: 10 }
          lifecycle:
            # Wait for clients to leave: 30 s for the DNS cache, and 15 s for a connection's age.
            preStop: { sleep: { seconds: 50 } }
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 4Gi }
          volumeMounts:
            - { name: repository, mountPath: /repository, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: repository
          emptyDir: {}
