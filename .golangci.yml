version: "2"

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, rowserrcheck, unconvert, usestdlibvars]
  exclusions:
    generated: strict
    presets: [std-error-handling]
  settings:
    misspell:
      ignore-rules: [producto]
    # Data flows down the list in docs/architecture.md, and imports point up it.
    depguard:
      rules:
        pattern:
          files: ["**/pattern/*.go", "!$test"]
          deny:
            - {pkg: example.com/sluice/store, desc: pattern does no I/O}
            - {pkg: example.com/sluice/discover, desc: imports point up}
            - {pkg: example.com/sluice/internal, desc: pattern stands alone}
        store:
          files: ["**/store/*.go", "**/store/**/*.go", "!$test"]
          deny:
            - {pkg: example.com/sluice/pattern, desc: stores know nothing of selections}
            - {pkg: example.com/sluice/discover, desc: imports point up}
        above-formats:
          files: ["**/store/*.go", "**/store/**/*.go", "**/discover/*.go", "!$test"]
          deny:
            - {pkg: example.com/sluice/internal/format, desc: imports point up}
            - {pkg: example.com/sluice/internal/ledger, desc: imports point up}
            - {pkg: example.com/sluice/internal/connect, desc: public packages link only the drivers that a program names}
        ledger:
          files: ["**/internal/{ledger,connect}/**", "!$test"]
          deny:
            - {pkg: example.com/sluice/internal/format, desc: imports point up}
            - {pkg: example.com/sluice/internal/column, desc: imports point up}
        above-destinations:
          files: ["**/store/*.go", "**/store/**/*.go", "**/discover/*.go", "**/internal/{column,format,ledger,connect}/**", "!$test"]
          deny:
            - {pkg: example.com/sluice/internal/dest, desc: imports point up}
            - {pkg: example.com/sluice/internal/load, desc: imports point up}
        dest:
          files: ["**/internal/dest/*.go", "!$test"]
          deny:
            - {pkg: example.com/sluice/internal/load, desc: imports point up}
            - {pkg: example.com/sluice/internal/dest/, desc: imports point up}
        load:
          files: ["**/internal/load/**", "!$test"]
          deny:
            - {pkg: example.com/sluice/internal/dest/, desc: the pipeline is the same for every destination}
        above-engine:
          files: ["**/store/*.go", "**/store/**/*.go", "**/discover/*.go", "**/internal/{column,format,ledger,connect,dest,load}/**", "!$test"]
          deny:
            - {pkg: example.com/sluice/internal/engine, desc: imports point up}
            - {pkg: example.com/sluice/transfer, desc: imports point up}
        engine:
          files: ["**/internal/{engine,scan,check}/**", "**/transfer/*.go", "!$test"]
          deny:
            - {pkg: example.com/sluice/transfer/driver, desc: a program links only the drivers that it imports}
            - {pkg: example.com/sluice/internal/dest/sql, desc: a program links only the drivers that it imports}
            - {pkg: example.com/sluice/internal/dest/parquet, desc: a program links only the drivers that it imports}
            - {pkg: example.com/sluice/internal/dest/iceberg, desc: a program links only the drivers that it imports}
            - {pkg: example.com/sluice/store/s3, desc: a program links only the drivers that it imports}
            - {pkg: example.com/sluice/store/gcs, desc: a program links only the drivers that it imports}
            - {pkg: example.com/sluice/store/azure, desc: a program links only the drivers that it imports}
            - {pkg: example.com/sluice/store/ftp, desc: a program links only the drivers that it imports}
        above-service:
          files: ["$all", "!**/internal/{service,api,web,cli}/**", "!**/packaging/**", "!$test"]
          deny:
            - {pkg: example.com/sluice/internal/service/catalog, desc: imports point up}
            - {pkg: example.com/sluice/internal/service/jobs, desc: imports point up}
            - {pkg: example.com/sluice/internal/service, desc: imports point up}
        catalog:
          files: ["**/internal/service/catalog/**", "!$test"]
          deny:
            - {pkg: example.com/sluice/internal/service/jobs, desc: imports point up}
            - {pkg: example.com/sluice/internal/service, desc: imports point up}
        above-interfaces:
          files: ["$all", "!**/internal/{api,web,cli}/**", "!**/cmd/**", "!**/packaging/**", "!$test"]
          deny:
            - {pkg: example.com/sluice/internal/api, desc: imports point up}
            - {pkg: example.com/sluice/internal/web, desc: imports point up}
            - {pkg: example.com/sluice/internal/cli, desc: imports point up}

formatters:
  enable: [gofmt]
