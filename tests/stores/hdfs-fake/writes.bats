#!/usr/bin/env bats
# Lost replies and short writes. Through the gateway, the proxy sees the data too.
# shellcheck disable=SC2154,SC2030,SC2031  # bats sets stderr, and runs each test in a subshell

load common

CREATING='match=op=CREATE.*data=true'

@test "a large file whose reply is lost is settled by the length, and not sent twice" {
	start_fake gateway
	make_large
	start_proxy --fault "lose,$CREATING"
	storetool put "$ROOT/large" <large
	at_most "$(bytes_sent)" 17100000
	holds_large "$ROOT/large"
}

@test "a large file that never arrived starts over, unless it came from a pipe" {
	start_fake gateway
	make_large
	local large='match=(?s)op=CREATE.*data=true.*chunked'
	start_proxy --fault "status=503,nth=1,$large" --fault "reset,nth=2,$large"
	refused 7 "status 503" dsver save "$DS" - < <(cat large)
	silent stored
	dsver save "$DS" large
	same "$(requests 'reset$')" 1
	dsver load "$DS" - | cmp - large
}

@test "a write that falls short is repeated, and never published" {
	start_fake namenode --fall-short 1 3 4 5 6 7
	create "$ROOT/record" hello
	holds "$ROOT/record" hello
	fails "[transient]" create "$ROOT/never" <<<hello
	make_large
	fails "[restart]" put "$ROOT/large" <large
	same "$(storetool list "$ROOT")" record
}

@test "a lost create, and a lost rename under the plain rules, are seen through" {
	start_fake gateway
	start_proxy --fault "lose,times=1,$CREATING" \
		--fault lose,times=1,match=op=RENAME
	create "$ROOT/record" hello
	holds "$ROOT/record" hello
	same "$(storetool list "$ROOT")" record
}

@test "a rename that got no reply does not take another's record for its own" {
	start_fake namenode
	start_proxy --fault reset,nth=1,match=op=RENAME --fault "hold=$PWD/go,nth=2,match=op=RENAME"
	create "$ROOT/dir/record" mine 2>errors 3>&- &
	eventually test -e go.held
	storetool remove "$ROOT/dir"
	plant "$ROOT/dir/record" ours
	touch go
	wait $! && fail "it succeeded"
	contains "$(<errors)" "[conflict]"
}

@test "under the plain rules nothing is moved inside a directory, even one that just appeared" {
	start_fake gateway
	storetool mkdir "$ROOT/old"
	fails "[conflict]" create "$ROOT/old" </dev/null
	same "$(served op=RENAME)" 0
	start_proxy --fault "hold=$PWD/go,nth=1,match=op=RENAME"
	create "$ROOT/new" x 2>errors 3>&- &
	eventually test -e go.held
	storetool mkdir "$ROOT/new"
	touch go
	wait $! && fail "it succeeded"
	contains "$(<errors)" "[conflict]"
	silent storetool files "$ROOT"
}

@test "a touch whose create loses its reply succeeds" {
	start_fake gateway
	start_proxy --fault "lose,times=1,$CREATING"
	storetool touch "$ROOT/claim"
	same "$(storetool list "$ROOT")" claim
}

@test "a file that is replaced between two ranges is not mixed" {
	start_fake namenode
	make_large
	storetool put "$ROOT/large" <large
	start_proxy --fault "hold=$PWD/go,match=op=OPEN&offset=[1-9]"
	storetool get "$ROOT/large" >/dev/null 2>errors 3>&- &
	eventually test -e go.held
	plant "$ROOT/large" short
	touch go
	wait $! && fail "it succeeded"
	contains "$(<errors)" "[changed]"
}

saves_though_every_rename_is_lost() {
	start_fake "$1"
	tree in a=1 k=x/b=2
	start_proxy --fault 'lose,nth=1,match=op=RENAME' --fault 'lose,nth=3,match=op=RENAME'
	dsver save "$DS" in
	same "$(requests 'op=RENAME.* lose')" 2
	dsver load "$DS" out
	diff -r in out
}

@test "a save sees through the lost renames of its tree and its manifest" {
	saves_though_every_rename_is_lost namenode
}

@test "so does one under the plain rules" {
	saves_though_every_rename_is_lost gateway
}

@test "under erasure coding, which forbids appending, a claim is renewed and a large file written" {
	start_fake namenode --erasure-coding
	storetool touch "$ROOT/claim"
	storetool touch "$ROOT/claim"
	same "$(served 'claim\?op=CREATE.* 201 ')" 2
	make_large
	dsver save "$DS" large
	dsver load "$DS" - | cmp - large
}
