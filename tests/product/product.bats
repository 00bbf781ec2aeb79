#!/usr/bin/env bats
load ../helper
load ../proxy

teardown() { stop_proxy; }

@test "in any order of commands, rot and kills, each exit 0 is true and no work is undone" {
	local seeds=2
	[[ $TEST_STORE != disk ]] || seeds=8
	[[ -z ${SEED-} ]] || seeds=1
	SEEDS=${SEEDS:-$seeds} python3 -B "$BATS_TEST_DIRNAME/play.py" "$ROOT"
}

@test "the same holds when they are encrypted, and the store is given no secret" {
	# For the build whose key records open at once. Each history sets the password itself.
	PATH=$BUILD/tests/cheap:$PATH
	if [[ $TEST_STORE == minio ]]; then
		export CAPTURE=$PWD/capture
		start_proxy --capture "$CAPTURE"
	fi
	ENCRYPTED=yes python3 -B "$BATS_TEST_DIRNAME/play.py" "$ROOT"
}
