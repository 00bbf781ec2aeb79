#!/usr/bin/env bats
# What the names in a mount cost, in requests.
load common
load ../../mount

setup() { mount_setup; }
teardown() { end_mount && stop_proxy; }

@test "mounting reads no object, a path one page, and a listing skips the pages of a subdirectory" {
	many src/a/b/c/d/e 3000 && many src/z/y 1000 && tree src middle=1
	version=$(dsver save "$DS" src --layout packed)
	pages=$(storetool get "$DS/.dsver/_manifests/$version.jsonl" | grep -c '"first"')
	at_most 8 "$pages"
	start_proxy
	start_mount "$DS"
	same "$(requests _objects)" 0
	same "$(stat -c %s mnt/a/b/c/d/e/01500) $(requests _objects)" "5 1"
	same "$(<mnt/a/b/c/d/e/01500)" 1501
	at_most "$(requests)" 10
	forget_requests
	same "$(ls mnt)" "$(lines a middle z)"
	at_most "$(requests)" 3
	forget_requests
	same "$(find mnt -type f | wc -l)" 4001
	at_most "$(requests)" "$pages"
	same "$(requests '^(PUT|POST|DELETE)')" 0
}

@test "a glob over a history reads no page, and a path to one version lists no others" {
	many src 40
	for day in {1..12}; do
		echo "$day" >src/day
		dsver save "$DS" src --layout packed --version "$(on "$day")"
	done
	start_proxy
	start_mount "$DS" --all
	forget_requests
	test -d "mnt/$(on 5)/data"
	at_most "$(requests)" 4
	found=(mnt/*/data)
	same "${#found[@]} $(requests _objects)" "12 0"
	same "$(requests '^(PUT|POST|DELETE)')" 0
}
