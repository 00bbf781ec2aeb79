#!/usr/bin/env bats

load ../helper

days() { for day; do put "day$day" --version "$(on "$day")" >/dev/null; done; }

versions() { dsver list-versions "$DS" "$@" | cut -c 9-10 | xargs; }

@test "a policy keeps what any rule keeps, the tagged, and whatever is no version" {
	days 1 2 3 5 6 7 8
	dsver tag "$DS" good --version "$(on 2)"
	kedro custom
	plant "$DS/README"
	plant "$DS/$(on 4)/data/_temporary/part"
	storetool mkdir "$DS/$(on 9)"
	local before
	before=$(stored)
	run dsver prune "$DS" --keep-last 2 --keep-weekly 2 --dry-run
	same "$(tr -s ' ' <<<"$output" | sed '/^collect/d; s/, frees.*//' | cut -c 9-10,25-)" "$(lines '08 keep 4 B weekly, last, latest' \
		'07 keep 4 B last' '06 remove 4 B no rule keeps it' '05 keep 4 B weekly' \
		'03 remove 4 B no rule keeps it' '02 keep 4 B tagged' '01 remove 4 B no rule keeps it')"
	same "$(stored)" "$before"
	same "$(dsver prune "$DS" --keep-last 2 --keep-weekly 2)" "$(lines "$(on 6)" "$(on 3)" "$(on 1)")"
	same "$(stored | grep -v -e _gap. -e _objects/)" "$(grep -v -e _objects/ -e "$(on 6)" -e "$(on 3)" -e "$(on 1)" <<<"$before")"
}

@test "the latest, and the newest that is not in the future, outlive any rule" {
	kedro "$(on 1)"
	kedro "$(on 2)"
	kedro 2099-01-01T00.00.00.000Z
	same "$(dsver prune "$DS" --keep-last 1)" "$(on 1)"
	silent dsver prune "$DS" --keep-within 1h
	lacks "$(entries "$DS")" .dsver
	refused 2 "no rule" dsver prune "$DS"
	refused 2 "no rule" dsver prune "$DS" --keep-last 0
	refused 3 "no such dataset" dsver prune "$ROOT/absent" --keep-last 1
}

@test "--version removes one, and needs --force for the latest or a tagged one" {
	days 1 2 3 4
	dsver tag "$DS" good --version "$(on 2)"
	same "$(dsver prune "$DS" --version "$(on 1)")" "$(on 1)"
	refused 3 "$(on 1)" dsver prune "$DS" --version "$(on 1)"
	refused 4 --force dsver prune "$DS" --version "$(on 2)"
	refused 4 --force dsver prune "$DS" --version latest
	dsver prune "$DS" --version good --force
	dsver prune "$DS" --version "$(on 4)" --force
	same "$(stored | grep -v -e _objects/ -e _tag-log/ | sed 's|/USE-DSVER-LOAD.gz||')" \
		"$(lines ".dsver/_gap.$(on 4)_$(on 4)" ".dsver/_manifests/$(on 3).jsonl" "$(on 3)/data")"
	same "$(dsver du "$DS" --json | jq .leftovers)" 0
}

@test "a damaged version can be removed by name" {
	days 1 2
	overwrite "$DS/.dsver/_manifests/$(on 2).jsonl" $'garbage\n'
	refused 6 "$(on 2)" dsver prune "$DS" --keep-last 1
	dsver prune "$DS" --version "$(on 2)" --force
	same "$(dsver load "$DS" -)" day1
}

@test "a version that shares files with a pruned one still verifies" {
	tree in a=1 b=2
	dsver save "$DS" in
	tree in b=3
	dsver save "$DS" in
	dsver prune "$DS" --keep-last 1
	dsver verify "$DS" --all
	same "$(contents)" "$(lines a=1 b=3)"
}

