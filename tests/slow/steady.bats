#!/usr/bin/env bats
# The 500th version costs what the first does.
load ../helper
load ../proxy
load ../steady

teardown() { stop_proxy; }

@test "500 nights of three edits stay quick to save, load and mirror, and take little room" {
	stays_steady edits 500
	# Release 2.0 stores this history in 10,444,664 bytes.
	at_most "$(stored_bytes)" $((10444664 * 3 / 2))
	mirrors_steadily
	# A run that brings one version also lists both sides, and knows none of their pages.
	nightly edits in 501 501 dsver save "$DS" in
	costs 110 dsver copy "$DS" "$ROOT/mirror/data" --all
}

@test "so does a growing log" {
	stays_steady log 40
	mirrors_steadily
}

@test "so does a dump" {
	stays_steady dump 40
	mirrors_steadily
}

@test "so do files that come and go" {
	stays_steady churn 40
	mirrors_steadily
}

@test "a shared history takes 40 requests a version to mirror, and one for each file of the first" {
	nightly edits in 0 20 dsver save "$DS" in --layout shared
	mirrors_steadily 1500
}

@test "a save with one small change in a tree of 24 full packs takes 50 requests" {
	local save
	mkdir in
	head -c 192M /dev/urandom | split -b 1M - in/
	live log packed 0 0
	count_night log 1
	at_most 24 "$(stored | grep -c '\.pack$')"
	echo "# the save takes $save" >&3
	at_most "$save" 50
}

@test "after 1,100 moves, prod~1 takes 15 requests" { tag_stays_steady 1100; }
