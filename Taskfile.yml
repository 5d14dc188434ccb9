# Run these with build/task, which gets Task first. Go's own cache decides what
# to compile again, so only the npm steps list their sources.
version: "3"

run: once
dotenv: [build/versions.env]

vars:
  DESKTOP: build/bin/hecate{{exeExt}}
  WINDOWLESS: build/bin/hecate-cli{{exeExt}}
  # gRPC's debug pages bring in html/template, which stops the linker from dropping unused methods: 6 MB.
  TAGS: grpcnotrace
  DESKTOP_TAGS: "{{.TAGS}},desktop,production,webkit2_41"
  # Tests that `go test ./...` leaves out, because they need a screen, a model or a long time.
  TEST_TAGS: window,model,crash,interop,soak,limits,projects,servers,upgrade
  HAS_DISPLAY: '{{or (ne OS "linux") (ne (env "DISPLAY") "") (ne (env "WAYLAND_DISPLAY") "")}}'

tasks:
  default:
    silent: true
    cmd: '"{{.TASK_EXE}}" --list'

  run:
    desc: Build Hecate and open its window, or serve it to a browser where there is no display
    cmds:
      - task: packages
        vars: { NEEDS: sandbox }
      - task: '{{if eq .HAS_DISPLAY "true"}}run:window{{else}}run:serve{{end}}'

  run:window:
    internal: true
    deps: [build:desktop]
    cmd: ./{{.DESKTOP}}

  run:serve:
    internal: true
    deps: [build:windowless]
    silent: true
    cmds:
      - echo "There is no display, so Hecate runs without its window. Open this address in a browser."
      - ./{{.WINDOWLESS}} serve

  build:
    desc: Build build/bin/hecate, with the window, and build/bin/hecate-cli, without
    cmds:
      - task: build:desktop
      - task: build:windowless

  build:desktop:
    deps: [build:ui]
    cmds:
      - task: packages
        vars: { NEEDS: window }
      - >-
        {{if ne OS "windows"}}CGO_ENABLED=1{{end}}
        {{if eq OS "darwin"}}CGO_LDFLAGS="-framework UniformTypeIdentifiers"{{end}}
        go build -tags {{.DESKTOP_TAGS}} -ldflags '-s{{if eq OS "windows"}} -H=windowsgui{{end}}' -o {{.DESKTOP}} .

  build:windowless:
    deps: [build:ui]
    cmd: CGO_ENABLED=0 go build -tags {{.TAGS}} -ldflags -s -o {{.WINDOWLESS}} .

  build:ui:
    deps: [npm]
    dir: frontend
    sources: ["src/**/*", "public/**/*", index.html, "*.json", vite.config.ts]
    generates: [dist/ui/index.html]
    cmd: npm run --silent build

  install:
    desc: Install Hecate for this user; `-- --remove` takes it away
    platforms: [linux, darwin]
    deps: [build]
    cmds:
      - task: packages
        vars: { NEEDS: sandbox }
      - build/package/install.sh {{.CLI_ARGS}}

  package:
    desc: Make this system's packages in build/dist; Linux makes those of Windows too
    platforms: [linux, darwin]
    deps: [build]
    cmds:
      - task: packages
        vars: { NEEDS: package }
      - rm -rf build/dist
      - { cmd: build/package/linux.sh, platforms: [linux] }
      - { cmd: build/package/windows.sh, platforms: [linux] }
      - { cmd: build/package/macos.sh, platforms: [darwin] }
      - cd build/dist && {{if eq OS "darwin"}}shasum -a 256{{else}}sha256sum{{end}} hecate-* >SHA256SUMS && cat SHA256SUMS

  test:
    desc: Run the Go, frontend, browser and window tests
    cmds:
      # One question about missing packages, before the wait rather than during it.
      - task: packages
        vars: { NEEDS: sandbox window go-test browser screen }
      - task: test:go
      - task: test:landlock:building
      - task: test:limits
      - task: test:frontend
      - task: test:browser
      - task: test:window

  # Those tests mostly wait, and the ones after them need both programs.
  test:landlock:building:
    internal: true
    deps: [test:landlock, build]

  test:go:
    desc: Run the Go tests under the race detector
    deps: [providers]
    cmds:
      - task: packages
        vars: { NEEDS: sandbox go-test browser }
      # SQLite is translated C, in which checking every access only costs time. Vetting is left to lint.
      - go test -race -vet=off -gcflags=modernc.org/...=-d=checkptr=0 -gcflags='modernc.org/sqlite/lib=-race=false -d=checkptr=0' ./...

  test:landlock:
    desc: Run the sandbox's tests again, under Landlock in place of bubblewrap (Linux)
    platforms: [linux]
    cmds:
      - task: packages
        vars: { NEEDS: sandbox go-test browser }
      # Go's cache of results does not see the variable, which is read before the tests begin.
      - SANDBOX_TEST_LANDLOCK={{.ABI | default "newest"}} CGO_ENABLED=0 go test -count=1 ./backend/sandbox {{.CLI_ARGS}}

  test:frontend:
    desc: Run the frontend's unit tests
    deps: [npm]
    dir: frontend
    cmd: npm run --silent test

  test:browser:
    desc: Drive the interface in Chromium
    deps: [build:windowless]
    dir: frontend
    cmds:
      - task: packages
        vars: { NEEDS: sandbox browser }
      - HECATE_BIN="{{.ROOT_DIR}}/{{.WINDOWLESS}}" npm run --silent test:browser -- {{.CLI_ARGS}}

  test:window:
    desc: Drive the real window on a virtual screen (Linux)
    platforms: [linux]
    deps: [build:desktop]
    cmds:
      - task: packages
        vars: { NEEDS: sandbox screen }
      - HECATE_BIN="{{.ROOT_DIR}}/{{.DESKTOP}}" go test -tags window -count=1 ./app/windowtest {{.CLI_ARGS}}

  test:model:
    desc: Run against Ollama and llama.cpp with a small real model, which it downloads
    platforms: [linux, darwin]
    deps: [build:windowless]
    cmds:
      - task: packages
        vars: { NEEDS: sandbox }
      - HECATE_BIN="{{.ROOT_DIR}}/{{.WINDOWLESS}}" go test -tags model -count=1 -timeout 30m -v ./build/modeltest {{.CLI_ARGS}}

  test:interop:
    desc: Run against real ACP agents, an ACP client and MCP tools, which it downloads (Linux)
    platforms: [linux]
    deps: [build:windowless]
    cmds:
      - task: packages
        vars: { NEEDS: sandbox go-test interop }
      - HECATE_BIN="{{.ROOT_DIR}}/{{.WINDOWLESS}}" build/interop/run.sh {{.CLI_ARGS}}

  test:servers:
    desc: Query the clangd and the rust-analyzer on PATH, and check syntax with rustfmt, javac, ruby and php (Linux)
    platforms: [linux]
    cmds:
      - task: packages
        vars: { NEEDS: sandbox servers }
      - go test -tags servers -count=1 -run TestInstalled ./backend/external/codeintel {{.CLI_ARGS}}

  test:projects:
    desc: Add a dependency to projects in seven package managers, from the real registries (Linux)
    platforms: [linux]
    deps: [build:windowless]
    cmds:
      - task: packages
        vars: { NEEDS: sandbox go-test projects }
      - HECATE_BIN="{{.ROOT_DIR}}/{{.WINDOWLESS}}" go test -tags projects -count=1 -timeout 30m ./build/projecttest {{.CLI_ARGS}}

  test:limits:
    desc: Send input past each stated limit, under a memory cap (Linux)
    platforms: [linux]
    deps: [build:windowless]
    cmds:
      - task: packages
        vars: { NEEDS: sandbox browser }
      - HECATE_BIN="{{.ROOT_DIR}}/{{.WINDOWLESS}}" go test -tags limits -count=1 -run TestInputPast ./backend/cli

  test:soak:
    desc: Put 200 mixed runs and faults through Hecate, and look for leaks (Linux)
    platforms: [linux]
    cmds:
      - task: packages
        vars: { NEEDS: sandbox }
      - go test -tags soak -count=1 -run TestSoak -v ./backend/cli

  test:crash:
    desc: Kill Hecate in the middle of its work, many times over
    cmds:
      - task: packages
        vars: { NEEDS: sandbox }
      - go test -tags crash -run TestCrash -timeout 30m -v ./backend/cli

  test:upgrade:
    desc: Rewind and land what the first release left, which it builds from Git's history
    platforms: [linux, darwin]
    cmds:
      - task: packages
        vars: { NEEDS: sandbox }
      - go test -tags upgrade -count=1 -run TestUpgrade ./backend/cli

  test:windows:
    desc: Run the Windows process tests under Wine (Linux)
    platforms: [linux]
    cmd: build/winetest/run.sh

  bench:
    desc: Run the benchmarks of the runtime, the interface and the window
    cmds:
      - task: bench:go
      - task: bench:interface
      - task: bench:window

  bench:interface:
    deps: [build:windowless]
    dir: frontend
    cmds:
      - task: packages
        vars: { NEEDS: sandbox browser }
      - HECATE_BIN="{{.ROOT_DIR}}/{{.WINDOWLESS}}" npx playwright test --project=bench --workers=1

  bench:window:
    platforms: [linux]
    cmd: { task: "test:window", vars: { CLI_ARGS: "-run '^$' -bench FirstPaint -benchtime 9x" } }

  bench:go:
    deps: [providers]
    cmds:
      - task: packages
        vars: { NEEDS: sandbox go-test }
      # One package at a time, so that they do not slow each other.
      - go test -p 1 -run '^$' -bench . -benchmem ./... {{.CLI_ARGS}}

  lint:
    desc: Run every linter and type checker, and check that the generated client is fresh
    cmds:
      - task: lint:frontend
      - task: lint:client
      - task: lint:go
      - { cmd: '"$(build/tool.sh actionlint)"', platforms: [linux, darwin] }
      # Only the sandbox, since compiling the rest for two more systems takes minutes.
      - task: lint:systems
        vars: { PACKAGES: ./backend/sandbox/... }

  lint:go:
    env:
      # Cached findings name their files by absolute path, so a cache that checkouts share misreports them.
      GOLANGCI_LINT_CACHE: "{{.ROOT_DIR}}/build/tools/lint-cache"
    vars:
      LINTER: '{{if eq OS "windows"}}go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v{{.GOLANGCI_LINT_VERSION}}{{else}}"$("{{.ROOT_DIR}}/build/tool.sh" golangci-lint)"{{end}}'
    cmds:
      - task: packages
        vars: { NEEDS: window }
      - '{{.LINTER}} run --build-tags {{.DESKTOP_TAGS}},{{.TEST_TAGS}} ./... ./app/windowtest/testdata/{nilpointer,emptypage}'
      - '{{.LINTER}} run ./app'

  lint:systems:
    desc: Vet everything for Windows and macOS
    vars:
      PACKAGES: '{{.PACKAGES | default "./..."}}'
    cmds:
      - CGO_ENABLED=0 GOOS=windows go vet -tags desktop,production {{.PACKAGES}}
      # The tag production brings in Objective-C, which only a Mac can compile.
      - CGO_ENABLED=0 GOOS=darwin go vet -tags desktop {{.PACKAGES}}

  lint:frontend:
    deps: [npm]
    dir: frontend
    cmds:
      - npm run --silent lint
      - npm run --silent typecheck

  lint:client:
    vars:
      CLIENT: frontend/src/api/schema.ts
      BEFORE: { sh: "git hash-object {{.CLIENT}}" }
    silent: true
    cmds:
      - task: generate
      - |
        if [ "$(git hash-object {{.CLIENT}})" != "{{.BEFORE}}" ]; then
          echo "{{.CLIENT}} was behind the API. It has been generated again; commit it." >&2
          exit 1
        fi

  generate:
    desc: Generate the TypeScript client's types from the API
    deps: [npm]
    set: [pipefail]
    cmd: CGO_ENABLED=0 go run . openapi | npm --prefix frontend run --silent generate

  screenshots:
    desc: Take the pictures of the interface that the documents show
    deps: [build:windowless]
    dir: frontend
    cmds:
      - task: packages
        vars: { NEEDS: sandbox browser }
      - HECATE_BIN="{{.ROOT_DIR}}/{{.WINDOWLESS}}" npm run --silent screenshots

  npm:
    internal: true
    dir: frontend
    sources: [package.json, package-lock.json]
    generates: [node_modules/.package-lock.json]
    # Unlike `npm ci`, this keeps the packages that are there already.
    cmd: npm install --no-save --no-audit --no-fund

  # The programs behind code_intelligence, whose tests use the real ones.
  providers:
    internal: true
    platforms: [linux, darwin]
    deps:
      - for: [gopls, tsc, tsc5, pyright, ast-grep]
        task: provider
        vars: { NAME: "{{.ITEM}}" }

  provider:
    internal: true
    silent: true
    run: when_changed
    cmd: build/tool.sh {{.NAME}} >/dev/null

  packages:
    internal: true
    silent: true
    run: when_changed
    platforms: [linux, darwin]
    cmd: build/packages.sh {{.NEEDS}}
