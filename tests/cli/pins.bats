#!/usr/bin/env bats
# Lock files and lineage.
load ../helper

@test "a commit of the lock file names its data, which a prune keeps and a pull fetches" {
	tree src a=1 b=2
	first=$(dsver save "$DS" src)
	same "$(dsver pin "$DS" in/train/)" "$first"
	same "$(dsver status)" "$(lines $'D\tin/train/a' $'D\tin/train/b')"
	same "$(dsver pull)" "in/train"$'\t'"$first"
	silent dsver status --exit-code
	cp dsver.lock old.lock
	rm src/b
	second=$(dsver save "$DS" src)
	dsver pull
	test -e in/train/b
	refused 2 "goes only with --as-of" dsver pin --update in/train --or-older
	same "$(dsver pin --update | cut -f 1,2)" "in/train"$'\t'"$second"
	same "$(diff old.lock dsver.lock | grep -c '^>')" 2
	same "$(dsver status)" $'A\tin/train/b'
	dsver pull
	diff -r src in/train
	put other
	dsver prune "$DS" --keep-last 1
	(cd in && dsver pull --lock ../old.lock)
	same "$(<in/train/b)" 2
	dsver pin --delete in/train
	silent dsver pin
}

@test "other bytes under a pinned name are damage, and replace nothing" {
	tree src a=1
	dsver save "$DS" src --version "$(on 1)"
	dsver pin "$DS" --no-keep
	silent dsver tag "$DS"
	dsver pull
	storetool remove "$DS"
	put other
	refused 3 "$(on 1)" dsver pull
	plant "$DS/$(on 1)/data/a" 2
	refused 6 "other bytes than were pinned" dsver pull
	same "$(cd data && grep -r '')" a:1
	rm -r data
	refused 6 "other bytes than were pinned" dsver pull
	test ! -e data
}

@test "the digest is of paths and bytes alone, as the manual computes it" {
	tree src a=1 d/b=2
	mkdir src/empty
	dsver save "$DS" src
	for path in a d/b; do storetool put "$ROOT/kedro/$(on 1)/kedro/$path" <"src/$path"; done
	dsver pin -r "$ROOT" lake
	expected=$(cd src && eval "$(manual_text dsver-pin.1 'The digest')")
	same "$(dsver pin --json | jq -r '.dest + " " + .digest')" \
		"$(lines lake/{data,kedro}" sha256:${expected%% *}")"
}

@test "two commands fetch the data that made a model" {
	tree src a=1
	version=$(dsver save "$DS" src --tag clean)
	dsver pin "$DS" train --version clean
	echo weights | dsver save "$ROOT/staging" - --inputs dsver.lock
	dsver copy "$ROOT/staging" "$ROOT/model" --tag prod
	job=$(dsver begin "$ROOT/model")
	dsver save "$job" src --task t
	dsver commit "$job" --inputs dsver.lock
	contains "$(dsver show "$ROOT/model")" "input     $version of $DS, at train"
	put newer
	mkdir elsewhere && cd elsewhere
	dsver pin --inputs-of "$ROOT/model" --version prod
	dsver pull
	cmp dsver.lock ../dsver.lock
	diff -r ../src train
	refused 3 "has no inputs" dsver pin --inputs-of "$DS"
}

@test "saving a pinned folder moves its pin, and a stale save is cured by its hint" {
	tree src a=1 b=1
	first=$(dsver save "$DS" src)
	dsver pin "$DS" work
	dsver pull
	cp dsver.lock old.lock
	tree work a=2
	dsver save work --dry-run
	cmp dsver.lock old.lock
	mine=$(dsver save work)
	same "$(dsver resolve work)" "$mine"
	same "$(dsver resolve "$DS" --version "pin-$mine")" "$mine"
	silent dsver status --exit-code
	same "$(dsver diff --lock <(cat old.lock))" \
		"$(lines $'-\twork\t'"$first"$'\t'"$DS" $'+\twork\t'"$mine"$'\t'"$DS" $'M\twork/a')"
	dsver load "$DS" theirs
	tree theirs b=2
	dsver save theirs
	same "$(dsver resolve work)" "$mine"
	tree work c=3
	refused 4 "'dsver pin --update work' and 'dsver pull'" dsver save work
	dsver pin --update work
	same "$(dsver pull --dry-run)" $'M\twork/b'
	same "$(<work/b)" 1
	dsver pull
	same "$(dsver save "$DS" work)" "$(dsver pin | cut -f 2)"
	same "$(dsver load "$DS" - | tar -xO)" 223
}

@test "a pin of a part is pulled, compared and saved as that part" {
	tree src labels=1 big/x=2
	dsver save "$DS" src
	dsver pin "$DS" work --include labels
	dsver pull
	same "$(ls work)" labels
	XDG_CACHE_HOME=$BATS_TEST_TMPDIR/other silent dsver status --exit-code
	tree work labels=3 'n[1]=4'
	dsver save work
	same "$(dsver load "$DS" - | tar -xO)" 234
	silent dsver status --exit-code
	rm -r work
	dsver pull
	same "$(cd work && grep -r '' | sort)" "$(lines labels:3 'n[1]:4')"
}
