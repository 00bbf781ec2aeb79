#!/usr/bin/env bats
load ../helper

@test "in any order of commands, rot and kills, each exit 0 is true" {
	local seeds=3
	[[ $TEST_STORE != disk ]] || seeds=9
	[[ -z ${SEED-} ]] || seeds=1
	SEEDS=${SEEDS:-$seeds} python3 -B "$BATS_TEST_DIRNAME/play.py" "$ROOT"
}
