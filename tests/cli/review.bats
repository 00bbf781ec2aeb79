#!/usr/bin/env bats
# Who did that, what changed, and the guards.
load ../helper

log() { dsver tag "$DS" --log | cut -f 2- | tac; }

@test "the log has each change of a tag, and takes a promotion back" {
	export DSVER_AUTHOR=ci
	put 1 --version "$(on 1)" --tag prod -m first
	put 2 --version "$(on 2)"
	between=$(date -u +%FT%T.%3NZ)
	DSVER_AUTHOR=release dsver tag "$DS" prod --force -m promote
	dsver tag "$DS" prod --force
	same "$(dsver show "$DS" --json | jq -r .author)" ci
	same "$(dsver resolve "$DS" --version prod --as-of "$between")" "$(on 1)"
	dsver tag "$DS" prod --version prod~1 --force -m undo
	same "$(dsver resolve "$DS" --version prod~1) $(dsver resolve "$DS" --version prod~2)" "$(on 2) $(on 1)"
	refused 3 "has no prod~3" dsver resolve "$DS" --version prod~3
	refused 3 "as of 1d" dsver resolve "$DS" --version prod --as-of 1d
	dsver tag "$DS" prod --delete -m retired
	dsver tag "$DS" prod
	dsver prune "$DS" --version prod --force
	same "$(log)" "$(printf 'prod\t%s\t%s\t%s\t%s\n' - "$(on 1)" ci first "$(on 1)" "$(on 2)" release promote \
		"$(on 2)" "$(on 1)" ci undo "$(on 1)" - ci retired - "$(on 2)" ci '' "$(on 2)" - ci 'its version was pruned')"
	refused 3 "which is gone" dsver resolve "$DS" --version prod~1
}

@test "racing moves, and those of dsver 1.0, leave a log that ends at the tag" {
	for day in {1..6}; do put "$day" --version "$(on "$day")"; done
	agrees() {
		dsver tag "$DS" --log --json >log
		jq -se --arg now "$1" '(.[0].new // "") == $now and .[:-1] == (. as $all | [range(length - 1) | $all[.] + {old: $all[. + 1].new}])' log
	}
	seq 6 | xargs -P 6 -I {} dsver tag "$DS" prod --force --version 2020-01-0{} 3>&-
	now=$(dsver resolve "$DS" --version prod)
	agrees "$now"
	same "$(wc -l <log)" 6
	other=$now now=$(dsver list-versions "$DS" | grep -vm 1 "$now")
	dsver tag "$DS" prod --force --version "$now"
	same "$(dsver resolve "$DS" --version prod~1)" "$other"
	overwrite "$DS/.dsver/_tags/prod" '{"format":1,"type":"tag","version":"'"$other"$'","entries":0}\n'
	agrees "$other"
	same "$(dsver resolve "$DS" --version prod~1)" "$now"
	dsver tag "$DS" prod --force --version "$now"
	same "$(dsver resolve "$DS" --version prod~1)" "$other"
	storetool remove "$DS/.dsver/_tags/prod"
	agrees ""
}

@test "diff shows sizes and patches, and takes times" {
	tree src same=1 gone=$'a\n' d/rows.csv=$'1\n2\n'
	dsver save "$DS" src --version "$(on 1)"
	rm src/gone
	tree src d/rows.csv=$'1\n30\n' new=$'b\n'
	dsver save "$DS" src --version "$(on 3)"
	same "$(dsver diff "$DS" 2020-01-02 0s --stat)" "$(lines $'M\td/rows.csv\t4\t5' $'D\tgone\t2\t-' $'A\tnew\t-\t2')"
	run --separate-stderr -1 dsver diff "$DS" --exit-code
	same "$stderr" ""
	silent dsver diff "$DS" latest latest --exit-code --patch
	refused 3 "no version or tag" dsver diff "$DS" "$(on 2)"
	dsver load "$DS" old --version latest~1
	dsver diff "$DS" --patch | (cd old && git apply)
	diff -r src old
	same "$(dsver diff "$DS" --tool 'sh -c "basename $1; cat $0 $1"' | head -n 6)" "$(lines $'M\td/rows.csv' rows.csv 1 2 1 30)"
	same "$(dsver diff "$DS" --json --stat --tool cat | tail -n 1)" \
		'{"change":"added","path":"new","old_size":null,"new_size":2,"patch":"b\n"}'
	run -1 dsver diff "$DS" --tool 'sh -c "exit 2"'
}

