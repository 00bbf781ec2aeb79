#!/usr/bin/env bats
# What status, update and pull cost, in requests.
load common

setup() { standard_setup; }

# Only the list matters, and the four files that change, so the rest is saved on disk alone.
updates_cheaply() {
	mkdir src
	for n in {1..2000}; do echo "$n" >"src/$n"; done
	publish() {
		dsver save local/data src --layout "$1" >version
		(cd local && find data -type f \( ! -name '[0-9a-f]*[0-9]' -o -size 8c -o -name '*.pack' \)) |
			xargs -P 4 -I {} sh -c 'storetool put "$ROOT/{}" <"local/{}"'
	}
	publish "$1"
	cp -r src out
	dsver load "$DS" out --update
	costs 0 dsver status "$DS" out
	costs 10 dsver load "$DS" out --update
	for n in 1333 500 700 900; do echo changed >"src/$n"; done
	publish "$1"
	costs 20 dsver load "$DS" out --update
	diff -r src out
	dsver pin "$DS" out
	costs 10 dsver pull
	costs 0 dsver status
}

@test "an update of 2,000 plain files takes 10 requests, or 20 for 4 changed" { updates_cheaply plain; }
@test "the same for shared ones" { updates_cheaply shared; }
@test "the same for packed ones" { updates_cheaply packed; }
