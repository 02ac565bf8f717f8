apiVersion: 1
datasources:
  - name: Ledger
    uid: ledger
    type: grafana-postgresql-datasource
    url: postgres:5432
    user: earlyrisk_reader
    isDefault: true
    jsonData:
      database: earlyrisk
      sslmode: disable
      postgresVersion: 1500
    secureJsonData:
      password: $EARLYRISK_READER_PASSWORD
