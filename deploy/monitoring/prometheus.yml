# Scrapes one server and one worker on this host.
global:
  scrape_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: veriqueue-server
    # veriqueue token create --role read --name prometheus > veriqueue.token
    authorization:
      credentials_file: veriqueue.token
    static_configs:
      - targets: ["127.0.0.1:8780"]
  - job_name: veriqueue-worker
    static_configs:
      - targets: ["127.0.0.1:9780"]
