#!/usr/bin/env bats
load ../helper

@test "in any order of commands, rot and kills, each exit 0 is true and no work is undone" {
	local seeds=2
	[[ $TEST_STORE != disk ]] || seeds=8
	[[ -z ${SEED-} ]] || seeds=1
	SEEDS=${SEEDS:-$seeds} python3 -B "$BATS_TEST_DIRNAME/play.py" "$ROOT"
}
