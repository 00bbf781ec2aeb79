#!/usr/bin/env bats
# Choosing and listing versions, also those that other programs wrote.

load ../helper

@test "selectors count back, go by time in any spelling, and name what is missing" {
	for day in 1 2 3; do put "$day" --version "$(on "$day")"; done
	same "$(dsver resolve "$DS")" "$(on 3)"
	same "$(dsver resolve "$DS" --version latest~2)" "$(on 1)"
	same "$(dsver resolve "$DS" --version 2020-01-02T00:00:00Z)" "$(on 2)"
	for time in 2020-01-02 '2020-01-02 23:59' 2020-01-03T01:00+02:00 @1577923200 "$(on 2)" 20200102T120000Z; do
		same "$(dsver resolve "$DS" --as-of "$time")" "$(on 2)"
	done
	refused 3 "fewer than 4" dsver resolve "$DS" --version latest~3
	refused 3 "as of 2019-01-01" dsver resolve "$DS" --as-of 2019-01-01
	refused 3 nothing dsver resolve "$DS" --version nothing
	refused 3 --max-age dsver load "$DS" --max-age 7d
	refused 3 "no such dataset" dsver load "$ROOT/absent"
	refused 3 "no such dataset" dsver list-versions "$ROOT/absent"
	dsver resolve "$DS" --max-age 9999w
}

@test "list-versions filters, and -l and --json give the details" {
	for day in 1 2 3; do put "day$day" --version "$(on "$day")" -m "m$day"; done
	kedro "$(on 4)" 12345
	dsver tag "$DS" good --version "$(on 2)"
	same "$(dsver list-versions "$DS")" "$(lines "$(on 4)" "$(on 3)" "$(on 2)" "$(on 1)")"
	same "$(dsver list-versions "$DS" -n 1 --until 2020-01-03)" "$(on 3)"
	same "$(dsver list-versions "$DS" --since 2020-01-02 --until 2020-01-02T12:00)" "$(on 2)"
	silent dsver list-versions "$DS" --since 2021-01-01
	[[ $(dsver list-versions "$DS" -l | sed -n 3p) =~ ^$(on 2)\ +[0-9]+[a-z]\ +4\ B\ +1\ +good\ +m2$ ]]
	same "$(dsver list-versions "$DS" --json -n 2 | jq -c '[.bytes, .message, .foreign]')" \
		"$(lines '[5,null,true]' '[4,"m3",false]')"
}

@test "-r finds every dataset under a root" {
	plant "$ROOT/raw/cars.csv/$(on 1)/cars.csv"
	plant "$ROOT/raw/plain.txt"
	dsver save "$ROOT/models/a/b" - --version "$(on 2)" <<<x
	same "$(dsver list-versions -r "$ROOT")" "$(printf 'models/a/b\t%s\nraw/cars.csv\t%s' "$(on 2)" "$(on 1)")"
}

@test "what Kedro and Spark wrote loads, and reading writes nothing" {
	kedro "$(on 1)" csv
	plant "$DS/$(on 2)/data/day=1/part-0.parquet" rows
	local before
	before=$(stored)
	same "$(contents)" day=1/part-0.parquet=rows
	same "$(dsver load "$DS" - --version latest~1)" csv
	run --separate-stderr dsver verify "$DS" --all
	same "$status" 0
	contains "$stderr" "nothing was checked"
	lacks "$stderr" sizes
	same "$(stored)" "$before"
}

@test "a folder with no data is no version" {
	kedro "$(on 1)"
	storetool mkdir "$DS/$(on 2)"
	storetool mkdir "$DS/$(on 3)/data"
	plant "$DS/$(on 4)/data/_temporary/0/part-0"
	plant "$DS/$(on 5)/data/_SUCCESS" ""
	plant "$DS/$(on 6)/other"
	same "$(dsver resolve "$DS")" "$(on 1)"
	same "$(dsver list-versions "$DS")" "$(on 1)"
	refused 3 "$(on 4)" dsver load "$DS" --version "$(on 4)"
}

@test "a stray is never the latest, loads by name, and is warned of if Kedro would take it" {
	kedro "$(on 1)"
	kedro my-run custom
	kedro 2020-13-45T00.00.00.000Z
	run --separate-stderr dsver resolve "$DS"
	same "$output" "$(on 1)"
	contains "$stderr" my-run
	same "$(dsver resolve "$DS" -q 2>&1)" "$(on 1)"
	same "$(dsver load "$DS" - --version my-run)" custom
}

# bats test_tags=plain
@test "a newer format is refused by name, and unknown fields are ignored" {
	local manifest text
	put old
	manifest=$DS/.dsver/_manifests/$(put new).jsonl
	text=$(storetool get "$manifest")
	overwrite "$manifest" "${text//\{/\{\"later\":[1],}"$'\n'
	same "$(dsver load "$DS" -)" new
	overwrite "$manifest" "${text/\"format\":1/\"format\":99}"$'\n'
	refused 1 "format 99" dsver load "$DS" -
	overwrite "$manifest" $'garbage\n'
	refused 6 "$manifest" dsver load "$DS" -
}

# bats test_tags=plain
@test "a load that finds damage leaves the destination as it was" {
	tree in a=1111 b=2222
	overwrite "$DS/$(dsver save "$DS" in)/data/b" XXXX
	tree out old=0
	refused 6 checksum dsver load "$DS" out --force
	same "$(find . -path './out/*' -o -name '.dsver*')" ./out/old
	same "$(contents --include a)" a=1111
}

@test "--include takes patterns and directories" {
	tree in day=1/a.csv=1 day=2/b.csv=2 day=2/c.txt=3
	dsver save "$DS" in
	same "$(contents --include '*.csv')" "$(lines day=1/a.csv=1 day=2/b.csv=2)"
	same "$(contents --include day=1/ --include '*/c.*')" "$(lines day=1/a.csv=1 day=2/c.txt=3)"
	refused 1 --include dsver load "$DS" --include nothing
}
