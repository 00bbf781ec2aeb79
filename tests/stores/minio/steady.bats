#!/usr/bin/env bats
# A late version costs what an early one does. tests/slow/steady.bats has longer histories.
load common
load ../../steady

setup() { standard_setup; }

@test "after 40 nights of three edits, a packed save and load take 20 requests more than at first" {
	stays_steady edits 40
}

@test "a mirror of a packed history takes 40 requests a version" {
	live churn packed 0 11
	move_in "$DS"
	mirrors_steadily
}

@test "a mirror of a shared history takes 40 requests a version, and one for each file of the first" {
	nightly churn in 0 9 dsver save "$DS" in --layout shared
	mirrors_steadily 300
	same "$(grep -c '^GET [^ ]*prefix=[^ ]*_objects' requests)" 0
}

@test "a mirror of a shared history that was moved takes two requests for each small file" {
	live churn shared 0 2
	move_in "$DS"
	mirrors_steadily 700
}

@test "versions A, B, A, B, A, and a file that is back, take 1.1 times the distinct bytes" {
	for name in A B back; do head -c 1000000 /dev/urandom >"$name"; done
	tree in stays=1
	for layout in shared packed; do
		DS=$ROOT/$layout/turns
		for name in A B A B A; do dsver save "$DS" "$name" --layout "$layout"; done
		at_most "$(stored_bytes)" 2200000
		dsver load "$DS" - | cmp - A
		DS=$ROOT/$layout/absence
		for change in "cp back in" "rm in/back" "cp back in"; do
			$change
			dsver save "$DS" in --layout "$layout"
		done
		at_most "$(stored_bytes)" 1100000
		dsver load "$DS" "$layout"
		diff -r in "$layout"
	done
}

@test "200 small files, each moved and edited, take a fifth of their size" {
	mkdir -p in/old in/new
	head -c 1200000 /dev/urandom | base64 -w 80 | split -l 100 -d -a 3 - in/old/
	dsver save "$DS" in --layout packed
	before=$(stored_bytes)
	for file in in/old/*; do sed '50s/^/edited/' "$file" >"in/new/${file##*/}.txt"; done
	rm -r in/old
	dsver save "$DS" in
	at_most $(($(stored_bytes) - before)) $(($(cat in/new/* | wc -c) / 5))
	dsver load "$DS" out
	diff -r in out
}

@test "after 50 moves, prod~1 takes 15 requests, also in a mirror and where the log was copied" {
	tag_stays_steady 50
}
