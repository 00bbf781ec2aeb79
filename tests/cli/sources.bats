#!/usr/bin/env bats
# What a save refuses as its source, and patterns that match nothing.
load ../helper

# warnings COMMAND...: the patterns that it warns of.
warnings() {
	"$@" 2>said >/dev/null || fail "it failed: $(<said)"
	sed -E 's/.*(--..clude [^ ]*) matches nothing.*/\1/' said | tr '\n' ' '
}

@test "a dataset is refused as a source, as its history would be saved" {
	put secret
	refused 1 "dsver copy" dsver save "$ROOT/public" "$DS"
	refused 1 "is a dataset" dsver save "$ROOT/public" "$DS" --to sub --exclude .dsver
	refused 1 "is a dataset" dsver save "$(dsver begin "$ROOT/public")" "$DS" --task t
	tree kedro "$(on 1)/kedro=secret" && ln -s kedro link
	refused 1 "is a dataset" dsver save "$ROOT/public" kedro
	refused 1 "is a dataset" dsver save "$ROOT/public" link
}

@test "custom-named versions make a dataset, and an ordinary tree of their shape does not" {
	tree cars.csv first/cars.csv=secret final/cars.csv=public
	tree in a=1 model/v1/model/weights=secret
	tree logs host1/logs=1 host2/logs=2
	tree t.csv day=1 && mkdir t.csv/n=1 && mv t.csv/day t.csv/n=1/t.csv
	refused 1 "such as $PWD/cars.csv/final/cars.csv" dsver save "$DS" cars.csv
	refused 1 "--exclude /model" dsver save "$DS" in
	for source in cars.csv/final/cars.csv logs t.csv; do dsver save "$DS" $source; done
}

@test "a tree that holds a dataset is saved only without it, as the hint says" {
	tree in a=1 "runs/$(on 1)/log=2" "runs/$(on 2)/out/log=3" .dsver=4
	echo secret | dsver save 'in/sub/old [1]' -
	refused 1 "--exclude '/sub/old [[]1]'" dsver save "$DS" in
	dsver save "$DS" in --exclude '/sub/old [[]1]'
	lacks "$(contents)" secret
}

@test "each pattern that matches nothing is named, and no other" {
	tree in a/1.csv=1 a/2.tmp=2 b/3.csv=3
	same "$(warnings dsver save "$DS" in --exclude '*.tmp' --exclude '2.*' --exclude typo)" "--exclude typo "
	same "$(warnings dsver status "$DS" in --exclude '*.tmp' --exclude typo)" "--exclude typo "
	same "$(warnings dsver load "$DS" out --include '*.csv' --include a --include c --exclude b --exclude typo)" \
		"--include c --exclude typo "
	same "$(warnings dsver load "$DS" out --update)" ""
	same "$(warnings dsver load "$DS" out --update --include a --include c)" "--include c "
	refused 1 "matches --include c or d" dsver load "$DS" none --include c --include d
}

@test "with -r, a pattern is named only if it matches in no dataset" {
	tree one a=1 keep=1 && tree two b=2 keep=2
	dsver save "$ROOT/lake/one" one && dsver save "$ROOT/lake/two" two
	same "$(warnings dsver load -r "$ROOT/lake" out --exclude a --exclude b --exclude c)" "--exclude c "
	same "$(warnings dsver load -r "$ROOT/lake" out --update --include a --include b --include c)" "--include c "
}