@test "-r goes on past a failing dataset, and reports it" {
	for name in a b c; do for day in 1 2; do plant "$ROOT/x/$name/$(on "$day")/$name"; done; done
	plant "$ROOT/x/b/.dsver/_manifests/$(on 2).jsonl" $'garbage\n'
	run --separate-stderr dsver prune -r "$ROOT" --keep-last 1
	same "$status" 6
	same "$output" "$(printf 'x/%s\t%s\n' a "$(on 1)" c "$(on 1)")"
	contains "$stderr" x/b
}

@test "a killed writer's name is held until it is forced free" {
	days 1
	hold writer dsver save "$DS" - --version "$(on 2)"
	eventually is_reading writer
	kill -KILL "$held"
	release writer
	refused 4 "--version $(on 2) --force" put again --version "$(on 2)"
	refused 4 --force dsver prune "$DS" --version "$(on 2)"
	DSVER_LEASE=200ms dsver prune "$DS" --version "$(on 2)" --force
	put again --version "$(on 2)"
}

@test "the sweep takes dead writers and abandoned jobs, and leaves live work" {
	days 1
	local before job
	before=$(stored)
	job=$(dsver begin "$DS")
	dsver save "$job" - --task a <<<1
	hold writer dsver save "$DS" -
	eventually is_reading writer
	dsver prune "$DS" --leftovers
	is_claimed
	same "$(dsver jobs "$DS" | cut -f 1)" "$job"
	kill -KILL "$held"
	release writer
	sleep 2.1
	contains "$(DSVER_GRACE=1s dsver prune "$DS" --leftovers --dry-run)" "sweep job"
	is_claimed
	DSVER_GRACE=1s dsver prune "$DS" --leftovers
	same "$(stored)" "$before"
	refused 3 "no such job" dsver commit "$job"
}

@test "a policy keeps the parent of a derived commit under way" {
	put 1 --to a
	hold writer dsver save "$DS" - --append --to b
	eventually is_reading writer
	put other --to c
	silent dsver prune "$DS" --keep-last 1
	release writer
	exits 0 "$held"
	same "$(contents --version "$(<writer.out)")" "$(lines a=1 b=held)"
}

@test "two prunes racing with saves, appends, loads and tags break nothing" {
	put 0 --to 0
	cat >actor <<-'END'
		for round in 1 2 3 4 5; do
			case $1 in
			1 | 2) dsver prune "$DS" --keep-last 1 ;;
			3 | 4) echo x | dsver save "$DS" - --append --to "$1.$round" ;;
			5) dsver load "$DS" "out$round" && [ -e "out$round/0" ] || [ $? = 3 ] ;;
			6) dsver tag "$DS" "t$round" && touch "t$round.set" || case $? in 3 | 4) ;; *) false ;; esac ;;
			7) echo x | dsver save "$ROOT/plain" - && dsver prune "$ROOT/plain" --keep-last 1 ;;
			esac || exit 1
		done
	END
	together 7 sh actor {} >/dev/null
	same "$(contents | wc -l)" 11
	for set in *.set; do [[ ! -e $set ]] || dsver verify "$DS" --version "${set%.set}"; done
	dsver verify "$DS" --all
}

@test "an archive opens with tar, and still answers to load, show, verify and restore" {
	tree in a=1 d/b=2
	mkdir in/void
	dsver save "$DS" in --version "$(on 1)" -m first
	kedro "$(on 2)" foreign
	days 3
	same "$(dsver prune "$DS" --keep-last 1 --archive)" "$(lines "$(on 2)" "$(on 1)")"
	same "$(versions)/$(versions --archived)" "03/02 01"
	storetool get "$DS/.dsver/_archive/$(on 1).tar.zst" >one.tar.zst
	tar -xf one.tar.zst
	diff -r in "$(on 1)/data"
	[[ -s .dsver/_manifests/$(on 1).jsonl ]]
	dsver load "$DS" out --version "$(on 1)"
	diff -r in out
	same "$(dsver load "$DS" - --as-of 2020-01-02T12:00)" foreign
	same "$(dsver show "$DS" --version "$(on 1)" --json | jq -c '[.message, .archived]')" '["first",true]'
	silent sh -c 'dsver verify "$DS" --all 2>&1'
	dsver restore "$DS" --version "$(on 1)"
	same "$(contents)" "$(lines a=1 d/b=2)"
	refused 3 --archived dsver prune "$DS" --version "$(on 1)"
	same "$(dsver prune "$DS" --archived --keep-last 1)" "$(on 1)"
	same "$(versions --archived)" 02
}

