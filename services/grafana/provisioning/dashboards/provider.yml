apiVersion: 1
providers:
  - name: earlyrisk
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards
