version: "2"

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, rowserrcheck, unconvert, usestdlibvars]
  exclusions:
    generated: strict
    presets: [std-error-handling]
  settings:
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
        above-sinks:
          files: ["**/store/*.go", "**/store/**/*.go", "**/discover/*.go", "**/internal/{column,format,ledger,connect}/**", "!$test"]
          deny:
            - {pkg: example.com/sluice/internal/dest, desc: imports point up}
            - {pkg: example.com/sluice/internal/engine, desc: imports point up}
        sinks:
          files: ["**/internal/dest/**", "!$test"]
          deny:
            - {pkg: example.com/sluice/internal/engine, desc: imports point up}
        above-service:
          files: ["$all", "!**/internal/{service,api,web,cli}/**", "!$test"]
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