@test "--archive-to puts archives in another store, and never over other data" {
	days 1 2
	dsver prune "$DS" --keep-last 1 --archive-to cold
	[[ -f cold/data/$(on 1).tar.zst ]]
	same "$(dsver load "$DS" - --version "$(on 1)")" day1
	for day in 1 2; do plant "$ROOT/other/data/$(on "$day")/data"; done
	refused 4 "other data" dsver prune "$ROOT/other/data" --keep-last 1 --archive-to cold
	dsver prune "$DS" --archived --version "$(on 1)"
	silent find cold -type f
	silent dsver list-versions "$DS" --archived
}

@test "a damaged version is not archived, and a damaged archive is found" {
	days 1 2 3
	overwrite "$DS/$(on 1)/data" DAY1
	run --separate-stderr dsver prune "$DS" --keep-last 1 --archive
	same "$status:$output" "6:$(on 2)"
	same "$(versions)/$(versions --archived)" "03 01/02"
	overwrite "$DS/.dsver/_archive/$(on 2).tar.zst" $'not an archive\n'
	refused 6 archive dsver load "$DS" --version "$(on 2)"
}

@test "an archive keeps its version's name, and a damaged one is replaced while the version lasts" {
	put old --version "$(on 1)"
	put new
	dsver copy "$DS" "$ROOT/same" --version "$(on 1)"
	DS=$ROOT/other put other --version "$(on 1)"
	plant "$DS/.dsver/_archive/$(on 1).tar.zst" junk
	DSVER_LEASE=1s dsver prune "$DS" --keep-last 1 --archive
	refused 4 "in an archive" put other --version "$(on 1)"
	refused 4 "other data" dsver copy "$ROOT/other" "$DS"
	same "$(dsver copy "$ROOT/same" "$DS" --json | jq .unchanged)" true
	same "$(dsver load "$DS" - --version "$(on 1)")" old
	overwrite "$ROOT/same/$(on 1)/same" odd
	refused 6 "it is damaged" dsver copy "$DS" "$ROOT/same" --version "$(on 1)"
}

@test "two datasets never share an archive, so neither can remove the other's" {
	for DS in "$ROOT"/{prod,staging}/data; do
		put old --version "$(on 1)"
		put new
	done
	dsver prune "$ROOT/prod/data" --keep-last 1 --archive-to cold
	refused 4 "another dataset's" dsver prune "$DS" --keep-last 1 --archive-to cold
	pointer=.dsver/_archive/$(on 1).json
	storetool get "$ROOT/prod/data/$pointer" | storetool put "$DS/$pointer"
	contains "$(dsver prune "$DS" --archived --version "$(on 1)" 2>&1)" "so it stays"
	same "$(dsver load "$ROOT/prod/data" - --version "$(on 1)")" old
}

@test "--dry-run gives the fate and the size of each archive, and removes none" {
	for day in 1 2 3; do put "day$day" --version "$(on "$day")"; done
	dsver prune "$DS" --keep-last 1 --archive
	same "$(dsver prune "$DS" --archived --keep-last 1 --dry-run | tr -s ' ')" \
		"$(lines "$(on 2) keep 4 B last" "$(on 1) remove 4 B no rule keeps it")"
	same "$(dsver list-versions "$DS" --archived | wc -l)" 2
}

