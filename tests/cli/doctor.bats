#!/usr/bin/env bats
# The doctor, on a store that is well. tests/stores has the ailments.

load ../helper

@test "the doctor finds nothing wrong, and leaves nothing" {
	dsver doctor "$ROOT/new/place" --json >report
	silent jq -r 'select(.status == "failed")' report
	jq -se 'map(.check) | contains(["endpoint", "create-if-absent", "heartbeat", "batch delete"])' report
	silent entries "$ROOT"
	put 0123456789abcdefg
	local before
	before=$(stored)
	run -0 dsver doctor "$DS" --read-only
	contains "$output" "ok       ranged read"
	lacks "$output" heartbeat
	same "$(stored)" "$before"
}
