#!/usr/bin/env bats
load ../helper
load ../proxy

teardown() { stop_proxy; }

@test "each exit 0 is true of encrypted datasets too, and the store is given no secret" {
	# For the build whose key records open at once. Each history sets the password itself.
	PATH=$BUILD/tests/cheap:$PATH
	if [[ $TEST_STORE == minio ]]; then
		export CAPTURE=$PWD/capture
		start_proxy --capture "$CAPTURE"
	fi
	ENCRYPTED=yes python3 -B "$BATS_TEST_DIRNAME/play.py" "$ROOT"
}
