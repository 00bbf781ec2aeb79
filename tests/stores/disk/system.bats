#!/usr/bin/env bats
# A machine that is short of something, and the order in which data reaches the disk.
load ../../helper

# on_small_disk FUNCTION: runs it with a file system of 1 MiB at ./disk, seen by nobody else.
on_small_disk() {
	local as_root=()
	((EUID == 0)) || as_root=(--map-root-user)
	mkdir disk
	unshare "${as_root[@]}" --mount bash -ec "$(declare -f "$1" fail same contains fails)
		mount -t tmpfs -o size=1m tmpfs disk
		$1"
}

# As `refused`, where there is no bats.
fails() {
	local status=0 text
	text=$("${@:3}" 2>&1) || status=$?
	same "$status" "$1" && contains "$text" "$2"
}

@test "a full disk fails a save or a load and leaves nothing, and is pruned with one free block" {
	head -c 2000000 /dev/urandom >large
	dsver save "$DS" large
	fill() {
		for day in 1 2; do
			mkdir -p "disk/data/2020-01-0${day}T00.00.00.000Z"
			echo a >"disk/data/2020-01-0${day}T00.00.00.000Z/data"
		done
		echo b | dsver save disk/data -
		before=$(find disk)
		fails 1 "No space left" dsver save disk/data large
		fails 1 "No space left" dsver load "$DS" disk/copy
		same "$(find disk)" "$before"
		fails 1 "No space left" cp large disk/filler
		fails 1 "needs a little room" dsver prune disk/data --keep-last 1
		dsver verify disk/data --all
		# One block is enough for two tombstones, if the first gives its version's room back.
		truncate -s "-$(stat -fc %S disk)" disk/filler
		fails 1 "needs a little room" dsver prune disk/data --keep-last 1 -j 1
		dsver prune disk/data --keep-last 1
		same "$(dsver list-versions disk/data | wc -l) $(dsver load disk/data -)" "1 b"
	}
	on_small_disk fill
}

@test "a read-only file system can be read, and denies the rest" {
	freeze() {
		echo a | dsver save disk/data - --tag one
		echo b | dsver save disk/data -
		mount -o remount,ro disk
		same "$(dsver load disk/data - --version one)" a
		dsver verify disk/data --all
		dsver prune disk/data --keep-last 1 --dry-run
		fails 5 "Read-only" dsver save disk/data --exec -- echo c
		fails 5 "Read-only" dsver prune disk/data --keep-last 1
	}
	on_small_disk freeze
}

@test "an ordinary user without permission is denied, and never gets an older version" {
	put old
	newest=$(put new)
	for barred in "$DS" "$DS/$newest" "$DS/$newest/data" "$DS/.dsver/_manifests/$newest.jsonl"; do
		mode=$(stat -c %a "$barred")
		chmod 0 "$barred"
		refused 5 "Permission denied" unprivileged dsver load "$DS" -
		chmod "$mode" "$barred"
	done
	chmod -R a-w "$DS"
	same "$(unprivileged dsver load "$DS" -)" new
	refused 5 "Permission denied" unprivileged dsver save "$DS" --exec -- echo newer
}

@test "256 descriptors are enough for many files and any -j" {
	mkdir src
	(cd src && seq 2000 | split -l 1 -a 4)
	(
		ulimit -n 256
		dsver save "$DS" src -j 1024
		dsver save "$DS" src -j 1024
		dsver prune "$DS" --keep-last 1 --archive -j 1024
		dsver load "$DS" out -j 1024
	)
	diff -r src out
}

@test "a closed or full stdout is an error that says the version is there, and harms nothing" {
	refused 1 "is there: cannot write the result" sh -c 'echo a | dsver save "$DS" - >&-'
	refused 1 "No space left" sh -c 'dsver load "$DS" - >/dev/full'
	refused 1 "cannot read standard input" sh -c 'dsver save "$DS" - <&-'
	dsver verify "$DS" --all
	head -c 1000000 /dev/zero | dsver save "$DS" - 2>&-
	run bash -c 'dsver load "$DS" - | true; echo "${PIPESTATUS[0]}"'
	same "$output" 141
}

