#!/usr/bin/env bats
# Commits that build on the version before them.

load ../helper

setup() {
	standard_setup
	tree base y=1/m=1/a=old y=1/m=1/b=old y=1/m=10/a=old y=2/m=1/a=old _SUCCESS=
}

@test "an overwrite replaces exactly the leaf partitions of the new data, in a new version" {
	local first
	first=$(dsver save "$DS" base)
	tree new y=1/m=1/c=new y=3/m=1/a=new _SUCCESS=
	same "$(dsver save "$DS" new --overwrite-partitions --dry-run)" \
		"$(lines 'replace y=1/m=1' 'add y=3/m=1' 'keep y=1/m=10' 'keep y=2/m=1')"
	same "$(dsver save "$DS" new --overwrite-partitions --json | jq -r .parent)" "$first"
	same "$(contents)" "$(lines _SUCCESS= y=1/m=1/c=new y=1/m=10/a=old y=2/m=1/a=old y=3/m=1/a=new)"
	dsver load "$DS" out --version "$first"
	diff -r base out
	dsver verify "$DS" --all
}

@test "--partition bounds what may be replaced, and empties what has no new data" {
	dsver save "$DS" base
	tree new y=1/m=1/c=new
	tree shallow y=1/c=new
	refused 1 outside dsver save "$DS" new --partition y=2
	refused 1 depth dsver save "$DS" shallow --overwrite-partitions
	dsver save "$DS" new --partition y=1/m=1/ --partition y=2/m=1
	same "$(contents)" "$(lines _SUCCESS= y=1/m=1/c=new y=1/m=10/a=old)"
	dsver run "$DS" --partition y=1/m=10 -- true
	same "$(contents)" "$(lines _SUCCESS= y=1/m=1/c=new)"
	same "$(dsver list-versions "$DS" | wc -l)" 3
}

@test "the parent may be Spark's, and partition names are literal" {
	plant "$DS/$(on 1)/data/t=10%3A00/part" old
	plant "$DS/$(on 1)/data/t=*/part" old
	tree new 't=*/other=new'
	dsver save "$DS" new --overwrite-partitions
	same "$(contents)" "$(lines 't=*/other=new' 't=10%3A00/part=old')"
}

@test "--append makes the first version, and refuses a path that is there" {
	dsver save "$DS" base --append
	tree new y=1/m=1/c=new _SUCCESS=
	dsver save "$DS" new --append
	refused 4 y=1/m=1/c dsver save "$DS" new --append
	put more --append --to y=3/m=1/z
	same "$(contents | wc -l)" 7
}

@test "--if-latest lets one of many racing writers through" {
	local first
	first=$(put 0 --if-latest none)
	refused 4 "$first" put 1 --if-latest none
	together 6 sh -c "echo {} | dsver save '$DS' - --if-latest $first >/dev/null 2>&1; echo \$?" >statuses
	same "$(sort statuses | xargs)" "0 4 4 4 4 4"
	same "$(dsver list-versions "$DS" | wc -l)" 2
}

@test "8 jobs that commit different partitions at once, each twice, all land once" {
	for n in $(seq 8); do
		dsver begin "$DS" >"$n.job"
		printf %s "$n" | dsver save "$(<"$n.job")" - --task t --to "p=$n/part"
	done
	together 16 sh -c 'n=$((({} + 1) / 2))
		dsver commit "$(cat $n.job)" --overwrite-partitions >$n.{}.name'
	for n in $(seq 8); do same "$(sort -u "$n".*.name | wc -l)" 1; done
	same "$(sort -ur ./*.name)" "$(dsver list-versions "$DS")"
	same "$(contents)" "$(for n in $(seq 8); do echo "p=$n/part=$n"; done)"
}

@test "a derived commit waits for an earlier writer, as long as --wait allows" {
	hold writer dsver save "$DS" - --to first
	eventually is_reading writer
	refused 4 "gave up waiting" put 2 --append --to second --wait 0s
	put 2 --append --to second 3>&- &
	eventually is_claimed derive
	release writer
	exits 0 $!
	same "$(contents)" "$(lines first=held second=2)"
}

@test "a commit with --dry-run names the partitions, and leaves the job open" {
	tree old day=1/a=1 day=2/a=1
	dsver save "$DS" old
	job=$(dsver begin "$DS")
	printf 2 | dsver save "$job" - --task day=2/a
	same "$(dsver commit "$job" --overwrite-partitions --dry-run)" "$(lines 'replace day=2' 'keep day=1')"
	same "$(printf 3 | dsver save "$job" - --task day=3/a) $(dsver list-versions "$DS" | wc -l)" "won 1"
}

@test "a partition's path, typed as for cp, begins no dataset within the table" {
	put 1 --to day=1/part --append
	echo 2 >part
	refused 2 "--to day=2/part" dsver save "$DS/day=2/part" part --append
	DS=$ROOT/env=prod/data put 3
	same "$(dsver list-versions -r "$ROOT" | cut -f 1)" "$(lines data env=prod/data)"
}

@test "one file that is given the name of a partition gets a warning" {
	tree src f=1
	contains "$(dsver save "$DS" src/f --to day=1 2>&1)" "write day=1/NAME"
	refused 2 "own path: write day=1/NAME" dsver save "$DS" src/f --to day=1/
	same "$(dsver save "$ROOT/other" src/f --to day=1/f 2>&1 >/dev/null)" ""
}
