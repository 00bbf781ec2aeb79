#!/usr/bin/env bats
# A slow mount that lacks much, first by itself and then as a Databricks cluster has it.
# needs-server: dbfs

load ../../helper

setup_file() {
	local exports
	exports=$("$PROJECT/tests/servers/dbfs" start "$BATS_FILE_TMPDIR/workspace")
	WORKSPACE=$(eval "$exports" && echo "$DATABRICKS_HOST")
	export WORKSPACE
}

teardown_file() { "$PROJECT/tests/servers/dbfs" stop "$BATS_FILE_TMPDIR/workspace"; }

setup() {
	standard_setup
	name=${ROOT##*/}
	echo x >file
}

log_in() { export DATABRICKS_HOST=$WORKSPACE DATABRICKS_TOKEN=dapi-owner-token; }

# calls REGEX: counts this test's calls on the mount since `forget_calls`.
calls() { tail -n "+$((calls_before + 1))" "$MOUNT_LOG" | grep "/$name" | grep -cE -- "$1" || true; }
forget_calls() { calls_before=$(wc -l <"$MOUNT_LOG"); }

# add_500_versions DATASET: past the mount, which would take long.
add_500_versions() (
	cd "$MOUNT_BACKING/$name/$1" || exit
	mkdir 2020-01-01T00.00.00.{000..499}Z
	touch 2020-01-01T00.00.00.{000..499}Z/"$1"
)

# on_cluster COMMAND...: with the slow mount as /dbfs, and as the volume /Volumes/main/default/aws.
on_cluster() {
	DATABRICKS_RUNTIME_VERSION=16.4 unshare -rm "$BATS_TEST_DIRNAME/enter-cluster" \
		"$BATS_TEST_TMPDIR/root" "${CLUSTER_MOUNT-$TEST_ROOT}" "$@"
}

@test "the mount refuses links, renames, modes and writes out of order" {
	mkdir "$ROOT"
	cp file "$ROOT/file"
	run ! ln "$ROOT/file" "$ROOT/link"
	run ! ln -s file "$ROOT/link"
	run ! mv "$ROOT/file" "$ROOT/moved"
	run ! chmod 444 "$ROOT/file"
	run ! tee -a "$ROOT/file" <file
	run ! python3 -c 'import os, sys; os.pwrite(os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT), b"x", 9)' "$ROOT/sparse"
	run ! sync "$ROOT"
	cmp file "$ROOT/file"
}

@test "a save and a job try no link, rename or change of mode" {
	forget_calls
	dsver save "$DS" file
	local job
	job=$(dsver begin "$ROOT/tree")
	dsver save "$job" file --task 1
	dsver commit "$job"
	same "$(calls '^(link|rename|chmod) ')" 0
	cmp file "$(dsver resolve "$ROOT/tree" --path)/file"
}

@test "a file does not pass for executable because the mount shows all files so" {
	kedro "$(on 1)"
	dsver load "$DS" loaded
	[[ -x $DS/$(on 1)/data && ! -x loaded ]]
}

@test "a version that is pruned under a reader is missing, though the mount calls it stale" {
	local old
	old=$(head -c 4000000 /dev/zero | dsver save "$DS" -)
	put new
	mkfifo pipe
	dsver load "$DS" - --version "$old" >pipe 2>errors 3>&- &
	{ head -c 1 && dsver prune "$DS" --keep-last 1 && cat; } <pipe >/dev/null
	exits 3 $!
	contains "$(<errors)" "removed while it was being read"
}

@test "the latest of 501 versions is one directory read, with no stat for each" {
	local latest few
	latest=$(dsver save "$DS" file)
	forget_calls
	dsver resolve "$DS"
	few=$(calls .)
	add_500_versions data
	forget_calls
	same "$(dsver resolve "$DS")" "$latest"
	same "$(calls "^readdir /$name/data$") $(calls /2020-)" "1 0"
	at_most "$(calls .)" $((few + 5))
}

@test "missing is 3, denied is 5, and throttled and unreachable are 7" {
	mkdir -p "$MOUNT_BACKING/$name"/{denied,throttled,unreachable}/data
	refused 3 "$DS" dsver resolve "$DS"
	local fault place
	for fault in denied=5 throttled=7 unreachable=7; do
		place=$ROOT/${fault%=*}/data
		refused "${fault#*=}" "$place" dsver resolve "$place"
		refused "${fault#*=}" "$place" dsver save "$place" file
		refused "${fault#*=}" "" on_cluster dsver resolve "/dbfs/$name/${fault%=*}/data"
	done
}

@test "the store contract holds for dbfs: through a cluster's mount" {
	on_cluster env TEST_ROOT="dbfs:/$name" "$BUILD/tests/unit-tests" conformance
}

@test "on a cluster without credentials, /dbfs is used and its dbfs: URLs are printed" {
	local version
	version=$(on_cluster dsver save "/dbfs/$name/data" file)
	cmp file "$DS/$version/data"
	same "$(on_cluster dsver resolve "/dbfs/$name/data" --path)" "dbfs:/$name/data/$version/data"
	same "$(on_cluster env -C "/dbfs/$name" dsver resolve data --path)" "dbfs:/$name/data/$version/data"
	same "$(on_cluster dsver resolve "file:///dbfs/$name/data" --path)" "/dbfs/$name/data/$version/data"
	add_500_versions data
	forget_calls
	on_cluster dsver load "dbfs:/$name/data" - | cmp - file
	same "$(calls "^readdir /$name/data$") $(calls /2020-)" "1 0"
}

@test "on a cluster, a job's name works again, with credentials and without" {
	local login place job
	for login in true log_in; do
		$login
		for place in "/dbfs/$name/$login" "/Volumes/main/default/aws/$name/volume-$login"; do
			job=$(on_cluster dsver begin "$place/data")
			[[ $job == "${place/#\/dbfs/dbfs:}"/data/* ]]
			on_cluster dsver save "$job" file --task 1
			on_cluster dsver commit "$job"
			on_cluster dsver load "dbfs:${place#/dbfs}/data" loaded
			cmp file loaded/file
			rm -r loaded
		done
	done
}

@test "on a cluster with credentials, the API is used and the mount is left alone" {
	log_in
	forget_calls
	local place version
	for place in "/dbfs/$name" "/Volumes/main/default/aws/$name"; do
		version=$(on_cluster dsver save "$place/data" file)
		same "$(on_cluster dsver resolve "$place/data")" "$version"
		same "$(dsver resolve "dbfs:${place#/dbfs}/data")" "$version"
	done
	same "$(calls .)" 0
}

@test "on a cluster with neither mounts nor credentials, nothing is written to its own disk" {
	export CLUSTER_MOUNT=
	refused 5 "this cluster has no /dbfs" on_cluster dsver save /dbfs/data file
	refused 5 "DATABRICKS_TOKEN" on_cluster dsver save /Volumes/main/default/aws/data file
}

@test "off a cluster, /dbfs and /Volumes are ordinary directories" {
	log_in
	local version
	version=$(on_cluster env -u DATABRICKS_RUNTIME_VERSION dsver save "/Volumes/main/default/aws/$name/data" file)
	same "$(on_cluster env -u DATABRICKS_RUNTIME_VERSION dsver resolve "/dbfs/$name/data" --path)" \
		"/dbfs/$name/data/$version/data"
}

@test "a plain directory is not taken for a cluster's mount" {
	export CLUSTER_MOUNT='' CLUSTER_FILES='/dbfs/stray /Volumes/main/default/aws/stray'
	local place
	for place in /dbfs dbfs: file:///dbfs /Volumes/main/default/aws; do
		refused 5 "mounted" on_cluster dsver save "$place/data" file
	done
}

@test "a cluster that runs a container is known by its file" {
	CLUSTER_FILES=/databricks/DBR_VERSION run -0 on_cluster env -u DATABRICKS_RUNTIME_VERSION dsver begin "/dbfs/$name/data"
	contains "$output" "dbfs:/$name/data/"
}

@test "a mount point goes through the mount, whatever the login" {
	log_in
	local version
	version=$(on_cluster dsver save "/dbfs/mnt/$name/data" file)
	cmp file "$TEST_ROOT/mnt/$name/data/$version/data"
	DATABRICKS_AUTH_TYPE=runtime run -0 on_cluster dsver resolve "/dbfs/mnt/$name/data" --path
	same "$output" "dbfs:/mnt/$name/data/$version/data"
}

@test "a save that outlasts its lease is not taken for dead" {
	local claims=$MOUNT_BACKING/$name/data/.dsver/_claims
	# fresh_claims COUNT
	fresh_claims() { (($(find "$claims" -type f -mtime -1 | wc -l) == $1)); }
	put first
	DSVER_LEASE=1s hold slow dsver save "$DS" -
	eventually is_reading slow
	eventually fresh_claims 2
	# As if it had begun a week ago. Only the claim of its heartbeat becomes new again.
	touch -d '1 week ago' "$claims"/*
	eventually fresh_claims 1
	dsver prune "$DS" --leftovers
	release slow
	exits 0 "$held"
	same "$(dsver load "$DS" -)" held
}

@test "a deep tree is removed, though each directory says that it has none below it" {
	tree in a/b/c/d=1
	dsver save "$DS" in
	dsver save "$DS" in
	dsver prune "$DS" --keep-last 1
	same "$(stored | grep -c /d$)" 1
}

@test "the doctor finds a mount on which heartbeats do nothing" {
	run -1 dsver doctor "$ROOT/frozen"
	contains "$output" "failed   heartbeat"
	contains "$output" DSVER_LEASE
}

# stalled FILE CALL COMMAND...: starts it in the background. It stops at that call on the file.
stalled() {
	strace -f -o trace -P "$1" -e trace="$2" -e inject="$2:signal=STOP:when=1" \
		sh -c 'echo $$ >pid && exec "$@"' sh "${@:3}" >stalled.out 2>&1 3>&- &
	eventually unless_dead $! grep -qs 'stopped by SIGSTOP' trace
}

@test "a tag that a racer has emptied keeps the order of its log" {
	for day in 1 2; do put "$day" --version "$(on "$day")"; done
	dsver tag "$DS" prod --version "$(on 1)"
	cp "$DS/.dsver/_tags/prod" first
	: >"$DS/.dsver/_tags/prod"
	dsver tag "$DS" prod --force --version "$(on 2)"
	same "$(jq -r .after "$DS/.dsver/_tags/prod")" "$(jq -r .token first)"
}

# Sets $pack to a rotten one, and makes ./few, which has only the file that is harmed.
rotten_pack() {
	mkdir in && head -c 1M /dev/urandom | split -b 100K - in/
	dsver save "$DS" in --layout packed
	pack=$(echo "$DS"/.dsver/_objects/*.pack)
	printf rotten | dd of="$MOUNT_BACKING${pack#"$TEST_ROOT"}" bs=1 seek=5000 conv=notrunc status=none
	mkdir few && cp in/aa few
}

@test "a repair that was paused and has lost its turn leaves the pack alone" {
	rotten_pack
	export DSVER_LEASE=8s
	stalled "$pack~" fsync dsver verify "$DS" --repair --from few
	dsver verify "$DS" --repair --from few
	kill -CONT "$(<pid)" && exits 4 $!
	contains "$(<stalled.out)" "lost its turn"
	dsver load "$DS" out && diff -r in out
}

@test "repairs take turns, so that none deletes the standby of another" {
	rotten_pack
	stalled "$pack~" fsync dsver verify "$DS" --repair --from few
	tracer=$!
	dsver verify "$DS" --repair --from few >second 2>&1 3>&- &
	eventually unless_dead $! grep -q waiting second
	contains "$(<second)" "waiting for another repair"
	test -e "$pack~"
	kill $! && exits 143 $!

	kill -KILL "$(<pid)" && exits 137 "$tracer"
	touch -d -1hour "$MOUNT_BACKING${DS#"$TEST_ROOT"}"/.dsver/_claims/repair.*
	dsver verify "$DS" --repair --from few
	dsver load "$DS" out && diff -r in out
	lacks "$(stored)" repair.
	test ! -e "$pack~"

	for state in dead live; do storetool touch "$DS/.dsver/_claims/repair.$state"; done
	touch -d -1hour "$MOUNT_BACKING${DS#"$TEST_ROOT"}/.dsver/_claims/repair.dead"
	dsver prune "$DS" --leftovers
	same "$(stored "$DS/.dsver/_claims")" repair.live
}

@test "a dead repair's claim that cannot be deleted does not get another past a live one" {
	rotten_pack
	for state in dead live; do storetool touch "$DS/.dsver/_claims/repair.$state"; done
	claims=$MOUNT_BACKING${DS#"$TEST_ROOT"}/.dsver/_claims
	touch -d -1hour "$claims/repair.dead" && touch -d +1hour "$claims/repair.live"
	DSVER_LEASE=100ms refused 4 "_claims/repair." strace -f -o trace -P "$DS/.dsver/_claims/repair.dead" \
		-e inject=unlink,unlinkat:error=EACCES dsver verify "$DS" --repair --from few
}

@test "a repair that tries again after another has mended the pack first writes a new standby" {
	rotten_pack
	# Each of its writes to the pack fails, and stops it.
	strace -f -o trace -P "$pack" -e trace=write -e inject=write:error=ENOSPC:signal=STOP \
		sh -c 'echo $$ >pid && exec "$@"' sh dsver verify "$DS" --repair --from few >first 2>&1 3>&- &
	# has_failed TIMES
	has_failed() {
		awk -v times="$1" '/ENOSPC/ { n++ } n >= times && /stopped by/ { found = 1 } END { exit !found }' trace
	}
	touch trace
	eventually unless_dead $! has_failed 1
	touch -d -1hour "$MOUNT_BACKING${DS#"$TEST_ROOT"}"/.dsver/_claims/repair.*
	dsver verify "$DS" --repair --from few
	kill -CONT "$(<pid)"
	eventually unless_dead $! has_failed 2
	kill -KILL "$(<pid)" && exits 137 $!
	touch -c -d -1hour "$MOUNT_BACKING${DS#"$TEST_ROOT"}"/.dsver/_claims/repair.*
	dsver verify "$DS" --repair --from few
	dsver load "$DS" out && diff -r in out
}

@test "a repair drops the spent standby of an encrypted pack" {
	use_password
	put text --layout encrypted
	pack=$(echo "$DS"/.dsver/_objects/*.pack)
	# Its longer name makes a standby's header a byte longer.
	{ cat "$pack" && printf x; } >"$pack~"
	dsver verify "$DS" --repair
	test ! -e "$pack~"
}