# steps COMMAND...: the calls that succeeded and order the disk, with their last paths made short.
# A command that lasts four seconds has a second claim, for its heartbeat, and deletes both.
steps() {
	ASAN_OPTIONS=detect_leaks=0 strace -f -qq -z -y -o trace \
		-e trace=fsync,syncfs,renameat2,rename,unlink,rmdir,write "$@" >result
	sed -E 's/^[0-9]+ +//; /tsan\.rodata/d; /\.cache\/dsver/d
		/^write/{/^write\(1</!d; s/.*/print/}; s/^(rename|syncfs)[^(]*\(.*"([^"]*)".*/\1 \2/
		s/^(\w+)\([0-9]*[<"]([^>"]*).*/\1 \2/; s/^syncfs.*/syncfs/'"; s|$DS|DS|"'
		s/[0-9-]{10}T[0-9.]{12}Z/V/; s/[0-9a-f]{16}/T/' trace |
		awk '!/^unlink .*\.write$/ || $0 != last; { last = $0 }'
}

@test "a save flushes the payload, its name and the manifest, in that order, before it prints" {
	tree src a=1
	dsver save "$DS" src
	tree src a=2
	same "$(steps dsver save "$DS" src)" "$(lines 'fsync DS/.dsver/_work/V.T/a' \
		'fsync DS/.dsver/_work/V.T' 'fsync DS/.dsver/_work' 'fsync DS' 'rename DS/V/data' \
		'fsync DS/V' 'fsync DS/.dsver/_manifests/.tmp-T' 'rename DS/.dsver/_manifests/V.jsonl' \
		'fsync DS/.dsver/_manifests' 'unlink DS/.dsver/_claims/V.T.write' print)"
	(cd src && seq 100 | split -l 1)
	same "$(steps dsver save "$DS" src | head -n 3 | xargs)" "syncfs fsync DS rename DS/V/data"
}

@test "a removal flushes its claim, then its tombstone, and the deletion before the tombstone goes" {
	put a --version "$(on 1)"
	put b
	same "$(steps dsver prune "$DS" --version "$(on 1)")" "$(lines \
		'unlink DS/.tmp-dsver-prune' 'fsync DS/.dsver/_claims/V.T.remove' 'fsync DS/.dsver/_claims' \
		'fsync DS/.dsver/_manifests/.tmp-T' 'rename DS/.dsver/_manifests/V.jsonl' \
		'fsync DS/.dsver/_manifests' 'unlink DS/V/data' 'rmdir DS/V' 'fsync DS' \
		'unlink DS/.dsver/_manifests/V.jsonl' 'unlink DS/.dsver/_claims/V.T.remove' print)"
}

@test "a prune or an append that a full disk fails leaves no claim" {
	fill_up() {
		for day in 1 2; do echo $day | dsver save disk/data - --to a; done
		: >empty
		fails 1 "No space left" cp /dev/zero disk/filler
		fails 1 "No space left" dsver prune disk/data --keep-last 1
		fails 1 "No space left" dsver save disk/data empty --append
		same "$(ls -A disk/data/.dsver/_claims)." .
		rm disk/filler
		dsver tag disk/data keep --version latest~1
	}
	on_small_disk fill_up
}

@test "a mount below DEST is never emptied, and a bind mount as DEST is filled" {
	tree src a=1
	dsver save "$DS" src
	echo new | dsver save file -
	mounts() {
		mkdir -p share out/nas bound
		echo precious | tee share/p out/q backing >mounted
		mount --bind share out/nas
		fails 4 "mounted at $PWD/out/nas" dsver load "$DS" out --force
		same "$(cat share/p out/q | xargs)" "precious precious"
		mount --bind share bound
		dsver load "$DS" bound --force
		mount --bind backing mounted
		dsver load file mounted
		same "$(ls -A share) $(<backing)" "a new"
	}
	on_small_disk mounts
}

@test "a load fails if the file that it writes through cannot be closed" {
	echo new | dsver save file -
	closes() {
		touch backing mounted
		mount --bind backing mounted
		for place in "$PWD/mounted" /dev/zero; do
			ASAN_OPTIONS=detect_leaks=0 fails 1 "$place: Input/output error" \
				strace -f -o trace -P "$place" -e inject=close:error=EIO dsver load file "$place"
		done
	}
	on_small_disk closes
}

@test "a signal during one dataset's removal ends a prune of many" {
	for name in a b c; do for day in 1 2; do DS=$ROOT/$name put "$day"; done; done
	ASAN_OPTIONS=detect_leaks=0 run strace -f -o /dev/null \
		-e inject=rename,renameat,renameat2:signal=TERM:when=1 dsver prune -r "$ROOT" --keep-last 1 -j 1
	same "$status $(dsver list-versions -r "$ROOT" | wc -l)" "143 5"
}
