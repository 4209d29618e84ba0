# Triton answers only a caller that holds the internal certificate.
- op: add
  path: /spec/template/spec/containers/0/args
  value:
    - --grpc-use-ssl-mutual=true
    - --grpc-server-cert=/tls/internal/tls.crt
    - --grpc-server-key=/tls/internal/tls.key
    - --grpc-root-cert=/tls/internal/ca.crt
