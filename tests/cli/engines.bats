#!/usr/bin/env bats
# What Spark, Databricks, EMR and Kedro leave behind, and merges into their tables.

load ../helper

# spark VERSION PATH[=TEXT]...: a foreign tree. Side files have no text.
spark() {
	local file
	for file in "${@:2}"; do
		[[ $file == *:* ]] || file+=:
		plant "$DS/$1/data/${file%:*}" "${file##*:}"
	done
}

@test "an engine's unfinished output is never the latest, and pushes no version out" {
	spark "$(on 1)" p=1/part:good p=1/_started_5 p=1/_committed_5
	spark "$(on 2)" _started_77
	spark "$(on 3)" __magic/job-1/f.pending:x
	spark "$(on 4)" 'y=1_$folder$'
	spark "$(on 5)" p=1/part:x p=1/_started_7 p=1/_committed_7 p=2/part:half p=2/_started_7
	spark "$(on 6)" part-0:half _temporary/0/part-1:x
	spark "$(on 7)" part-0:half _started_8 _committed_9
	same "$(dsver resolve "$DS") $(dsver list-versions "$DS")" "$(on 1) $(on 1)"
	silent dsver prune "$DS" --keep-last 1
	refused 3 "p=2/_started_7, and no p=2/_committed_7" dsver load "$DS" --version "$(on 5)"
	spark "$(on 6)" _SUCCESS
	same "$(contents)" "$(lines _SUCCESS= part-0=half)"
}

@test "a job that an engine has not finished makes no version" {
	for file in _started_7 p=1/_started_7 __magic/job-1/f.pending; do
		job=$(dsver begin "$DS")
		plant "$job/p=1/part"
		plant "$job/$file" ""
		refused 4 "has not finished with $file" dsver commit "$job"
	done
	job=$(dsver begin "$DS")
	plant "$job/y=1_\$folder\$" ""
	silent dsver commit "$job"
	silent dsver list-versions "$DS"
}

@test "folder markers are no data, clash with nothing, and are no damage" {
	tree a y=1/m=1/f=a 'y=1_$folder$='
	tree b y=1/m=2/f=b 'y=1_$folder$='
	tree c y=1/m=3/f=c 'y=1_$folder$='
	dsver save "$DS" a
	dsver save "$DS" b --overwrite-partitions
	dsver save "$DS" c --append
	same "$(contents)" "$(lines y=1/m={1/f=a,2/f=b,3/f=c} 'y=1_$folder$=')"
	dsver verify "$DS" --all
}

@test "an empty version that Kedro left fills no rule's place" {
	for day in 1 2 3; do kedro "$(on "$day")"; done
	kedro "$(on 4)" ""
	spark "$(on 5)" part-0
	same "$(dsver prune "$DS" --keep-last 2)" "$(lines "$(on 4)" "$(on 1)")"
	same "$(dsver prune "$DS" --keep-within 1h)" "$(on 2)"
	silent dsver prune "$DS" --keep-daily 1
	same "$(dsver list-versions "$DS")" "$(lines "$(on 5)" "$(on 3)")"
}

@test "new data needs the keys of a table's partitions, and other trees stay free" {
	tree table y=1/m=1/f=1 README=1
	dsver save "$DS" table
	for path in year=2/m=1/f y=2/day=1/f Y=1/m=1/f y=1/m1/f; do
		refused 1 "partition keys" put x --to "$path" --overwrite-partitions
		refused 1 "partition keys" put x --to "$path" --append
	done
	refused 1 "the top level" put x --to f --append
	refused 1 "partition keys" put x --to y=2/f --append
	refused 1 deeper put x --to y=1/m=1/h=1/f --append
	put x --to y=2/m=1/f --append
	put x --to _notes --append
	DS=$ROOT/photos
	put x --to cats/1.jpg
	put x --to 2.jpg --append
	put x --to dogs/big/3.jpg --append
}

@test "an index that would hide a part of the merged table is refused" {
	for index in _metadata _delta_log/00000.json; do
		rm -rf old new bare
		tree old day=1/f=1 "$index=old"
		tree new day=2/f=2 "$index=new"
		tree bare day=2/f=2
		dsver save "$DS" old
		refused 1 "would hide day=1/f" dsver save "$DS" new --overwrite-partitions
		refused 4 "would hide" dsver save "$DS" new --append
		refused 1 "day=2/f is new" dsver save "$DS" bare --append
	done
	tree bare _delta_log/00001.json=next
	dsver save "$DS" bare --append
}

@test "a name that differs only in Unicode composition does not land beside its twin" {
	local composed=$'caf\xc3\xa9' decomposed=$'cafe\xcc\x81'
	put 1 --to "city=$composed/m=1/f"
	refused 1 "Unicode composition" put 2 --to "city=$decomposed/m=1/f" --overwrite-partitions
	refused 1 "Unicode composition" put 2 --to "city=$decomposed/m=2/f" --append
	refused 1 "Unicode composition" dsver run "$DS" --partition "city=$decomposed" -- true
	put 2 --to "city=$composed/m=2/f" --append
}

@test "an append with --if-changed can be repeated, but not with other bytes" {
	tree in day=1/a=1 day=1/b=2
	put 0 --to day=0/a
	version=$(dsver save "$DS" in --append --if-changed)
	same "$(dsver save "$DS" in --append --if-changed)" "$version"
	same "$(put 1 --to day=1/a --append --if-changed)" "$version"
	refused 4 "day=1/a is there" put 9 --to day=1/a --append --if-changed
	tree in day=2/a=3
	dsver save "$DS" in --append --if-changed
	same "$(contents)" "$(lines day={0/a=0,1/a=1,1/b=2,2/a=3})"
}

@test "a dry run's object has the totals, and a plain one replaces no partition" {
	tree in day=1/a=1 day=2/b=22
	dsver save "$DS" in
	fields='[.version, .kind, .files, .bytes, .replaced, .added]'
	same "$(dsver save "$DS" in --dry-run --json | jq -c "$fields")" '[null,"tree",2,3,[],[]]'
	same "$(put 333 --to day=3/c --append --dry-run --json | jq -c "$fields")" '[null,"tree",3,6,[],["day=3"]]'
}
