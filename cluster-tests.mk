SUITES ?= ../shared/suites/cluster
PLANES ?= 5
LOGS ?= bin/cluster-logs

# Runs the Chainsaw tests under SUITES, or under the folders of it that ONLY lists.
.PHONY: cluster-tests
cluster-tests: build
	go run ./test/cluster -usher bin/usher -chart charts/usher -planes $(PLANES) -logs $(LOGS) $(SUITES) $(ONLY)
