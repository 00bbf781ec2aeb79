#!/usr/bin/env bats
# What a mirror and a patch cost.
load common

setup() { standard_setup; }

@test "a mirror of 1,000 versions with nothing to do takes 30 requests, and reads no payload" {
	for place in "$DS" "$ROOT/far/data"; do
		lines 2019-{01..10}-{01..25}T0{1..4}.00.00.000Z/data | storetool seed "$place"
	done
	put new --tag=t{1..20}
	dsver copy "$DS" "$ROOT/far/data" --all
	start_proxy
	silent dsver copy "$DS" "$ROOT/far/data" --all
	at_most "$(requests)" 30
	same "$(requests '^GET [^?]*Z/data|^PUT')" 0
}

@test "a mirror of a shared or packed history takes 1.1 times its source, and resumes" {
	for layout in shared packed; do
		DS=$PWD/$layout
		mkdir -p src && seq 100000 >src/fixed
		for night in 1 2 3 4; do
			rows "$night" >src/dump
			dsver save "$DS" src --layout "$layout"
		done
		head -c 1M /dev/urandom >src/dump
		dsver save "$DS" src
		dsver restore "$DS" --version latest~2
		run ! env AT="$(dsver resolve "$DS" --version latest~3)" THEN=die dsver-stepped copy "$DS" "$ROOT/$layout" --all
		DSVER_LEASE=1s DSVER_GRACE=0s dsver copy "$DS" "$ROOT/$layout" --all
		dsver prune "$ROOT/$layout" --leftovers
		same "$(dsver list-versions "$ROOT/$layout")" "$(dsver list-versions "$DS")"
		at_most "$(DS=$ROOT/$layout stored_bytes)" $(($(stored_bytes) * 11 / 10))
		dsver verify "$ROOT/$layout" --all
	done
}

@test "a patch fetches only the files that differ" {
	tree src same=1 changed=1
	dsver save "$DS" src
	tree src changed=2
	dsver save "$DS" src
	start_proxy
	dsver diff "$DS" --patch
	same "$(requests '/changed ') $(requests '/same ')" "2 0"
}

@test "a wrong bucket is named as such" {
	for command in load list-versions "list-versions -r" tag; do
		# shellcheck disable=SC2086
		refused 3 "no such bucket or container: s3://nowhere" dsver $command s3://nowhere/data
	done
}

@test "a prune that cannot archive to a wrong bucket fails, and keeps the versions" {
	local message="there is no bucket named nowhere" cold=s3://nowhere/cold
	for day in 1 2; do put "$day" --version "$(on "$day")"; done
	refused 3 "$message" dsver prune "$DS" --keep-last 1 --archive-to $cold
	refused 3 "$message" dsver prune -r "$ROOT" --keep-last 1 --archive-to $cold
	refused 3 "$message" dsver prune "$DS" --version "$(on 1)" --archive-to $cold
	same "$(dsver list-versions "$DS")" "$(lines "$(on 2)" "$(on 1)")"
}

@test "a prune after a killed mirror spares what is tagged, and what it removes stays away" {
	local copy=$ROOT/mirror/data
	for day in {1..6}; do put "$day" --version "$(on "$day")"; done
	dsver tag "$DS" audit --version "$(on 2)"
	start_proxy --fault "kill=$PWD/pid,nth=1,match=^PUT [^ ]*/mirror/.*_claims/2020-01-06"
	run -137 killable pid dsver copy "$DS" "$copy" --all
	dsver prune "$copy" --keep-last 1
	dsver copy "$DS" "$copy" --all
	same "$(dsver list-versions "$copy")" "$(lines "$(on 6)" "$(on 5)" "$(on 2)")"
}

@test "a mirror does not read again what it has copied, also after it was killed" {
	local copy=$ROOT/mirror/data
	for day in 1 2; do kedro "$(on "$day")"; done
	start_proxy --fault "kill=$PWD/pid,nth=1,match=^PUT [^ ]*/mirror/.*_claims/2020-01-02"
	run -137 killable pid dsver copy "$DS" "$copy" --all
	reads=$(requests '^GET [^?]*2020-01-01[^?]*Z/data')
	same "$(DSVER_LEASE=1s DSVER_GRACE=0s dsver copy "$DS" "$copy" --all)" "$(on 2)"
	same "$(requests '^GET [^?]*2020-01-01[^?]*Z/data')" "$reads"
	reads=$(requests '^GET [^?]*Z/data')
	silent dsver copy "$DS" "$copy" --all
	same "$(requests '^GET [^?]*Z/data')" "$reads"
}
