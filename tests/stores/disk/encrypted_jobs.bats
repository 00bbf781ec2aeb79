#!/usr/bin/env bats
# Jobs in an encrypted dataset.
load sealed

task() { printf %s "${3-hushed}" | dsver save "$1" - --task "$2"; }

# job_with_task DATASET [OPTION...]: begins a job, and does its task "a".
job_with_task() {
	local job
	job=$(dsver begin "$@") && task "$job" a >/dev/null && echo "$job"
}

folder_of() { echo "${1%/*/*}"; }

@test "a job stages nothing in the clear, nor its files' sizes or its tasks' hashes" {
	job=$(dsver begin "$ROOT/clear" --layout plain)
	task "$job" hushed-1
	hash=$(ls "${job%/*}/_tasks")
	tree in hushed/a=hushed-a hushed/empty= hushed.tmp=hushed '.dsverignore=*.tmp'
	seq -f hushed%g 30000 >in/hushed/long
	ln in/hushed/long in/hushed/link
	job=$(dsver begin "$DS" --layout encrypted)
	same "$(task "$job" hushed-1) $(task "$job" hushed-1)" "won lost"
	tar -cC in hushed | dsver save "$job" - --unpack --task hushed-2
	dsver save "$job" in/.dsverignore --task hushed-3
	dsver save "$job" in/hushed.tmp --task hushed-4
	shows_nothing "$DS" "$hash"
	same "$(find "$(folder_of "$job")/_files" -size -2 -type f -printf '%s\n' | sort -u | wc -l)" 1
	same "$(no_password dsver jobs "$DS" --json | jq -r '"\(.job) \(.tasks)"')" "$job 4"
	dsver commit "$job" -m hushed --expect-tasks 4
	shows_nothing "$DS" "$hash"
	rm in/hushed.tmp
	printf hushed >in/hushed-1
	dsver load "$DS" out
	diff -r in out
	job=$(dsver begin "$DS")
	task "$job" hushed-5
	dsver commit "$job" --append
	same "$(dsver load "$DS" - --file hushed-5)" hushed
	shows_nothing "$DS"
}

@test "nothing is done to a job without the password" {
	job=$(job_with_task "$DS" --layout encrypted)
	for without in no_password wrong_password; do
		writes_nothing 5 encrypted $without dsver begin "$DS"
		writes_nothing 5 encrypted $without dsver save "$job" --task b --exec -- touch ran
		writes_nothing 5 encrypted $without dsver commit "$job"
		writes_nothing 5 encrypted $without dsver abort "$job"
	done
	writes_nothing 5 password no_password dsver begin "$ROOT/new" --layout encrypted
	[[ ! -e ran ]]
	dsver abort "$job"
	silent dsver jobs "$DS"
	lacks "$(stored)" _files
}

@test "a job keeps the layout that it was begun for, and mixes with no other" {
	mkdir -p "$ROOT"
	writes_nothing 2 "needs a --layout" dsver begin "$DS"
	job=$(job_with_task "$DS" --layout packed)
	writes_nothing 4 "begun in the clear" dsver commit "$job" --layout encrypted
	dsver commit "$job"
	same "$(dsver show "$DS" --json | jq -r .layout)" packed
	writes_nothing 4 "in place" dsver begin "$DS" --layout encrypted

	job=$(job_with_task "$ROOT/secret" --layout encrypted)
	writes_nothing 2 "no other layout" dsver commit "$job" --layout plain
	writes_nothing 2 "no other layout" dsver begin "$ROOT/secret" --layout plain
	# Release 2.0 would begin such a job.
	clear=$(dsver begin "$DS")
	cp -r "${clear%/*}" "$ROOT/secret/.dsver/_jobs"
	clear=${clear/"$DS"/$ROOT/secret}
	writes_nothing 4 "dsver abort" task "$clear" a
	writes_nothing 4 "dsver abort" dsver commit "$clear"
	no_password dsver abort "$clear"
}

@test "an engine cannot write into a job" {
	mkdir -p "$ROOT"
	writes_nothing 2 "in the clear" dsver run "$DS" --layout encrypted -- touch ran
	writes_nothing 2 "needs a --layout" dsver run "$DS" -- touch ran
	job=$(job_with_task "$DS" --layout encrypted)
	writes_nothing 2 "in the clear" dsver run "$DS" -- touch ran
	writes_nothing 2 "in the clear" no_password dsver run "$DS" -- touch ran
	[[ ! -e ran ]]
	run ! mkdir -p "$job"
	# Nothing stands in an engine's way in a bucket.
	rm "${job%/*}"
	tree "$job" part=hushed
	writes_nothing 4 "delete only $job" dsver commit "$job"
	rm -r "$job"
	dsver commit "$job"
	job=$(dsver begin "$DS")
	rm "${job%/*}"
	tree "$job" part=hushed
	dsver abort "$job"
	shows_nothing "$DS"
}

@test "a task's file or record that is changed, planted or another job's is damage" {
	other=$(dsver begin "$DS" --layout encrypted)
	task "$other" a
	job=$(job_with_task "$DS")
	record=$(echo "$(folder_of "$job")"/_tasks/*)
	mv "$record" sound
	cp "$(folder_of "$other")"/_tasks/* "$record"
	refused 6 "sealed record" dsver commit "$job"
	overwrite "$record" '{"format":1,"type":"task","task":"a","entries":0}'$'\n'
	refused 6 "not encrypted" dsver commit "$job"
	mv -f sound "$record"
	flip "$(folder_of "$job")"/_files/* 400
	refused 6 "" dsver commit "$job"
	silent dsver list-versions "$DS"
}

@test "a commit names the unfinished tasks, and finishes the job of one that died" {
	job=$(job_with_task "$DS" --layout encrypted)
	run ! dsver save "$job" --task hushed-b --exec -- false
	refused 4 "task hushed-b began" dsver commit "$job"
	shows_nothing "$DS"
	version=$(dsver commit "$job" --expect-tasks 1)
	# As if the commit had died just after its manifest.
	rm "$(folder_of "$job")/_fate.2"
	touch "$DS/.dsver/_claims/$version.$(jq -r .token "$(folder_of "$job")/_fate.1").write"
	same "$(dsver commit "$job")" "$version"
	same "$(jq -r .type "$(folder_of "$job")/_fate.2")" "done"
	same "$(dsver list-versions "$DS")" "$version"
}
