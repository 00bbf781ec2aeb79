#!/usr/bin/env bats
# The packed layout: what a version costs, and what damage does.
# bats file_tags=plain
load ../helper

packs() { stored "$DS/.dsver/_objects" | grep '\.pack$'; }

@test "scattered edits cost a small part of a dump, and a prune keeps only what the last needs" {
	rows 0 >dump
	first=$(dsver save "$DS" dump --layout packed)
	fresh=$(stored_bytes)
	at_most "$fresh" $(($(wc -c <dump) / 2))
	for night in 1 2 3 4; do rows "$night" | dsver save "$DS" -; done
	at_most "$(stored_bytes)" $((fresh * 13 / 10))
	dsver load "$DS" - --version "$first" | cmp - dump
	dsver prune "$DS" --keep-last 1
	dsver load "$DS" - | cmp - <(rows 4)
	dsver verify "$DS" --all
}

@test "an insertion, a rename and a copy cost next to nothing, and random bytes do not grow" {
	mkdir in && head -c 3000000 /dev/urandom >in/model
	dsver save "$DS" in --layout packed
	at_most "$(stored_bytes)" 3010000
	{ head -c 1000000 in/model && echo inserted && tail -c +1000001 in/model; } >in/renamed
	mv in/model in/copy
	tar -c -C in . | dsver save "$DS" - --unpack
	at_most "$(stored_bytes)" 3700000
	dsver load "$DS" out
	diff -r in out
}

@test "a pack of which under half is in use goes with the last version that needs it" {
	mkdir in && head -c 300000 /dev/urandom >in/gone && head -c 100000 /dev/urandom >in/stays
	dsver save "$DS" in --layout packed
	rm in/gone
	dsver save "$DS" in
	dsver save "$DS" in
	dsver prune "$DS" --keep-last 1
	at_most "$(stored_bytes)" 110000
}

@test "damage to an anchor shows in each version and file that it affects, and spoils no new save" {
	mkdir in && rows 0 >in/dump
	first=$(dsver save "$DS" in --layout packed)
	pack=$DS/.dsver/_objects/$(packs)
	rows 1 >in/dump && echo fine >in/note
	second=$(dsver save "$DS" in)
	storetool get "$pack" >good
	{ head -c 1000 good && printf XXXX && tail -c +1005 good; } >bad
	storetool remove "$pack" && storetool put "$pack" <bad
	refused 6 "${pack##*/} has wrong bytes" dsver load "$DS" out
	same "$(contents --include note)" note=fine
	run --separate-stderr dsver verify "$DS" --all
	same "$status:$output" "6:$(printf 'changed\t%s/data/dump\n' "$second" "$first")"
	rows 2 >in/dump
	dsver save "$DS" in
	dsver load "$DS" - | tar -xO dump | cmp - in/dump
}

@test "a base whose pack is missing or cut short stops no save, even of the same files" {
	mkdir in && rows 0 >in/dump
	for harm in "storetool remove" "overwrite"; do
		DS=$ROOT/${harm% *}/data
		dsver save "$DS" in --layout packed
		# shellcheck disable=SC2046
		$harm "$DS/.dsver/_objects/$(packs)" $([[ $harm != overwrite ]] || echo short)
		refused 6 "dump in version" dsver load "$DS" out
		contains "$(dsver save "$DS" in --if-changed 2>&1)" "is damaged, so a new one is made"
		dsver verify "$DS"
	done
}

@test "a file of more extents than a line holds keeps them in a list, which the collector knows" {
	# This gives the smallest chunks, all alike.
	yes "$(seq 34000 34999)" | head -c 40000000 >repeated
	dsver save "$DS" repeated --layout packed
	list=$(stored "$DS/.dsver/_objects" | grep '\.list$')
	dsver save "$DS" repeated
	dsver prune "$DS" --keep-last 1
	dsver load "$DS" - | cmp - repeated
	storetool remove "$DS/.dsver/_objects/$list"
	refused 6 "$list is missing" dsver prune "$DS" --leftovers
	dsver save "$DS" repeated
	dsver verify "$DS"
}
