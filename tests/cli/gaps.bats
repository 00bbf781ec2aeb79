#!/usr/bin/env bats
# --as-of, where the version that was in force has been removed.

load ../helper

days() { for day; do put "day$day" --version "$(on "$day")" >/dev/null; done; }

at_noon() { dsver load "$DS" - --as-of "$(printf '2020-01-%02dT12:00' "$1")" "${@:2}"; }

gaps() { stored "$DS/.dsver" | sed -En 's/2020-01-(..)[^Z]*Z/\1/g; s/^_gap\.//p' | xargs; }

@test "a time whose version is gone is refused, naming it and the nearest older one" {
	days 1 2 3
	dsver prune "$DS" --version "$(on 2)"
	refused 3 "removed: $(on 2); the nearest older one is $(on 1)" at_noon 2
	refused 3 "$(on 2)" dsver resolve "$DS" --as-of "$(on 2)" --version latest~0
	same "$(at_noon 1 2>&1) $(at_noon 2 --or-older) $(at_noon 3)" "day1 day1 day3"
	same "$(dsver list-versions "$DS" --until 2020-01-02T12:00)" "$(on 1)"
	refused 2 "only with --as-of" dsver load "$DS" --or-older
}

@test "the records grow with the versions that stay, also of Kedro's" {
	days 1
	for day in 2 3 4 5 6 7; do kedro "$(on "$day")" "day$day"; done
	dsver tag "$DS" first --version "$(on 1)"
	dsver tag "$DS" fifth --version "$(on 5)"
	dsver prune "$DS" --version "$(on 3)"
	dsver prune "$DS" --keep-last 1
	same "$(gaps)" "02_04 06_06"
	refused 3 "$(on 2) or one after it" at_noon 3
	refused 3 "$(on 4);" at_noon 4
	same "$(at_noon 1 2>&1) $(at_noon 5 2>&1)" "day1 day5"
	dsver prune "$DS" --version fifth --force
	same "$(gaps)" 02_06
	dsver prune "$DS" --version first --force
	silent gaps
}

@test "an archive is no gap until it is removed" {
	days 1 2 3 4
	dsver tag "$DS" first --version "$(on 1)"
	dsver prune "$DS" --keep-last 1 --archive
	same "$(at_noon 1 2>&1) $(at_noon 2) $(gaps)" "day1 day2 "
	dsver prune "$DS" --archived --keep-last 1
	refused 3 "$(on 2)" at_noon 2
}

@test "counting back from a time starts at the version in force, also if that is archived" {
	days 1 2 3 4
	dsver prune "$DS" --version "$(on 3)" --archive
	same "$(at_noon 3) $(at_noon 3 --version latest~1) $(at_noon 3 --version latest~2)" "day3 day2 day1"
	refused 3 "no latest~3" at_noon 3 --version latest~3
}

@test "with no record, the next version's parent tells" {
	days 1 2 3 4
	dsver prune "$DS" --version "$(on 3)"
	dsver prune "$DS" --version "$(on 2)"
	storetool remove "$DS/.dsver/_gap.$(on 2)_$(on 3)"
	refused 3 "removed: $(on 3)" at_noon 3
	contains "$(at_noon 2 2>&1)" "no record says"
}

@test "a removal that was cut short counts, and the next prune records it" {
	days 1
	kedro "$(on 2)"
	kedro "$(on 3)"
	plant "$DS/.dsver/_claims/$(on 2).0123456789abcdef.remove" ""
	plant "$DS/.dsver/_manifests/$(on 2).jsonl" $'{"format":1,"type":"tombstone","gap":true,"entries":0}\n'
	refused 3 "$(on 2)" at_noon 2
	dsver prune "$DS" --leftovers
	same "$(gaps)" 02_02
}

@test "a dataset that only Kedro wrote gets a record of a gap too" {
	for day in 1 2 3; do kedro "$(on "$day")" "day$day"; done
	dsver prune "$DS" --version "$(on 2)"
	refused 3 "removed: $(on 2)" at_noon 2
	dsver prune "$DS" --keep-last 1
	same "$(entries "$DS")" "$(on 3)"
}
