# Grafana, reading the ledger through a role that cannot see any post's text. docker-compose.yml includes it.
services:
  reader-role:
    image: earlyrisk:local
    pull_policy: never
    entrypoint: [earlyrisk, reader]
    environment:
      EARLYRISK_DB: postgresql://earlyrisk:${POSTGRES_PASSWORD}@postgres/earlyrisk
      EARLYRISK_READER_PASSWORD: ${EARLYRISK_READER_PASSWORD:?set it in .env}
    restart: on-failure
    depends_on:
      postgres: {condition: service_healthy}

  grafana:
    image: grafana/grafana:12.1.1
    ports: ["127.0.0.1:3000:3000"]
    volumes: ["./provisioning:/etc/grafana/provisioning:ro"]
    environment:
      EARLYRISK_READER_PASSWORD: ${EARLYRISK_READER_PASSWORD:?set it in .env}
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/earlyrisk.json
      # Nothing leaves the machine.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_SNAPSHOTS_EXTERNAL_ENABLED: "false"
    restart: unless-stopped
    depends_on:
      reader-role: {condition: service_completed_successfully}
