#!/usr/bin/env bats
# Listings in batches, and replies that go wrong.
# shellcheck disable=SC2154,SC2030,SC2031  # bats sets stderr, and runs each test in a subshell

load common

@test "batches are followed to the end, whatever the server's order" {
	start_fake namenode --batch 2
	lines é B a 'x+y z' 1%2 | storetool seed "$ROOT"
	same "$(storetool list "$ROOT")" "$(lines 1%2 B a 'x+y z' é)"
	same "$(served op=LISTSTATUS_BATCH)" 3
}

@test "a server without batches is asked for one only once" {
	start_fake gateway
	lines a/b/c d | storetool seed "$ROOT"
	same "$(storetool files "$ROOT")" "$(lines a/b/c d)"
	same "$(served op=LISTSTATUS_BATCH)" 1
}

@test "the gateway's listing of a file is not taken for a directory's" {
	start_fake gateway
	plant "$ROOT/same/same"
	same "$(storetool list "$ROOT/same")" same
	silent storetool list "$ROOT/same/same"
}

@test "a listing that breaks off after its 200 is asked for again" {
	start_fake namenode
	plant "$ROOT/real"
	printf '200\n\n{"FileStatuses":{"FileStatus":[%s,' \
		'{"pathSuffix":"ghost","type":"FILE","length":1,"modificationTime":1}' >broken
	start_proxy --fault reply=broken,nth=1
	same "$(storetool list "$ROOT")" real
}

@test "a server that ignores where to start does not cause an endless listing" {
	start_fake namenode --batch 1
	lines a b | storetool seed "$ROOT"
	start_proxy --fault ignore=startAfter
	fails "goes in a circle" list "$ROOT"
}

# seed_versions COUNT: as Kedro writes them, a second apart.
seed_versions() {
	seq -f '2020-01-01 UTC + %g seconds' 0 $(($1 - 1)) | date -u -f - +%FT%H.%M.%S.000Z/data |
		storetool seed "$DS" 2>/dev/null
}

# latest_is NAME
latest_is() { contains "$(dsver resolve "$DS")" "$1"; }

@test "the latest is found by seeking, not by reading every batch" {
	start_fake namenode --batch 10
	seed_versions 501
	local recent
	recent=$(date -u +%Y-%m-%dT%H.%M.%S.000Z)
	kedro "$recent"
	latest_is "$recent"
	at_most "$(served '/data\?op=LISTSTATUS')" 6
}

@test "a gateway that gives the whole directory for each batch is not asked five times" {
	start_fake gateway --new-gateway
	seed_versions 20
	latest_is 2020-01-01T00.00.19.000Z
	at_most "$(served '/data\?op=LISTSTATUS')" 2
}

@test "the latest is right where names that are not ASCII come first" {
	start_fake namenode --batch 3
	seed_versions 20
	lines é1 é2 é3 | storetool seed "$DS"
	latest_is 2020-01-01T00.00.19.000Z
}

@test "the latest is right on a server that lists in another order" {
	start_fake namenode --batch 15 --unordered
	seed_versions 20
	latest_is 2020-01-01T00.00.19.000Z
}
