version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - misspell
    - nolintlint
    - unconvert
  settings:
    # Imports point one way: see the table of packages in docs/architecture.md. Each rule lists
    # what of ours its files may import, and a final $ leaves out the packages below that one.
    depguard:
      rules:
        keys:
          list-mode: lax
          files: ["${base-path}/keys/**", "!$test"]
          deny: &ours
            - pkg: github.com/delaycast/delaycast/
              desc: imports point down the table in docs/architecture.md
        blocks:
          list-mode: lax
          files: ["${base-path}/blocks/**", "!$test"]
          deny: *ours
          allow:
            - github.com/delaycast/delaycast/blocks
            - github.com/delaycast/delaycast/blocks/disk
            - github.com/delaycast/delaycast/keys
        gossip:
          list-mode: lax
          files: ["${base-path}/gossip/**", "!$test"]
          deny: *ours
          allow:
            - github.com/delaycast/delaycast/gossip/internal
            - github.com/delaycast/delaycast/blocks
            - github.com/delaycast/delaycast/keys
            - github.com/delaycast/delaycast/gossip/task
        node:
          list-mode: lax
          files: ["${base-path}/node/*.go", "${base-path}/node/internal/**", "!$test"]
          deny: *ours
          allow:
            - github.com/delaycast/delaycast/node/internal
            - github.com/delaycast/delaycast/gossip
            - github.com/delaycast/delaycast/blocks
            - github.com/delaycast/delaycast/keys
            - github.com/delaycast/delaycast/blocks/disk
            - github.com/delaycast/delaycast/gossip/task
            - github.com/delaycast/delaycast/node/units
        games:
          list-mode: lax
          files: ["${base-path}/node/games/**", "!$test"]
          deny: *ours
          allow:
            - github.com/delaycast/delaycast/node/games
            - github.com/delaycast/delaycast/node$
            - github.com/delaycast/delaycast/blocks
            - github.com/delaycast/delaycast/gossip/task
        web:
          list-mode: lax
          files: ["${base-path}/node/web/**", "!$test"]
          deny: *ours
          allow:
            - github.com/delaycast/delaycast/node/web
            - github.com/delaycast/delaycast/node$
            - github.com/delaycast/delaycast/node/internal/names
            - github.com/delaycast/delaycast/node/web/adminapi
            - github.com/delaycast/delaycast/blocks/disk
        mirror:
          list-mode: lax
          files: ["${base-path}/node/mirror/**", "!$test"]
          deny: *ours
          allow:
            - github.com/delaycast/delaycast/node/games$
            - github.com/delaycast/delaycast/node$
            - github.com/delaycast/delaycast/node/mirror
            - github.com/delaycast/delaycast/blocks$
        simnet:
          list-mode: lax
          files: ["${base-path}/simnet/**", "!$test"]
          deny: *ours
          allow:
            - github.com/delaycast/delaycast/simnet
            - github.com/delaycast/delaycast/node/games$
            - github.com/delaycast/delaycast/node$
            - github.com/delaycast/delaycast/blocks
            - github.com/delaycast/delaycast/keys
        cmd:
          list-mode: lax
          files: ["${base-path}/cmd/**", "!$test"]
          deny: *ours
          allow:
            - github.com/delaycast/delaycast/cmd
            - github.com/delaycast/delaycast/simnet$
            - github.com/delaycast/delaycast/node/games
            - github.com/delaycast/delaycast/node/mirror
            - github.com/delaycast/delaycast/node/web
            - github.com/delaycast/delaycast/node$
            - github.com/delaycast/delaycast/blocks
            - github.com/delaycast/delaycast/node/units
            - github.com/delaycast/delaycast/gossip/task
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
