#!/usr/bin/env bats
# Copies that go on in the background. tests/servers/fakes/adls.py explains the names.
# shellcheck disable=SC2154  # bats sets stderr

load ../azurite/common

# Starts a copy that never ends by itself, and returns once it is being followed.
start_stuck_copy() {
	plant "$ROOT/stuck"
	start_proxy
	storetool copy "$ROOT/copy" "$ROOT/stuck" 2>errors 3>&- &
	copier=$!
	eventually grep -q '^HEAD .*/copy ' "$PROXY_LOG"
}

@test "a pending copy is followed to its end" {
	plant "$ROOT/slow" hello
	start_proxy
	storetool copy "$ROOT/copy" "$ROOT/slow"
	same "$(methods)" "HEAD PUT HEAD HEAD"
	reads "$ROOT/copy"
}

@test "a copy that the server gives up leaves nothing, and may be sent instead" {
	plant "$ROOT/doomed"
	fails "[unsupported] cannot copy to $ROOT/copy: the server gave up" copy "$ROOT/copy" "$ROOT/doomed"
	same "$(storetool files "$ROOT")" "$(lines doomed file)"
}

@test "an original that changes under a pending copy is reported" {
	start_stuck_copy
	plant "$ROOT/stuck" changed
	wait "$copier" || true
	contains "$(<errors)" "[changed]"
	same "$(storetool files "$ROOT")" "$(lines file stuck)"
}

@test "an interrupted copy is stopped on the server" {
	start_stuck_copy
	kill -TERM "$copier"
	wait "$copier" || true
	contains "$(<errors)" "[interrupted]"
	same "$(requests '^PUT .*comp=copy.* 204 ')" 1
	same "$(storetool files "$ROOT")" "$(lines file stuck)"
}

@test "a copy that is overtaken fails, and leaves the other's blob alone" {
	start_stuck_copy
	kill -STOP "$copier"
	run storetool copy "$ROOT/copy" "$ROOT/file"
	kill -CONT "$copier"
	wait "$copier" || true
	contains "$(<errors)" "another writer has taken its place"
	reads "$ROOT/copy"
}

@test "a copy whose reply is lost is made all the same" {
	plant "$ROOT/slow" hello
	start_proxy --fault lose,nth=1,match=x-ms-copy-source
	run -0 storetool copy "$ROOT/copy" "$ROOT/slow"
	contains "$output" "1 unanswered"
	reads "$ROOT/copy"
}

@test "a busy source is tried again, and a forbidden one may be sent instead" {
	canned busy 400 "" "x-ms-error-code: CannotVerifyCopySource" "x-ms-copy-source-error-code: ServerBusy"
	start_proxy --fault reply=busy,nth=1,match=x-ms-copy-source
	storetool copy "$ROOT/copy" "$ROOT/file"
	reads "$ROOT/copy"
	start_proxy --fault status=404:CannotVerifyCopySource,match=x-ms-copy-source
	fails "[unsupported]" copy "$ROOT/other" "$ROOT/file"
}

@test "a copy crosses containers, and asks nothing of a URL that is too long" {
	storetool copy "az://soft/$DIR/copy" "$ROOT/file"
	reads "az://soft/$DIR/copy"
	local long
	long=$ROOT/$(printf '世%.0s' {1..250})
	plant "$long"
	start_proxy
	fails "[unsupported]" copy "$ROOT/copy" "$long"
	same "$(methods)" HEAD
}
