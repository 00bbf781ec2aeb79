#!/usr/bin/env bats
# The Blob API's own errors and limits, in a flat account.
# shellcheck disable=SC2154  # bats sets stderr

load common

# as_another_program PATH[?QUERY] CURL_OPTION...: a PUT below $ROOT.
as_another_program() {
	local target=$1
	[[ $target == *\?* ]] || target+='?timeout=30'
	curl -fsS -X PUT -H 'Content-Length: 0' "${@:2}" "$TEST_UPSTREAM/testaccount/test/$DIR/$target&$TEST_SAS"
}

@test "a write, a read, a look, a listing and a copy take one request each" {
	start_proxy
	plant "$ROOT/new"
	reads
	storetool exists "$ROOT/file"
	storetool list "$ROOT"
	same "$(methods)" "PUT GET HEAD GET"
	forget_requests
	storetool copy "$ROOT/copy" "$ROOT/file"
	same "$(methods)" "HEAD PUT"
}

@test "missing, throttled and unreachable are told apart" {
	export DSVER_RETRIES=1
	fails "[not found] cannot read $ROOT/none: there is no such blob" get "$ROOT/none"
	fails "[not found] cannot write az://absent/f: there is no container named absent" touch az://absent/f
	fails "[usage] az://test/ is a container" touch az://test
	AZURE_STORAGE_SERVICE_ENDPOINT=http://127.0.0.1:1/testaccount fails "[transient]" get "$ROOT/file"
	start_proxy --fault status=503:ServerBusy,times=3
	fails "[transient] cannot read $ROOT/file: ServerBusy" get "$ROOT/file"
	reads
}

@test "a lost race is a conflict, whether it is answered with 409 or 412" {
	fails "[conflict]" create "$ROOT/file" </dev/null
	start_proxy --fault status=412:ConditionNotMet
	fails "[conflict]" create "$ROOT/file" </dev/null
}

@test "lost replies to blocks and to their list are counted, and change nothing" {
	make_large
	start_proxy --fault 'lose,nth=1,match=comp=block&' --fault lose,nth=1,match=comp=blocklist
	run -0 storetool put "$ROOT/large" <large
	contains "$output" "2 unanswered"
	storetool get "$ROOT/large" | cmp - large
}

@test "two uploads to one name never mix their blocks" {
	make_large first
	make_large second
	start_proxy --fault hold=go,nth=1,match=comp=blocklist
	storetool put "$ROOT/large" <first 2>errors 3>&- &
	local slower=$!
	eventually test -e go.held
	storetool put "$ROOT/large" <second
	touch go
	wait "$slower" || true
	contains "$(<errors)" "[restart]"
	storetool get "$ROOT/large" | cmp - second
	same "$(grep -o 'blockid=[^ ]*' "$PROXY_LOG" | sort -u | wc -l)" 4
}

@test "Hadoop's folder markers are folders, are listed once, and are removed" {
	local name
	for name in full empty; do
		as_another_program "$name" -H 'x-ms-blob-type: BlockBlob' -H 'x-ms-meta-hdi_isFolder: true'
	done
	plant "$ROOT/full/part"
	same "$(storetool list "$ROOT")" "$(lines empty file full)"
	same "$(storetool files "$ROOT")" "$(lines file full/part)"
	storetool remove "$ROOT"
	silent storetool list "$ROOT"
}

@test "a blob with snapshots is removed, and a leased one is no conflict" {
	as_another_program 'file?comp=snapshot'
	storetool remove "$ROOT/file"
	silent storetool files "$ROOT"
	plant "$ROOT/file"
	as_another_program 'file?comp=lease' -H 'x-ms-lease-action: acquire' -H 'x-ms-lease-duration: -1'
	fails "[failed] cannot write $ROOT/file: LeaseIdMissing" touch "$ROOT/file"
}

@test "a backslash does not become a folder, and its stand-in is refused" {
	plant "$ROOT/a\\b"
	same "$(storetool list "$ROOT")" "$(lines 'a\b' file)"
	fails "stands for a backslash" touch "$ROOT/a"$'\uf05c'b
}

@test "an empty page does not end a listing, and a repeated marker does" {
	canned page 200 "<EnumerationResults><Blobs/><NextMarker>0</NextMarker></EnumerationResults>"
	start_proxy --fault reply=page,nth=1
	same "$(storetool list "$ROOT")" file
	start_proxy --fault reply=page
	fails "goes in a circle" files "$ROOT"
}

@test "a refused listing is not taken for an empty one" {
	start_proxy --fault status=400:InvalidQueryParameterValue,match=comp=list
	fails "[failed] cannot list $ROOT: InvalidQueryParameterValue" list "$ROOT"
}

@test "a redirect is not followed" {
	canned moved 307 "" "Location: $TEST_UPSTREAM/testaccount/test/$DIR/file?$TEST_SAS"
	start_proxy --fault reply=moved
	fails "HTTP status 307" get "$ROOT/file"
}
