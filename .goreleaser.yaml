# `goreleaser release --snapshot --clean` builds the packages into dist/.
version: 2
project_name: sluice

before:
  hooks:
    - go run ./packaging/manuals build

builds:
  # DuckDB needs cgo, so build on the target itself.
  - main: ./cmd/sluice
    env: [CGO_ENABLED=1]
    targets: [linux_amd64_v1]
    ldflags: ["-s -w -X example.com/sluice/internal/cli.release={{.Version}}"]

archives:
  - files:
      - README.md
      - CHANGELOG.md
      - docs
      - examples
      - {src: build/man/*, dst: man}
      - {src: build/completions/*, dst: completions}
      - {src: packaging/sluice.service, strip_parent: true}

nfpms:
  - formats: [deb]
    description: Delivers the files you want from large stores, each exactly once
    maintainer: The sluice maintainers
    section: utils
    dependencies: [libc6, libstdc++6, ca-certificates]
    contents:
      - {src: build/man/*, dst: /usr/share/man/man1/}
      - {src: build/completions/sluice.bash, dst: /usr/share/bash-completion/completions/sluice}
      - {src: build/completions/_sluice, dst: /usr/share/zsh/vendor-completions/_sluice}
      - {src: build/completions/sluice.fish, dst: /usr/share/fish/vendor_completions.d/sluice.fish}
      - {src: packaging/sluice.service, dst: /lib/systemd/system/sluice.service}
      - {src: docs, dst: /usr/share/doc/sluice/docs, type: tree}
      - {src: examples, dst: /usr/share/doc/sluice/examples, type: tree}

snapshot:
  version_template: "{{ .Version }}+git{{ .CommitTimestamp }}.{{ .ShortCommit }}"

release:
  disable: true
