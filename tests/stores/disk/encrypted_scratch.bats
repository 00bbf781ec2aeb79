#!/usr/bin/env bats
# What commands on an encrypted dataset put on the local disk, and leave there when cut off.
# shellcheck disable=SC2016,SC2154  # the commands of --exec expand their own variables
load ../../helper

setup() {
	standard_setup
	use_password
	export TMPDIR=$PWD/tmp
	mkdir tmp src
}

# Text that neither compresses nor is cut into equal chunks.
confidential() { head -c "$1" /dev/urandom | split -b 64k --filter 'echo confidential; cat'; }

nothing_is_clear() { run -1 grep -rl confidential "$ROOT" "$HOME" "$TMPDIR"; }

@test "a save that is killed or interrupted goes on, and leaves nothing clear" {
	# It fills one pack and no second, which could be stored before the first.
	confidential 3M >big
	for signal in KILL TERM; do
		DS=$ROOT/$signal
		run dsver save "$DS" --layout encrypted -m confidential --exec -- sh -c 'cat big
			for _ in $(seq 30000); do
				ls "$DS/.dsver/_claims" | grep -q Z.p && break
				head -c 1M /dev/zero && sleep 0.01
			done; kill -$0 $PPID; [ $0 = KILL ] || exec sleep 60' "$signal"
		same "$status" $((128 + $(kill -l "$signal")))
		first=$(stored | grep '\.0\.pack$')
		nothing_is_clear
		dsver save "$DS" --layout encrypted --exec -- cat big
		dsver prune "$DS" --leftovers
		contains "$(stored)" "${first:?}"
		dsver load "$DS" - | cmp - big
		same "$(dsver du "$DS" --json | jq .leftovers)" 0
		nothing_is_clear
	done
}

has_spooled() { spool=$(find "/proc/$1/fd" -lname "$TMPDIR/dsver-*") && [[ -s $spool ]]; }

@test "a zip file from a pipe is not spooled in the clear" {
	confidential 3M >src/file
	python3 -c 'import zipfile; zipfile.ZipFile("src.zip", "w").write("src/file", "file")'
	mkfifo pipe
	dsver save "$DS" - --unpack --layout encrypted <pipe 3>&- &
	saver=$!
	{
		cat src.zip
		eventually has_spooled "$saver"
		cp "$spool" seen
	} >pipe
	exits 0 "$saver"
	run -1 grep -c confidential seen
	dsver load "$DS" out
	diff -r src out
}

@test "a patch is made in memory" {
	put old --layout encrypted
	put new
	contains "$(dsver diff "$DS" --patch)" +new
	contains "$(dsver diff "$DS" --tool echo)" /dev/shm/
}