@test "a tag protects its version in any spelling, and one that makes no sense stops the prune" {
	days 1 2 3
	tag_file() { plant "$DS/.dsver/_tags/$1" '{"format":1,"type":"tag","entries":0,"version":"'"$2"$'"}\r\n'; }
	tag_file colons 2020-01-01T00:00:00.000Z
	tag_file 'by hand' "$(on 2)/"
	silent dsver prune "$DS" --keep-last 1
	same "$(dsver load "$DS" - --version colons)" day1
	for version in 2020-13-45 latest 2020-01-09 ""; do
		tag_file colons "$version"
		refused 6 "_tags/colons is mended or deleted" dsver prune "$DS" --keep-last 1
	done
	refused 6 "_tags/colons is mended or deleted" dsver verify "$DS" --all
	same "$(versions -l -q)" "03 02 01"
	dsver tag "$DS" colons --delete
	same "$(dsver prune "$DS" --keep-last 1)" "$(on 1)"
}

@test "a folder that holds more than its version is kept, and its size is all of it" {
	for day in 1 2 3 4; do kedro "$(on "$day")" 1; done
	plant "$DS/$(on 1)/checkpoints/w.pt" 12345
	plant "$DS/$(on 2)/.data.crc"
	contains "$(dsver prune "$DS" --keep-last 1 --dry-run | tr -s ' ')" "$(on 1) keep 6 B other-files"
	run --separate-stderr dsver prune "$DS" --keep-last 1
	same "$status:$output" "0:$(lines "$(on 3)" "$(on 2)")"
	contains "$stderr" "also holds checkpoints/w.pt"
	refused 4 checkpoints/w.pt dsver prune "$DS" --version "$(on 1)"
	dsver prune "$DS" --version "$(on 1)" --force
	same "$(stored)" "$(on 4)/data"
}

@test "a dataset that lies within a version keeps that from a prune" {
	put 1 --to a --version "$(on 1)"
	put 2 --to a
	plant "$DS/$(on 1)/data/inner/.dsver/_tags/keep"
	silent dsver prune "$DS" --keep-last 1
}

@test "a tag waits for a forced prune that is deleting tags, and is not lost to it" {
	days 1 2
	dsver tag "$DS" prod --version "$(on 1)"
	claim=$DS/.dsver/_claims/$(on 1).0123456789abcdef.untag
	plant "$claim" ""
	dsver tag "$DS" prod --force 3>&- &
	sleep 1
	same "$(dsver resolve "$DS" --version prod)" "$(on 1)"
	storetool remove "$DS/.dsver/_tags/prod"
	storetool remove "$claim"
	exits 0 $!
	same "$(dsver resolve "$DS" --version prod)" "$(on 2)"
}

@test "a damaged manifest can be removed although a writer's claim was left on it" {
	days 1 2
	overwrite "$DS/.dsver/_manifests/$(on 2).jsonl" $'garbage\n'
	plant "$DS/.dsver/_claims/$(on 2).0123456789abcdef.write" ""
	DSVER_LEASE=200ms dsver prune "$DS" --version "$(on 2)" --force
	same "$(dsver load "$DS" -)" day1
	silent stored "$DS/.dsver/_claims"
}

@test "after a forced prune was killed, a save with a tag does all or nothing" {
	days 1 2
	dsver tag "$DS" prod --version "$(on 1)"
	plant "$DS/.dsver/_claims/$(on 1).0123456789abcdef.untag" ""
	echo new >new
	DSVER_LEASE=100ms refused 4 "--version $(on 1) --force" dsver save "$DS" new --tag prod
	same "$(dsver resolve "$DS")" "$(on 2)"
	dsver prune "$DS" --version "$(on 1)" --force
	saved=$(dsver save "$DS" new --tag prod)
	# A version that a prune has claimed can get no tag, so it will not do as the same.
	plant "$DS/.dsver/_claims/$saved.0123456789abcdef.remove" ""
	again=$(dsver save "$DS" new --if-changed --tag test)
	[[ $again != "$saved" ]]
	same "$(dsver resolve "$DS" --version test)" "$again"
}
