#!/usr/bin/env bats
# The JSON API: addresses, listings, uploads, copies, limits and errors.
# shellcheck disable=SC2154  # bats sets stderr

load common

@test "both schemes, in any case, name one place, and a bad bucket is refused unrepeated" {
	plant "$ROOT/file" hello
	same "$(storetool get "gcs://${ROOT#gs://}/file")" hello
	same "$(storetool get "GS://${ROOT#gs://}//./file/")" hello
	fails "[usage] the gs URL names no bucket" list gs:/test/path
	fails "[usage] a bucket's name" list gs://user:password@test/path
	lacks "$stderr" password
	fails "[usage] a bucket's name" list gs://../path
	fails "[usage] gs://test/ is a bucket" put gs://test </dev/null
}

@test "the emulator's address needs no scheme, and a bad one is named" {
	plant "$ROOT/file" hello
	same "$(STORAGE_EMULATOR_HOST=${FAKE#http://} storetool get "$ROOT/file")" hello
	same "$(STORAGE_EMULATOR_HOST=$FAKE/storage/v1/ storetool get "$ROOT/file")" hello
	STORAGE_EMULATOR_HOST=ftp://127.0.0.1 fails "[usage] STORAGE_EMULATOR_HOST must" list "$ROOT"
}

@test "a small file takes one request to write and one to read; an impossible name takes none" {
	start_proxy
	plant "$ROOT/file" hello
	same "$(storetool get "$ROOT/file")" hello
	fails "without a line break" put "$ROOT/a"$'\n'b </dev/null
	fails "at most 1024 bytes" put "$ROOT/$(printf '%01024d' 0)" </dev/null
	fails "[not found]" get "$ROOT/a"$'\n'b
	same "$(requests)" 2
}

@test "the store contract holds on a server that does as little as it may" {
	TEST_ROOT=gs://halting "$BUILD/tests/unit-tests" conformance
}

@test "a listing that goes in a circle, or is no listing, fails" {
	canned circle 200 '{"nextPageToken": "again"}'
	start_proxy --fault reply=circle
	fails "goes in a circle" list "$ROOT"
	canned portal 200 '<html>Welcome</html>'
	start_proxy --fault reply=portal
	DSVER_RETRIES=1 fails "[transient]" list "$ROOT"
}

@test "a listing and a read that are cut short are repeated" {
	plant "$ROOT/file" hello
	start_proxy --fault cut,nth=1 --fault cut,nth=3
	same "$(storetool list "$ROOT")" file
	same "$(storetool get "$ROOT/file")" hello
	same "$(requests)" 4
}

@test "a second change to a name waits out its second, and costs no retry" {
	in_bucket strict
	start_proxy
	plant "$ROOT/file" old
	DSVER_RETRIES=0 plant "$ROOT/file" new
	same "$(storetool get "$ROOT/file")" new
	DSVER_RETRIES=0 storetool remove "$ROOT"
	silent storetool files "$ROOT"
	at_most "$(replies 429)" 2
}

@test "throttling and clashes are retried under any status, and a refusal is not" {
	canned busy 403 '{"error": {"errors": [{"reason": "rateLimitExceeded"}]}}'
	canned clash 409 '{"error": {"errors": [{"reason": "conflict"}]}}'
	start_proxy --fault reply=busy,nth=1 --fault reply=clash,nth=2
	storetool create "$ROOT/file" <<<hello
	same "$(requests)" 3
	canned held 403 '{"error": {"message": "Held.", "errors": [{"reason": "forbidden"}]}}'
	start_proxy --fault reply=held
	fails "[denied] cannot read $ROOT/file: forbidden: Held." get "$ROOT/file"
	same "$(requests)" 1
}

@test "a create whose reply is lost meets itself, and counts as unanswered" {
	start_proxy --fault lose,nth=1
	STORETOOL_VERBOSE=1 fails "[conflict]" create "$ROOT/file" <<<hello
	contains "$stderr" "1 unanswered"
	same "$(storetool get "$ROOT/file")" hello
}

@test "a write that fails within the service is repeated, and counts as unanswered" {
	canned failed 503 '{"error": {"errors": [{"reason": "backendError"}]}}'
	start_proxy --fault reply=failed,nth=1 --fault status=503,nth=2
	STORETOOL_VERBOSE=1 run -0 storetool put "$ROOT/file" <<<hello
	contains "$output" "1 unanswered"
}

@test "records are kept out of caches, and data is not" {
	make_large
	storetool create "$ROOT/small" <<<hello
	storetool create "$ROOT/large" <large
	plant "$ROOT/data"
	local objects=$FAKE/storage/v1/b/test/o/${ROOT##*/}%2F
	same "$(curl -fsS "$objects{small,large,data}?fields=cacheControl")" \
		'{"cacheControl": "no-store"}{"cacheControl": "no-store"}{}'
}

@test "a write that arrives damaged is sent again" {
	canned other 200 '{"size": "5", "generation": "1", "updated": "2026-01-01T00:00:00Z",
		"md5Hash": "1B2M2Y8AsgTpgAmY7PhCfg=="}'
	start_proxy --fault reply=other,nth=1
	plant "$ROOT/file" hello
	same "$(storetool get "$ROOT/file")" hello
}

