# A GPU for each replica, with the encoder compiled by TensorRT.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: triton
spec:
  # Replace pods without starting an extra one, which would wait forever if no GPU is free.
  strategy:
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
  template:
    spec:
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      initContainers:
        - name: models
          command: [python, /scripts/tensorrt_repository.py, /models, /repository]
          volumeMounts:
            - { name: tensorrt, mountPath: /scripts }
      containers:
        - name: triton
          env:
            # By default the driver keeps its cache under HOME, which is read-only.
            - { name: CUDA_CACHE_PATH, value: /tmp/cuda }
            # Even in FP32, TensorRT by default rounds a product's inputs to TF32's 10 bits. ONNX
            # Runtime has no option for that, so this variable turns it off.
            - { name: NVIDIA_TF32_OVERRIDE, value: "0" }
          resources:
            requests: { cpu: "2", memory: 8Gi }
            limits: { memory: 16Gi, nvidia.com/gpu: 1 }
          volumeMounts:
            - { name: internal-tls, mountPath: /tls/internal }
      volumes:
        - { name: tensorrt, configMap: { name: tensorrt } }
        - { name: internal-tls, secret: { secretName: internal-tls } }
