#!/usr/bin/env bats
# A mirror and its source that have other data under one name.
load ../helper

setup() {
	standard_setup
	copy=$ROOT/mirror/data
}

@test "a mirror refuses other data under a name until that is removed, and copies the rest" {
	for day in 1 2 3; do put "$day" --version "$(on "$day")"; done
	DS=$copy put 1 --version "$(on 1)"
	DS=$copy put x --version "$(on 2)"
	run --separate-stderr -4 dsver copy "$DS" "$copy" --all
	same "$output" "$(on 3)"
	refused 4 "version $(on 2), with other data" dsver copy "$DS" "$copy" --all
	same "$(dsver load "$copy" - --version "$(on 2)")" x
	dsver prune "$copy" --version "$(on 2)" --force
	same "$(dsver copy "$DS" "$copy" --all)" "$(on 2)"
	same "$(dsver load "$copy" - --version "$(on 2)")" 2
}

@test "a mirror notices a version that either side has made anew since it was copied" {
	for day in 1 2; do put "$day" --version "$(on "$day")"; done
	dsver copy "$DS" "$copy" --all
	for side in "$DS" "$copy"; do
		for text in other 1; do
			dsver prune "$side" --version "$(on 1)" --force
			DS=$side put "$text" --version "$(on 1)"
			if [[ $text == 1 ]]; then
				silent dsver copy "$DS" "$copy" --all
			else
				refused 4 "with other data" dsver copy "$DS" "$copy" --all
			fi
		done
	done
}

@test "a mirror compares foreign versions and archives that it did not copy" {
	kedro "$(on 1)" ours
	DS=$copy kedro "$(on 1)" mine
	refused 4 "version $(on 1), with other data" dsver copy "$DS" "$copy" --all
	overwrite "$copy/$(on 1)/data" ours
	put 2 --version "$(on 2)"
	put 3 --version "$(on 3)"
	dsver prune "$DS" --version "$(on 2)" --archive
	DS=$copy put x --version "$(on 2)"
	run -4 dsver copy "$DS" "$copy" --all
	contains "$output" "version $(on 2), with other data"
	lacks "$output" "$(on 1)"
}

@test "what a mirror has pruned does not come back from a source that was restored from it" {
	for day in 1 2 3 4; do
		put "$day" --version "$(on "$day")"
		dsver copy "$DS" "$copy" --all
		dsver prune "$DS" --keep-last 2
	done
	storetool remove "$DS"
	dsver copy "$copy" "$DS" --all
	dsver prune "$copy" --keep-last 1
	silent dsver copy "$DS" "$copy" --all
}

# paused_at DAY: starts a mirror, and returns when that is about to commit that day's version.
paused_at() {
	AT=$(on "$1") THEN=pause dsver-stepped copy "$DS" "$copy" --all >out 2>err 3>&- &
	held=$!
	eventually test -e paused
}

@test "a mirror that has pruned a version gets other data that comes under its name" {
	for day in 1 2 3; do put "$day" --version "$(on "$day")"; done
	dsver copy "$DS" "$copy" --all
	dsver prune "$copy" --keep-last 1
	dsver prune "$DS" --version "$(on 1)" --archive
	dsver prune "$DS" --version "$(on 2)"
	put other --version "$(on 2)"
	same "$(dsver copy "$DS" "$copy" --all)" "$(on 2)"
	same "$(dsver load "$copy" - --version "$(on 2)")" other
}

@test "a mirror goes on past prunes of its source, and gets what has come instead" {
	for day in 1 2 3 4; do put "$day" --version "$(on "$day")"; done
	paused_at 1
	put 5 --version "$(on 5)"
	for day in 2 4; do dsver prune "$DS" --version "$(on "$day")"; done
	touch resume
	exits 0 "$held"
	same "$(<out)$(<err)" "$(lines "$(on 1)" "$(on 3)" "$(on 5)")"
	refused 3 "has been removed" dsver resolve "$copy" --as-of "$(on 4)"
}

@test "a foreign version that has grown is copied again, and any other change is refused" {
	plant "$DS/$(on 1)/data/a" half
	dsver tag "$DS" prod
	dsver copy "$DS" "$copy" --all
	overwrite "$DS/$(on 1)/data/a" half-and-rest
	plant "$DS/$(on 1)/data/b" more
	same "$(dsver copy "$DS" "$copy" --all)" "$(on 1)"
	same "$(DS=$copy contents --version prod)" $'a=half-and-rest\nb=more'
	lacks "$(stored "$copy")" outgrown
	overwrite "$DS/$(on 1)/data/a" HALF-and-rest-and-more
	refused 4 "with other data" dsver copy "$DS" "$copy" --all
	storetool remove "$DS/$(on 1)/data/a"
	refused 4 "with other data" dsver copy "$DS" "$copy" --all
	same "$(DS=$copy contents)" $'a=half-and-rest\nb=more'
}