@test "after a lost reply an upload asks where it is, and sends nothing twice" {
	make_large
	start_proxy --fault 'lose,match=^content-range: bytes \d'
	STORETOOL_VERBOSE=1 run -0 storetool create "$ROOT/large" <large
	at_most "$(bytes_sent)" 9000100
	same "$(requests)" 5
	contains "$output" "1 unanswered"
	contains "$output" "upload_id=*** "
	holds_large "$ROOT/large"
}

@test "an upload sends again what never arrived, and goes on from what was kept" {
	in_bucket halting
	make_large
	start_proxy --fault 'reset,nth=1,match=^PUT' --fault 'status=503,nth=4,match=^PUT' \
		--fault 'lose,nth=7,match=^PUT'
	DSVER_RETRIES=1 storetool put "$ROOT/large" <large
	same "$(requests ' (reset|status|lose)$')" 3
	holds_large "$ROOT/large"
}

@test "an upload that never moves gives up and is cancelled, with nothing left in doubt" {
	make_large
	canned stuck 308 ''
	start_proxy --fault 'reply=stuck,match=^PUT'
	STORETOOL_VERBOSE=1 DSVER_RETRIES=2 fails "[transient]" put "$ROOT/large" <large
	lacks "$stderr" unanswered
	same "$(requests ^PUT)" 3
	same "$(requests '^DELETE .* 499 ')" 1
}

@test "an upload that the server drops or miscounts is never finished" {
	make_large
	start_proxy --fault 'status=410,nth=2,match=^PUT'
	fails "[restart]" put "$ROOT/large" <large
	canned less 308 '' 'Range: bytes=0-9'
	start_proxy --fault 'reply=less,nth=2,match=^PUT'
	fails "[restart]" put "$ROOT/large" <large
	canned more 308 '' 'Range: bytes=0-99999999'
	start_proxy --fault 'reply=more,match=^PUT'
	fails "never sent" put "$ROOT/large" <large
	silent storetool files "$ROOT"
}

@test "a large create loses to a file that appears while it is under way" {
	make_large
	start_proxy --fault 'hold=go,nth=2,match=^PUT'
	storetool create "$ROOT/file" <large 2>complaint &
	local writer=$!
	eventually test -e go.held
	plant "$ROOT/file" first
	touch go
	wait "$writer" && fail "both won"
	contains "$(<complaint)" "[conflict]"
	same "$(storetool get "$ROOT/file")" first
}

@test "neither a redirect nor an upload's address leads to another server" {
	make_large
	canned moved 307 '' "Location: $FAKE/download/storage/v1/b/test/o/file?alt=media"
	canned session 200 '' "Location: $FAKE/elsewhere?upload_id=unknown"
	start_proxy --fault 'reply=moved,match=^GET' --fault 'reply=session,match=^POST'
	fails "HTTP status 307" get "$ROOT/file"
	fails "[restart]" put "$ROOT/large" <large
	same "$(requests '^PUT /upload/storage/v1/b/test/o\?upload_id=unknown ')" 1
}

@test "a copy between buckets takes as many steps as the server wants, and moves no bytes here" {
	make_large
	storetool put "$ROOT/large" <large
	local copy=gs://halting/${ROOT##*/}/copy
	start_proxy --fault 'lose,nth=3,match=rewriteTo'
	storetool copy "$copy" "$ROOT/large"
	same "$(requests rewriteTo)" 10
	at_most $(($(bytes_sent) + $(bytes_received))) 10000
	holds_large "$copy"
}

@test "a copy whose token is gone starts again, once" {
	in_bucket halting
	head -c 2500000 /dev/urandom >large
	storetool put "$ROOT/large" <large
	start_proxy --fault 'status=410,nth=2,match=rewriteToken='
	storetool copy "$ROOT/copy" "$ROOT/large"
	same "$(requests rewriteTo/)" 6
	holds_large "$ROOT/copy"
	start_proxy --fault 'status=410,match=rewriteToken='
	fails 410 copy "$ROOT/other" "$ROOT/large"
	same "$(requests rewriteTo/)" 4
}

@test "a copy that makes no progress fails" {
	plant "$ROOT/file"
	canned stuck 200 '{"done": false, "rewriteToken": "again", "totalBytesRewritten": "1"}'
	start_proxy --fault 'reply=stuck,match=rewriteTo'
	fails "makes no progress" copy "$ROOT/copy" "$ROOT/file"
}

@test "a gzip-encoded object is read and copied as stored, or not at all" {
	seq 1000 | gzip >packed
	local query="uploadType=media&contentEncoding=gzip&name=${ROOT##*/}/file"
	curl -fsS --data-binary @packed "$FAKE/upload/storage/v1/b/test/o?$query"
	storetool copy "$ROOT/copy" "$ROOT/file"
	storetool get "$ROOT/file" | cmp - packed
	storetool get "$ROOT/copy" | cmp - packed
	start_proxy --fault strip=Accept-Encoding
	fails "gzip encoding was changed" get "$ROOT/file"
}

@test "a range that is not the one asked for is never taken for the file" {
	canned short 206 hel 'Content-Range: bytes 0-2/5'
	start_proxy --fault reply=short
	DSVER_RETRIES=0 fails "not the range" get "$ROOT/file"
}

@test "only a versioned bucket is said to keep what is removed" {
	storetool has gs://versioned keeps-removed
	run -1 storetool has gs://test keeps-removed
	run -1 storetool has gs://private keeps-removed
}
