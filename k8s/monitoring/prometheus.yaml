# Add these to your Prometheus. The rules and the dashboard rely on the labels job and service.
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: endoparse
    scrape_interval: 30s
    kubernetes_sd_configs:
      - role: pod
        namespaces: { names: [endoparse] }
    relabel_configs:
      - { source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics, action: keep }
      - { source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name], target_label: service }
      - { source_labels: [__meta_kubernetes_pod_name], target_label: instance }
