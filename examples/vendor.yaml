# Three tables from one source. From the project's root: sluice run examples/vendor.yaml
datastore:
  url: examples
  wildcards:
    ClientList.csv: ^ExistingClientList_[0-9]{8}_[A-Z]{1}.csv
    Orders.csv: ^Orders_[0-9]{8}.csv
destination:
  url: warehouse.duckdb
transferEntity:
  - pathNames: [inbox/]
    alias: ClientList.csv
    table: clients
  - pathNames: [inbox/]
    alias: Orders.csv
    table: orders
    mode: upsert
    key: [order_id]
  - pathNames: [claims/]
    globs: ["{YYYY}/{MM}/{DD}/*.txt", "!**/test_*"]
    modifiedAfter: 2026-01-01
    table: claims
    pathColumns: true
    format: fixed
    layout:
      - {name: id, start: 1, width: 8}
      - {name: amount, start: 9, width: 10, type: decimal, scale: 2}
    trailer: ^TRL(?P<rows>[0-9]+)
