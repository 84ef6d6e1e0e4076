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
    # Imports point down the tables in docs/architecture.md. A file obeys every rule that names it,
    # and what would be a cycle needs no rule. An entry is a prefix, or with a final $ one package.
    # No prefix may start another entry of its list: depguard tries only the nearest.
    depguard:
      rules:
        # The top folders, from the bottom up.
        leaves:
          list-mode: lax
          files: ["${base-path}/{keys,gossip/task,node/units}/**", "!$test"]
          deny: &ours
            - pkg: github.com/delaycast/delaycast/
              desc: see the packages in docs/architecture.md
        blocks:
          list-mode: lax
          files: ["${base-path}/blocks/**", "!$test"]
          deny: *ours
          allow:
            - github.com/delaycast/delaycast/blocks/
            - github.com/delaycast/delaycast/keys
        gossip:
          list-mode: lax
          files: ["${base-path}/gossip/**", "!$test"]
          deny: *ours
          allow:
            - github.com/delaycast/delaycast/blocks
            - github.com/delaycast/delaycast/gossip
            - github.com/delaycast/delaycast/keys
        node:
          list-mode: lax
          files: ["${base-path}/node/*.go", "${base-path}/node/internal/**", "!$test"]
          deny: *ours
          allow:
            - github.com/delaycast/delaycast/blocks
            - github.com/delaycast/delaycast/gossip
            - github.com/delaycast/delaycast/node/internal/
            - github.com/delaycast/delaycast/node/units
            - github.com/delaycast/delaycast/keys
        games-and-mirror:
          list-mode: lax
          files: ["${base-path}/node/{games,mirror}/**", "!$test"]
          deny: *ours
          allow:
            - github.com/delaycast/delaycast/blocks
            - github.com/delaycast/delaycast/gossip/task
            - github.com/delaycast/delaycast/node$
            - github.com/delaycast/delaycast/node/games
            - github.com/delaycast/delaycast/node/internal/fault
            - github.com/delaycast/delaycast/node/internal/gamefile
            - github.com/delaycast/delaycast/node/internal/names
            - github.com/delaycast/delaycast/node/units
        web:
          list-mode: lax
          files: ["${base-path}/node/web/**", "!$test"]
          deny: *ours
          allow:
            - github.com/delaycast/delaycast/blocks/disk
            - github.com/delaycast/delaycast/node$
            - github.com/delaycast/delaycast/node/games
            - github.com/delaycast/delaycast/node/internal/names
            - github.com/delaycast/delaycast/node/units
            - github.com/delaycast/delaycast/node/web/
        simnet:
          list-mode: lax
          files: ["${base-path}/simnet/**", "!$test"]
          deny: *ours
          allow:
            - github.com/delaycast/delaycast/blocks
            - github.com/delaycast/delaycast/keys
            - github.com/delaycast/delaycast/node$
            - github.com/delaycast/delaycast/node/games
            - github.com/delaycast/delaycast/simnet/
        cmd:
          list-mode: lax
          files: ["${base-path}/cmd/**", "!$test"]
          deny: *ours
          allow:
            - github.com/delaycast/delaycast/blocks
            - github.com/delaycast/delaycast/cmd/
            - github.com/delaycast/delaycast/gossip/browsers
            - github.com/delaycast/delaycast/gossip/task
            - github.com/delaycast/delaycast/node
            - github.com/delaycast/delaycast/simnet$
            - github.com/delaycast/delaycast/simnet/testkit

        # Inside gossip.
        exchanges-are-wired-by-gossip:
          list-mode: lax
          files: ["${base-path}/gossip/internal/**", "!$test"]
          deny:
            - pkg: github.com/delaycast/delaycast/gossip/internal/assets
            - pkg: github.com/delaycast/delaycast/gossip/internal/feed
            - pkg: github.com/delaycast/delaycast/gossip/internal/front$
            - pkg: github.com/delaycast/delaycast/gossip/internal/logsync
            - pkg: github.com/delaycast/delaycast/gossip/internal/mesh
        gossip-without-a-network:
          list-mode: lax
          files: ["${base-path}/gossip/internal/{choice,ledger,matchlog,meter,upload,wire}/**", "!$test"]
          deny: *ours
          allow:
            - github.com/delaycast/delaycast/blocks$
            - github.com/delaycast/delaycast/gossip/internal/meter
            - github.com/delaycast/delaycast/gossip/internal/pb
            - github.com/delaycast/delaycast/gossip/task

        # Inside node: no role knows another.
        roles-are-wired-by-node:
          list-mode: lax
          files: ["${base-path}/node/internal/**", "!$test"]
          deny:
            - pkg: github.com/delaycast/delaycast/node/internal/front
            - pkg: github.com/delaycast/delaycast/node/internal/host$
            - pkg: github.com/delaycast/delaycast/node/internal/relay
            - pkg: github.com/delaycast/delaycast/node/internal/spectator
            - pkg: github.com/delaycast/delaycast/node/internal/tail
        only-the-host-hosts:
          list-mode: lax
          files: ["${base-path}/node/**", "!${base-path}/node/internal/host/**", "!$test"]
          deny:
            - pkg: github.com/delaycast/delaycast/node/internal/host/
        only-tail-uses-the-player:
          list-mode: lax
          files: ["${base-path}/node/internal/**", "!${base-path}/node/internal/tail/**", "!$test"]
          deny:
            - pkg: github.com/delaycast/delaycast/node/internal/player
        only-the-audience-watches:
          list-mode: lax
          files:
            - "${base-path}/node/internal/**"
            - "!${base-path}/node/internal/{spectator,relay,session,caster,playcache}/**"
            - "!$test"
          deny:
            - pkg: github.com/delaycast/delaycast/node/internal/caster
            - pkg: github.com/delaycast/delaycast/node/internal/playcache
            - pkg: github.com/delaycast/delaycast/node/internal/session
            - pkg: github.com/delaycast/delaycast/node/internal/view
        the-player-reads-no-log:
          list-mode: lax
          files: ["${base-path}/node/internal/{player,tail,holder,lane,config}/**", "!$test"]
          deny:
            - pkg: github.com/delaycast/delaycast/node/internal/archive
            - pkg: github.com/delaycast/delaycast/node/internal/assets
            - pkg: github.com/delaycast/delaycast/node/internal/chat
            - pkg: github.com/delaycast/delaycast/node/internal/programme
        playback-and-facts-call-nobody:
          list-mode: lax
          files: ["${base-path}/node/internal/{view,archive,programme,ticket,status}/**", "!$test"]
          deny:
            - pkg: github.com/delaycast/delaycast/node/internal/assets
            - pkg: github.com/delaycast/delaycast/node/internal/chatroom
            - pkg: github.com/delaycast/delaycast/node/internal/config
            - pkg: github.com/delaycast/delaycast/node/internal/holder
            - pkg: github.com/delaycast/delaycast/node/internal/lane
            - pkg: github.com/delaycast/delaycast/node/internal/playcache
        node-without-a-network:
          list-mode: lax
          files:
            - "${base-path}/node/internal/{agree,changes,chat,fault,gamefile,names,repair,rewrite,shelf,statefile,tickettext}/**"
            - "!$test"
          deny: *ours
          allow:
            - github.com/delaycast/delaycast/blocks
            - github.com/delaycast/delaycast/keys
            - github.com/delaycast/delaycast/node/internal/chatpb
            - github.com/delaycast/delaycast/node/internal/names
            - github.com/delaycast/delaycast/node/internal/rewrite

        # Inside the host.
        parts-are-wired-by-the-host:
          list-mode: lax
          files: ["${base-path}/node/internal/host/*/**", "!$test"]
          deny:
            - pkg: github.com/delaycast/delaycast/node/internal/host/cast
            - pkg: github.com/delaycast/delaycast/node/internal/host/chathost
            - pkg: github.com/delaycast/delaycast/node/internal/host/rounds
            - pkg: github.com/delaycast/delaycast/node/internal/host/tournament
        only-the-store-writes:
          list-mode: lax
          files: ["${base-path}/**", "!${base-path}/node/internal/host/store/**", "!$test"]
          deny:
            - pkg: go.etcd.io/bbolt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
