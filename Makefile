GOLANGCI_LINT := v2.15.0
LINTER := .tools/golangci-lint-$(GOLANGCI_LINT)/golangci-lint
TAGS := harnesses,browser,live,long,dist,packages
export CGO_ENABLED := 0

# Left out of make test, to keep it within three minutes on two cores. make test-slow runs them.
SLOW := TestHealthyWork|TestEachKindOfCollapse|TestSalvagedJournal|TestDamagedSnapshots|TestDamagedJournal|TestRealGains
SLOW := $(SLOW)|TestLaunchesThatFailAlike|TestPersonSavesDuringSeveral|TestTortureInPlace|TestPlanTorture
SLOW := $(SLOW)|TestScripts/^(odd_repositories|whole_branch|templates|clean_submodule|gc|delivered|lineage|agents_branches)$$

.PHONY: build demo install test test-slow lint docs test-harnesses test-machines test-browser test-live test-dist test-real torture soak bench fuzz dist

build:
	go build -o bin/furrow ./cmd/furrow

demo: build
	bin/furrow demo

install:
	go install ./cmd/furrow

# Needs only Go, git and make. Most tests wait on processes, so more run at once than there are cores.
# The longest package starts first, and go vet is left to make lint.
test:
	go test -count=1 -vet=off -parallel 6 -skip '$(SLOW)' ./e2e ./...

test-slow:
	go test -count=1 -vet=off -parallel 6 -run '$(SLOW)' ./e2e ./backpressure

lint: $(LINTER)
	$(LINTER) run ./...
	go vet -tags $(TAGS) ./...
	GOOS=darwin GOARCH=arm64 go build -o /dev/null ./cmd/furrow

$(LINTER):
	GOBIN="$(CURDIR)/$(dir $@)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT)

docs: build
	bin/furrow manual > docs/commands.md

# The real harnesses, pinned, against a scripted model server, with no network but loopback.
test-harnesses:
	scripts/harnesses/install.sh
	PYTHON="$(CURDIR)/.tools/harnesses/python/bin/python3" scripts/tune/install.sh
	scripts/harnesses/isolated.sh go test -count=1 -timeout 40m -tags harnesses -run Real ./internal/harness ./e2e

# Real Go, Python and Node packages, pinned, with seeded bugs and their own test tools.
test-real:
	scripts/packages/install.sh
	go test -count=1 -timeout 30m -tags packages -run Packages ./e2e

# A pilot and its workers, each in a network namespace of its own.
test-machines:
	scripts/machines.sh -worker-faults $(or $(FAULTS),200)

# Needs Chromium on PATH, or in $CHROMIUM.
test-browser:
	go test -count=1 -parallel 3 -tags browser -run Browser ./e2e

# The built-in agent against llama.cpp and a tiny real model. Needs micromamba, python3 and bubblewrap.
test-live:
	scripts/live/install.sh
	go test -count=1 -v -timeout 20m -tags live -run '^TestLive(Model|Prompt)' ./e2e

# The demo, from an unpacked archive and after go install from this repository's last commit; and an upgrade from the first release.
test-dist:
	go test -count=1 -timeout 30m -tags dist -run Shipped ./e2e

dist:
	scripts/dist.sh

# As root, AS_USER=65534 has the person and furrow be that user. Only root can mount the disk that fills.
# RACE=1 builds the victim of the kills with the race detector, which needs a C compiler.
torture:
	go test -count=1 -v -timeout 2h -run Torture -skip Workers ./e2e -kills $(or $(FAULTS),1000) -faults $(or $(FAULTS),1000) -user $(or $(AS_USER),0) -seed $(or $(SEED),1) $(if $(RACE),-victim-race)

soak:
	go test -count=1 -v -timeout 2h -tags long -run Soak ./e2e ./internal/service/daemon

fuzz:
	scripts/fuzz.sh $(FUZZTIME)

bench:
	go test -timeout 1h -tags long -run '^$$' -bench 'Step$$' -benchtime 3x ./e2e
	go test -timeout 1h -tags long -run '^$$' -bench SideBySide -benchtime 1x ./e2e
	go test -timeout 1h -tags long -run '^$$' -bench Workers50 -benchtime 1x ./e2e
	go test -run '^$$' -bench 'Stream|LongLine' ./internal/harness
	go test -tags long -run '^$$' -bench '10000' ./e2e
	go test -tags long -run '^$$' -bench IdleDaemon -benchtime 2x ./e2e