@test "with --exit-code, 1 means a whole list of differences, and never a failure" {
	put a
	put b
	run -2 dsver diff "$DS" --exit-code --tool 'sh -c "exit 3"'
	contains "$output" "exited with status 3"
	refused 2 "there is no" dsver status "$DS" nowhere --exit-code
	refused 2 "cannot write the result" sh -c 'dsver diff "$DS" --exit-code >/dev/full'
	refused 3 "no version or tag" dsver diff "$DS" none --exit-code
}

@test "versions are found by a path that they changed, by a fact, and by their age" {
	tree src a/x=1 a-b=1
	dsver save "$DS" src --version "$(on 1)" --meta k=v
	tree src a-b=2
	dsver save "$DS" src --version "$(on 2)" --meta k=w
	tree src a/x=2
	dsver save "$DS" src --version "$(on 3)" --meta k=v
	rm -r src/a
	last=$(dsver save "$DS" src)
	same "$(dsver list-versions "$DS" --path a/)" "$(lines "$last" "$(on 3)" "$(on 1)")"
	same "$(dsver list-versions "$DS" --path ./a-b --since "$(on 2)")" "$(on 2)"
	same "$(dsver list-versions "$DS" --where k=v -n 1)" "$(on 3)"
	silent dsver list-versions "$DS" --where k=v --where other=1
	same "$(dsver list-versions "$DS" --since 7d)" "$last"
}

@test "one file of a tree comes as its bytes, also from an archive" {
	tree src a=1 d/b=2 z=3
	first=$(dsver save "$DS" src)
	tree src d/b=new
	dsver save "$DS" src
	dsver prune "$DS" --keep-last 1 --archive
	same "$(dsver load "$DS" - --file ./d/b) $(dsver load "$DS" - --file d/b --version "$first")" "new 2"
	dsver load "$DS" --file d/b --version "$first"
	dsver load "$DS" --file d/b
	dsver load "$DS" named --file a
	same "$(cat b named)" new1
	refused 3 "it is a directory" dsver load "$DS" - --file d
}

@test "--max-shrink refuses a version that is so much smaller" {
	put 1234567890 --max-shrink 10
	refused 4 "shrink by more than 10%" put 12345678 --max-shrink 10%
	put 123456789 --max-shrink 10
	tree src a=1234567890 b=1234567890
	dsver save "$DS" src
	tree day c=1
	refused 4 "would have 1 bytes" dsver save "$DS" day --max-shrink 50
	dsver save "$DS" day --max-shrink 0 --append
	job=$(dsver begin "$DS")
	dsver save "$job" day --task t
	refused 4 shrink dsver commit "$job" --max-shrink 50
	same "$(dsver list-versions "$DS" | wc -l)" 4
	dsver commit "$job"
	refused 2 "a percentage" put a --max-shrink 101
}

@test "a version of Kedro's gets a manifest, and can be checked from then on" {
	kedro "$(on 1)" good
	kedro "$(on 2)" good
	if [[ $TEST_STORE == @(dbfs|volumes|mount) ]]; then
		refused 1 half-written dsver verify "$DS" --record
		return
	fi
	dsver verify "$DS" --all --record
	same "$(dsver list-versions "$DS" --json | jq .foreign | xargs)" "false false"
	overwrite "$DS/$(on 1)/data" evil
	run --separate-stderr -6 dsver verify -r "$ROOT" --all --record
	same "$output" $'data\tchanged\t'"$(on 1)/data"
}

@test "a racer that saw no tag, and landed after two others, follows no deletion" {
	for day in 1 2 3; do put "$day" --version "$(on "$day")"; done
	for day in 1 2; do dsver tag "$DS" prod --force --version "$(on "$day")"; done
	overwrite "$DS/.dsver/_tags/prod" "$(jq -nc --arg version "$(on 3)" --arg time "$(date -u +%FT%T.%3NZ)" \
		'{format: 1, type: "tag", token: "0123456789abcdef", $version, $time, author: "late", entries: 0}')"$'\n'
	same "$(dsver tag "$DS" --log --json | jq -r .new)" "$(lines "$(on 3)" "$(on 2)" "$(on 1)")"
}
