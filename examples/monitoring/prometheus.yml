# Scrapes every usher server, and loads the alerts. They and the dashboard expect the job to be named usher.

global:
  scrape_interval: 10s # A summary's quantiles cover the last 10 seconds.
  evaluation_interval: 30s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: usher
    metrics_path: /v1/metrics
    params:
      format: [prometheus]
    static_configs:
      - targets: ["127.0.0.1:4747"]
        labels:
          cluster: main # Tells one cluster's servers from another's.
    # With tokens and TLS:
    # scheme: https
    # authorization:
    #   credentials_file: /etc/prometheus/usher.token
    # tls_config:
    #   ca_file: /etc/prometheus/usher-ca.pem
