#!/usr/bin/env bats
# What the packed layout costs, in requests and bytes.
load common

setup() { standard_setup; }

@test "10,000 small files take under 100 requests each way, and one of them takes only its own bytes" {
	mkdir in
	head -c 40960000 /dev/urandom | split -b 4096 -a 4 -d - in/
	costs 50 dsver save "$DS" in --layout packed
	costs 45 dsver load "$DS" out
	diff -r in out
	start_proxy
	dsver load "$DS" one --include 5000
	same "$(grep -E '^GET \S*\.pack' "$PROXY_LOG" | awk '{ print int($5 / 100) }')" 41
	at_most "$(bytes_received)" 200000
}

@test "a nightly dump sends its edits, and a load of it takes two requests more than the first" {
	rows 0 | dsver save "$DS" - --layout packed
	start_proxy
	dsver load "$DS" first
	first=$(requests) whole=$(bytes_received)
	for night in 1 2 3; do
		forget_requests
		rows "$night" | dsver save "$DS" -
		at_most "$(bytes_sent)" $((whole / 10))
	done
	costs $((first + 2)) dsver load "$DS" last
}

@test "verify --all reads each pack once" {
	mkdir in && rows 0 >in/dump
	for n in 1 2 3; do echo "$n" >"in/$n" && dsver save "$DS" in --layout packed; done
	start_proxy
	dsver verify "$DS" --all
	same "$(requests '^GET \S*\.pack')" "$(directly stored | grep -c '\.pack$')"
}

@test "a copy sends only what the target's base lacks, and fetches no file that it has" {
	mkdir in && rows 0 >in/dump && head -c 3000000 /dev/urandom >in/model
	dsver save "$ROOT/source" in --layout packed
	dsver copy "$ROOT/source" "$DS"
	rows 1 >in/dump
	dsver save "$ROOT/source" in
	start_proxy
	dsver copy "$ROOT/source" "$DS"
	at_most "$(bytes_sent)" 60000
	at_most "$(bytes_received)" 2500000
	dsver load "$DS" out
	diff -r in out
}

@test "an append reads no pack" {
	rows 0 | dsver save "$DS" - --to day=1/rows --layout packed
	start_proxy
	put more --to day=2/rows --append
	same "$(requests '^(GET|HEAD) \S*\.pack') $(requests '^PUT \S*\.pack')" "0 1"
}

@test "--if-changed and copy read a pack that was written to since, as a save does" {
	head -c 99999 /dev/urandom >file
	dsver save source file --layout packed
	for DS in "$ROOT"/{copy,save}; do dsver copy source "$DS"; done
	sleep 1.1
	for DS in "$ROOT"/{copy,save}; do
		pack=$DS/.dsver/_objects/$(stored "$DS/.dsver/_objects")
		storetool get "$pack" >rotten
		printf rotten | dd of=rotten bs=1 seek=100 conv=notrunc status=none
		storetool put "$pack" <rotten
	done
	refused 6 "it is damaged" dsver copy source "$ROOT/copy"
	dsver save "$DS" file --if-changed
	dsver verify "$DS"
}

@test "a save of many files reads none of their pages, but sees that they are there" {
	mkdir in && seq 13000 | split -l 1 -a 5 -d - in/
	dsver save "$DS" in --layout packed
	echo edited >in/00007
	start_proxy
	dsver save "$DS" in
	same "$(requests '^GET \S*\.page')" 0
	page=$(directly stored "$DS/.dsver/_objects" | grep '\.5\.page$')
	storetool remove "$DS/.dsver/_objects/$page"
	echo edited >in/00008
	contains "$(dsver save "$DS" in 2>&1)" "$page"
	dsver verify "$DS"
}

@test "small edits all over a long list do not make a save read older lists, but a large file does" {
	mkdir in && seq 30000 | split -l 1 -a 5 -d - in/
	head -c 300000 /dev/urandom >large
	edit() { for file in in/*00; do printf '%100s' "$1" >"$file"; done; }
	dsver save "$DS" in --layout packed
	cp large in && dsver save "$DS" in
	rm in/large && edit 1 && dsver save "$DS" in
	start_proxy
	edit 2 && dsver save "$DS" in
	same "$(requests '^GET \S*\.page')" 0
	forget_requests
	cp large in && edit 3 && dsver save "$DS" in
	sed -i '/^PUT \S*\.pack/!d' "$PROXY_LOG"
	at_most "$(bytes_sent)" 100000
}

@test "a save does not spend a request on each of many tiny edits" {
	mkdir in
	head -c 3000000 /dev/urandom | split -b 1000 -a 4 -d - in/
	dsver save "$DS" in --layout packed
	for file in in/*0; do echo edit >>"$file"; done
	start_proxy
	dsver save "$DS" in
	at_most "$(requests '^GET [^ ]*[.]pack')" 60
	directly dsver load "$DS" out
	diff -r in out
}
