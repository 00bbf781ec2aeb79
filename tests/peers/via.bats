#!/usr/bin/env bats
# --via and ssh://, through a real sshd. Only the far side has the credentials for MinIO.
# needs-server: sshd
load ../helper

setup_file() {
	eval "$("$PROJECT/tests/servers/sshd" start "$BATS_FILE_TMPDIR/sshd")"
	mkdir "$EDGE_HOME/.aws"
	lines '[default]' "aws_access_key_id = $AWS_ACCESS_KEY_ID" \
		"aws_secret_access_key = $AWS_SECRET_ACCESS_KEY" >"$EDGE_HOME/.aws/credentials"
}

teardown_file() { "$PROJECT/tests/servers/sshd" stop "$BATS_FILE_TMPDIR/sshd"; }

setup() {
	standard_setup
	unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY
	export DSVER_REMOTE=$BUILD/dsver
	far=$BATS_TEST_TMPDIR/far
}

# instead_of_ssh SCRIPT: has the shell script carry the connection.
instead_of_ssh() {
	lines '#!/bin/bash' "$1" >carrier
	chmod +x carrier
	export DSVER_SSH=$PWD/carrier
}

life_cycle() {
	tree src day=1/a=1 day=2/b=2
	mkdir src/empty
	chmod +x src/day=1/a
	first=$(dsver save "$DS" src -m first --tag one)
	same "$(dsver save "$DS" src --if-changed)" "$first"
	job=$(dsver begin "$DS")
	[[ $job == "$DS"/.dsver/_jobs/* ]]
	same "$(dsver save "$job" --task t --to day=2/c --exec -- printf 3)" won
	same "$(echo late | dsver save "$job" - --task t)" lost
	same "$(dsver jobs "$DS" | cut -f 1,3)" "$job"$'\t1'
	refused 4 "hint: run the missing" dsver commit "$job" --expect-tasks 2
	second=$(dsver commit "$job" --overwrite-partitions)
	dsver abort "$(dsver begin "$DS")"
	same "$(dsver list-versions "$DS")" "$(lines "$second" "$first")"
	same "$(dsver resolve "$DS" --path)" "$DS/$second/data"
	same "$(dsver diff "$DS")" "$(lines $'D\tday=2/b' $'A\tday=2/c')"
	same "$(contents --include 'day=2')" day=2/c=3
	same "$(dsver load "$DS" out --version one --json | jq -r .message)" first
	diff -r src out
	test -x out/day=1/a
	dsver load "$DS" - | tar -x -O day=2/c | grep -qx 3
	dsver restore "$DS" --version one
	dsver tag "$DS" one --delete
	same "$(dsver prune "$DS" --keep-last 1 --archive)" "$(lines "$second" "$first")"
	same "$(contents --version "$second")" "$(lines day=1/a=1 day=2/c=3)"
	dsver verify "$DS" --all
	tar -cz -C src . | dsver save "$DS" - --unpack
	silent dsver diff "$DS"
	refused 3 "no version or tag nope" dsver show "$DS" --version nope
}

@test "the whole life cycle works on the host's disk" {
	DS=ssh://$(id -un)@edge:$EDGE_PORT$far/data
	life_cycle
	version=$(dsver copy "$DS" near)
	same "$(dsver copy near "ssh://edge/~/${ROOT##*/}")" "$version"
	diff -r src "$EDGE_HOME/${ROOT##*/}/$version/${ROOT##*/}"
	echo plain >"$far/plain"
	dsver adopt "ssh://edge$far/plain"
	same "$(dsver load "$far/plain" -)" plain
}

@test "the whole life cycle works with MinIO behind the host, and its credentials" {
	refused 5 credentials dsver load "$DS"
	export DSVER_VIA=edge
	life_cycle
	head -c 20000000 /dev/urandom >large
	dsver --via edge save "$ROOT/large" large
	dsver copy "$ROOT/large" "$ROOT/copy"
	dsver load "$ROOT/copy" - | cmp - large
	dsver run "$ROOT/ran" -- sh -c 'pwd | dsver save "$DSVER_JOB" - --task where'
	same "$(DS=$ROOT/ran contents)" "where=$PWD"
	refused 1 "exited with status 3" dsver run "$ROOT/ran" -- sh -c 'exit 3'
	silent dsver jobs "$ROOT/ran"
}

@test "what has no sensible meaning is refused, with what to do" {
	refused 2 "use begin, save --task and commit" dsver run "ssh://edge$far" -- true
	refused 2 "two hosts" dsver copy "ssh://edge$far" "ssh://other$far"
	refused 2 "two hosts" dsver --via other resolve "ssh://edge$far"
	refused 2 "pipe it" dsver save near "ssh://edge$far"
	refused 2 "--archive-to must be" dsver prune "ssh://edge$far" --keep-last 1 --archive-to near
	refused 2 "has no path" dsver resolve ssh://edge
	tree src a=1
	refused 2 "write ssh://edge/lake/data," dsver save edge:/lake/data src
	dsver save ./edge:/lake/data src
	dsver save edge:/lake/data src
	refused 2 "write 'ssh://me@edge/~/lake/data'," dsver copy edge:/lake/data me@edge:lake/data
	refused 2 "write 'ssh://edge/lake/a b', or './edge:/lake/a b'" dsver save 'edge:/lake/a b' src
	refused 2 "could be on a host" dsver save --via edge edge:/lake/data src
	refused 2 "could be on a host" dsver prune edge:/lake/data --keep-last 1 --archive-to edge:/old
	dsver save "ssh://edge$far" src
	refused 2 "could be on a host" dsver copy "ssh://edge$far" edge:/lake/copy
	for name in model@2027-01-02T10:00{,/data} image@sha256:abcd; do
		refused 3 "no such dataset" dsver resolve "$name"
	done
}

@test "arguments arrive byte for byte, whichever shell is there" {
	text=$'it\'s "a" $(touch pwned) `touch pwned` \\ ! * ~\n\ttwo  lines; é'
	put() { echo a | dsver save "ssh://edge$far/$text" - -m "$text" --meta "k=$text"; }
	put
	for shell in sh bash zsh fish; do
		instead_of_ssh "exec $shell -c \"\$2\""
		put
	done
	same "$(dsver list-versions "$far/$text" --json | jq -s --arg text "$text" \
		'map(select(.message == $text and .meta.k == $text)) | length')" 5
	silent find . "$EDGE_HOME" -name pwned
}

@test "a host cannot pass for an option" {
	for host in '-oProxyCommand=touch pwned' -v user@-v 'a b' 'a;b' '$(id)' edge:0 edge:port; do
		refused 2 "is not a host" dsver --via="$host" resolve data
		refused 2 "is not a host" dsver resolve "ssh://$host/data"
	done
	refused 2 "no password" dsver resolve ssh://user:hunter2@edge/data
	lacks "$stderr" hunter2
}

@test "an unreachable host, a refused login and a missing or other dsver each say so" {
	refused 7 "cannot reach edge" dsver resolve ssh://edge:1/data
	refused 5 "cannot log in to nobody@edge" dsver resolve ssh://nobody@edge/data
	DSVER_SSH+=" -oHostKeyAlias=stranger" refused 5 "Host key" dsver resolve ssh://edge/data
	DSVER_REMOTE=/no/dsver refused 1 "set DSVER_REMOTE" dsver resolve ssh://edge/data
	DSVER_REMOTE=/bin/true refused 1 "is not compatible" dsver resolve ssh://edge/data
	instead_of_ssh 'printf "Welcome!\n\001dsver protocol 99\n"; cat >/dev/null'
	refused 1 "it speaks protocol 99" dsver resolve ssh://edge/data
	instead_of_ssh 'printf "\001dsver protocol 2\n"; cat >/dev/null'
	refused 1 "install the same release" dsver resolve ssh://edge/data
}

@test "a failed local command or a signal publishes nothing" {
	DS=ssh://edge$far/data
	refused 1 "exited with status 3" dsver save "$DS" --exec -- sh -c 'echo part; exit 3'
	test ! -e "$far"
	for signal in TERM:143 KILL:137; do
		hold "$signal" dsver save "$DS" -
		DS=$far/data eventually is_claimed
		kill "-${signal%:*}" "$held"
		exits "${signal#*:}" "$held"
		release "$signal"
		eventually test ! -e "$far"
	done
}

@test "a large save that gets a signal says what stays on the host, and a small one does not" {
	mkdir "$far"
	for size in 1K 16M; do
		run -143 dsver save "ssh://edge$far/$size" --layout packed --exec -- \
			sh -c "head -c $size /dev/urandom; kill -TERM \$PPID; exec sleep 60"
		if [[ $size == 1K ]]; then lacks "$output" resume; else contains "$output" resume; fi
	done
	eventually grep -rq '"suspended"' "$far/16M/.dsver/_manifests"
}

@test "a stream that is cut at any byte publishes nothing, and leaves no destination" {
	tree src a=1 b/c=2
	instead_of_ssh 'tee up | "$DSVER_REMOTE" __serve | tee down'
	dsver save "ssh://edge$far/data" src
	rm -r "$far"
	# A sanitized program is slow to start.
	stride=${SANITIZED:+7}
	for ((bytes = 0; bytes < $(stat -c %s up); bytes += ${stride:-1})); do
		head -c "$bytes" up | dsver __serve >/dev/null || true
		test ! -e "$far"
	done
	dsver __serve <up >/dev/null
	dsver load "ssh://edge$far/data" whole
	cp down recorded
	instead_of_ssh 'head -c "$BYTES" recorded; exec >&-; cat >/dev/null'
	# What the host says first is long, and is one record whose cuts are all alike.
	for bytes in $(seq 0 23 "$(($(stat -c %s recorded) - 80))") $(seq -- -80 -1); do
		BYTES=$bytes dsver load "ssh://edge$far/data" out 2>/dev/null && fail "loaded at $bytes"
		test ! -e out
	done
	BYTES=-0 dsver load "ssh://edge$far/data" out
	silent find . -name '.dsver-*'
}

@test "a hostile or noisy host cannot write outside the destination, or change a byte" {
	tree src aaaaaaaaaa=payload
	dsver save "$far/data" src
	instead_of_ssh '"$DSVER_REMOTE" __serve | tee recorded'
	dsver load "ssh://edge$far/data" out
	rm -r out
	instead_of_ssh 'sed "$EDIT" recorded; cat >/dev/null'
	mkdir in
	EDIT='s,aaaaaaaaaa,../../evil,g' refused 6 "inside the tree" dsver load "ssh://edge$far/data" in/out
	EDIT='s,payload,pAyload,' refused 6 damaged dsver load "ssh://edge$far/data" in/out
	silent find . -name evil -o -path './in/*'
}

@test "a load with no DEST asks the host whether some version has the file that is there" {
	put old --via edge
	put new --via edge
	printf old >data
	dsver --via edge load "$DS"
	echo edits >data
	refused 4 "no version has" dsver --via edge load "$DS"
	chmod 600 data
	dsver --via edge save "$DS" - <data
	dsver --via edge load "$DS" private
	same "$(stat -c %a private)" 600
}

@test "a file that has not changed does not cross the connection again, in any layout" {
	mkdir in && head -c 1000000 /dev/urandom >in/same
	instead_of_ssh "tee up | ${DSVER_SSH:-ssh} \"\$@\""
	for layout in plain shared packed; do
		for DS in "$far/$layout" "$ROOT/$layout"; do
			echo old >in/other
			dsver --via edge save "$DS" in --layout "$layout"
			(($(wc -c <up) > 1000000))
			echo new >in/other
			dsver --via edge save "$DS" in
			at_most "$(wc -c <up)" 5000
			dsver --via edge load "$DS" out --force
			diff -r in out
		done
	done
}

@test "a folder here is compared, updated and saved with a dataset there" {
	DS=ssh://edge$far/data
	tree src a=1 b=1 .env=secret
	dsver save "$DS" src --exclude .env --if-current
	dsver load "$DS" out --update
	cp -r out forgotten
	rm src/b
	tree src c=2
	same "$(dsver status "$DS" src --exclude .env)" "$(lines $'D\tb' $'A\tc')"
	dsver save local src --exclude .env
	dsver pin local pinned
	dsver save "$DS" src --exclude .env --if-current --inputs dsver.lock
	contains "$(dsver show "$DS")" "of $PWD/local, at pinned"
	refused 4 "load --update" dsver save "$DS" out --if-current
	for folder in out out forgotten; do
		dsver load "$DS" "$folder" --update
		same "$(cd "$folder" && grep -r '' | sort)" "$(lines a:1 c:2)"
	done
	run -1 dsver status "$DS" out --version latest~1 --exit-code
}

@test "a mirror through ssh copies a grown foreign version again, and no pruned one" {
	for day in 1 2; do DS=$PWD/data kedro "$(on "$day")" half; done
	dsver copy data "ssh://edge$far/data" --all
	dsver prune "$far/data" --keep-last 1
	overwrite "data/$(on 1)/data" half
	overwrite "data/$(on 2)/data" half-and-rest
	plant data/final/data
	run --separate-stderr -0 dsver copy data "ssh://edge$far/data" --all
	same "$output $(dsver load "$far/data" -)" "$(on 2) half-and-rest"
	contains "$stderr" "final is left out"
}

@test "a mirror through ssh compares foreign versions, either way" {
	for day in 1 2; do DS=$PWD/data kedro "$(on "$day")" same; done
	DS=$far/data kedro "$(on 1)" else
	DS=$far/data kedro "$(on 2)" same
	refused 4 "version $(on 1), with other data" dsver copy data "ssh://edge$far/data" --all
	refused 4 "version $(on 1), with other data" dsver copy "ssh://edge$far/data" data --all
	overwrite "$far/data/$(on 1)/data" same
	silent dsver copy data "ssh://edge$far/data" --all
}

@test "roots, mirrors and patches go either way, and the author is the caller" {
	export DSVER_AUTHOR=caller
	tree src a=$'1\n' b=2
	for name in one sub/two; do
		dsver save "lake/$name" src --version "$(on 1)"
		tree src a=$'3\n'
		dsver save "lake/$name" src --version "$(on 2)" --layout packed --tag prod
		tree src a=$'1\n'
	done
	dsver prune lake/one --keep-last 1 --archive
	same "$(dsver copy -r lake "ssh://edge$far" --all | wc -l)" 4
	silent dsver copy -r lake "ssh://edge$far" --all
	dsver copy -r "ssh://edge$far" back --all
	same "$(dsver tag -r back --log)" "$(dsver tag -r lake --log)"
	dsver verify -r back --all
	export DSVER_VIA=edge
	dsver tag -r "$far" paper
	same "$(dsver tag "$far/one" paper --log | cut -f 5)" caller
	run -1 dsver diff "$far/sub/two" --exit-code
	contains "$(dsver diff "$far/sub/two" --patch)" $'-1\n+3'
	same "$(dsver load "$far/one" - --file a)" 3
	overwrite "$far/sub/two/$(on 1)/two/a" X
	dsver save "$far/zero" src --version "$(on 1)"
	storetool remove "$far/one"
	run --separate-stderr -6 dsver load -r "$far" out --version "$(on 1)"
	same "$output" $'zero\t'"$(on 1)"
	diff -r src out/zero
}

@test "a task whose source is missing has begun on the host, and holds up the commit" {
	job=$(dsver begin "ssh://edge$far/data")
	refused 1 missing dsver save "$job" missing --task t
	refused 4 "task t" dsver commit "$job"
	same "$(echo 1 | dsver save "$job" - --task t)" won
	dsver commit "$job"
}

@test "a file for the user's primary group does not pass to another group on the far host" {
	((EUID == 0)) || skip "it takes root to use any group"
	tree in pay=secret && chgrp 2000 in/pay && chmod 640 in/pay
	instead_of_ssh 'umask 022; exec setpriv --regid 0 --clear-groups sh -c "${*: -1}"'
	setpriv --regid 2000 --clear-groups dsver save "ssh://edge$far" in
	same "$(stat -c %a "$far"/2*/far/pay)" 400
}

@test "a part that was loaded by one route and is saved by another keeps the rest" {
	tree src a=1 b=1
	dsver save "$far/data" src
	dsver load "ssh://edge$far/data" there --include a
	dsver load "$far/data" here --include b
	tree there a=2 && tree here b=3
	DS=$far/data
	dsver save "$DS" there
	refused 4 "would undo" dsver save --via edge "$DS" here
	dsver load --via edge "$DS" here --update
	same "$(ls here)" b
	dsver save "ssh://$(id -un)@edge$DS" here
	same "$(contents)" "$(lines a=2 b=3)"
}

@test "with no cache, a folder's changes are told from others', and no ignored file is dropped" {
	DS=ssh://edge$far/data
	forgetting() { XDG_CACHE_HOME=$(mktemp -d -p "$PWD") dsver "$@"; }
	tree src a=1 b=1 c=1 run.log=1
	dsver save "$DS" src && dsver load "$DS" out
	tree src b=2 '.dsverignore=*.log' && forgetting save "$DS" src
	tree out a=2 && rm out/c
	same "$(forgetting status "$DS" out)" "$(lines $'M\ta' $'D\tc')"
	forgetting load "$DS" out --update
	forgetting save "$DS" out
	same "$(contents)" "$(lines '.dsverignore=*.log' a=2 b=2 run.log=1)"
	job=$(dsver begin "$DS")
	dsver save "$job" out --task t
	dsver commit "$job"
	contains "$(contents)" run.log=1
	refused 3 "no such job" dsver save "${job/_jobs\/2/_jobs/1}" out --task t
}

@test "a pinned part that is saved through a host moves its pin, and stays up to date here" {
	eval "$(sed -n 's/^aws_\(.*\) = /export AWS_\U\1=/p' "$EDGE_HOME/.aws/credentials")"
	tree src a=1 b=1
	dsver save "$DS" src
	dsver pin "$DS" part --include a && dsver pull
	tree part a=2 && dsver save --via edge "$DS" part
	silent dsver status
	tree part a=3 && dsver pull && dsver save part
	same "$(contents)" "$(lines a=3 b=1)"
}

@test "a limit on the rate holds for the connection, and for the host's own transfers" {
	head -c 300K /dev/urandom >file
	lasts_at_least 350 dsver save "ssh://edge$far/data" file --limit-rate 600K
	lasts_at_least 350 dsver load "ssh://edge$far/data" out --limit-rate 600K
	cmp file out
	DSVER_LIMIT_RATE=600K lasts_at_least 350 dsver --via edge copy "$far/data" "$DS"
}

@test "a repair runs on the host, and a hint leads to the side that is damaged" {
	tree src a=one
	name=$(dsver save "$far/data" src)
	dsver copy "$far/data" "$far/mirror"
	overwrite "$far/data/$name/data/a" bad
	refused 6 "hint: 'dsver verify --via edge $far/data --all --repair'" dsver load "ssh://edge$far/data" out
	refused 6 "hint: 'dsver verify $far/data --all --repair'" dsver copy "$far/data" "ssh://edge$far/new"
	refused 2 'where the repair runs' dsver verify --via edge "$far/data" --repair --from src
	dsver verify --via edge "$far/data" --all --repair --from "ssh://edge$far/mirror"
	dsver load "ssh://edge$far/data" out && diff -r src out
}

@test "a command that the host suggests leads to the host, and not to the same path here" {
	DS=$far/data put ours --version "$(on 1)"
	DS=$far/mirror/data put theirs --version "$(on 1)"
	DS=$far/mirror/data put later --version "$(on 3)"
	refused 4 "'dsver prune --via edge $far/mirror/data --version $(on 1) --force'" \
		dsver copy "$far/data" "ssh://edge$far/mirror/data" --all
	refused 4 "'dsver prune $far/mirror/data --version $(on 1) --force'" \
		dsver copy "ssh://edge$far/data" "$far/mirror/data" --all
	DS=$far/data put earlier --version "$(on 2)"
	run -0 dsver copy "$far/data" "ssh://edge$far/mirror/data"
	contains "$output" "'dsver restore --via edge $far/mirror/data --version $(on 2)'"
	refused 1 "dsver copy --via edge $far/data DATASET" \
		dsver save "ssh://edge$far/new" "ssh://edge$far/data"
	refused 3 "'dsver copy --via edge $far/data NEW" dsver key --via edge "$far/data"
	ln -s data "$far/link"
	refused 6 "use ssh://edge$far/data" dsver load "ssh://edge$far/link" out
}

@test "with DSVER_VIA set, a hint about this machine stays here" {
	DS=$far/data put theirs --version "$(on 1)"
	DS=$PWD/data put ours --version "$(on 1)"
	export DSVER_VIA=edge
	refused 4 "'dsver prune --via . $PWD/data --version $(on 1) --force'" \
		dsver copy "ssh://edge$far/data" data --all
	DSVER_SSH=false dsver prune --via . "$PWD/data" --version "$(on 1)" --force
	same "$(dsver copy "ssh://edge$far/data" data --all)" "$(on 1)"
	dsver load --via . data work && echo edited >work
	refused 2 "SOURCE is missing" dsver save work
	DSVER_SSH=false dsver save --via . work
	DSVER_SSH=false dsver run --via . job -- dsver save {} work --task one --to file

	DS=$PWD/data put newer --via . && echo again >work
	refused 4 "'dsver load --update --via . $PWD/data SOURCE'" dsver save --via . data work
	refused 4 "'dsver load --update --via . $PWD/data SOURCE'" dsver save --via . data work --if-current
	dsver pin --via . data pinned && dsver pull --via . && echo edited >pinned
	DS=$PWD/data put newest --via .
	refused 4 "'dsver pin --update pinned --via .' and 'dsver pull --via .'" dsver save --via . pinned
	refused 4 "'dsver save --via . $PWD/pinned'" dsver save --via . result work --inputs dsver.lock
	contains "$(dsver __complete load --via . data --version '')" "$(on 1)"
	contains "$(dsver __complete load --via=. data --version '')" "$(on 1)"
	lacks "$(dsver __complete load data --version '')" "$(on 1)"
}

@test "a damaged copy is to be mended from a source that the repair can reach" {
	tree src a=one
	name=$(dsver save "$far/data" src)
	for place in "$far/mirror" "$PWD/near"; do
		dsver copy "$far/data" "$place" && overwrite "$place/$name/${place##*/}/a" bad
	done
	refused 6 "--repair --from ssh://edge$far/data'" dsver copy --via edge "$far/data" "$far/mirror"
	refused 6 "--repair --from NEW'" dsver copy "$far/data" "ssh://edge$far/mirror"
	refused 6 "--repair --from NEW'" dsver copy "ssh://edge$far/data" near
}

@test "~ is the home directory on the host, however the slashes fall" {
	name=$(DS=ssh://edge/~//at-home put a)
	test -d "$EDGE_HOME/at-home/$name"
	for end in '' /; do contains "$(dsver list-versions -r "ssh://edge/~$end")" at-home; done
}

@test "--delta-lake works through --via, where the footers are read from the store" {
	load ../delta
	DS=$far/data
	part in/day=1/a.parquet 1 && part other/day=2/a.parquet 1 n:text
	dsver save "$DS" in --delta-lake --via edge
	refused 1 "Delta Lake cannot describe" dsver save "$DS" other --append --via edge
	append 2 --via edge
	table_has day=1:1 day=2:2
}

@test "a mirror of a root fails on a link that hides a dataset, on either side of ssh" {
	tree "$far" "lake/a/$(on 1)/a=1" "disk/b/$(on 1)/b=2"
	ln -s ../disk "$far/lake"
	run -1 dsver copy -r "$far/lake" "ssh://edge$far/vault" --all
	contains "$output" "behind the symbolic link"
	run -1 dsver copy -r "ssh://edge$far/lake" vault --all
	contains "$output" "behind the symbolic link"
	same "$(dsver load "$far/vault/a" -) $(dsver load vault/a -)" "1 1"
}
