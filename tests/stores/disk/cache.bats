#!/usr/bin/env bats
# What the cache knows of a folder follows that folder, and never hides an edit.
load ../../helper

# files_read COMMAND...: the names of the files ending in .csv that it opens outside the datasets.
files_read() {
	ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 strace -f -e trace=open,openat -o trace "$@" >/dev/null
	grep -oP "$PWD/\K[^\"]*\.csv" trace | sort -u || true
}

# tidy_until COMMAND...: writes to the cache until that succeeds. One write in many tidies it.
tidy_until() {
	printf 1 >single
	for _ in {1..300}; do
		! "$@" || return 0
		dsver save "$ROOT/single" single >/dev/null
	done
	fail "never: $*"
}

# none FIND-ARGUMENT...
none() { [[ ! $(find "$@" 2>/dev/null) ]]; }

@test "a folder that is moved keeps its baseline and its hashes, whatever takes its place" {
	tree w a.csv=1 b.csv=2
	[[ $(stat -c %W w) != 0 ]] || skip "no birth times here"
	sleep 0.1
	dsver save "$DS" w
	mv w moved
	tree other a.csv=3
	dsver save "$DS" other
	dsver load "$DS" w
	touch -d '100 days ago' "$HOME"/.cache/dsver/*
	install -m 600 w/a.csv "$HOME/.cache/dsver/.tmp-old"
	touch -d yesterday "$HOME/.cache/dsver/.tmp-old"
	tidy_until none "$HOME/.cache/dsver/.tmp-old"
	silent dsver status "$DS" moved
	silent files_read dsver status "$DS" moved
}

@test "a save through ssh that meets a changed file trusts no known hash afterwards" {
	tree w a.csv=1 b.csv=2
	sleep 0.1
	lines '#!/bin/bash' '[[ ! -e armed ]] || echo more >>w/b.csv' 'exec dsver __serve' >carrier
	chmod +x carrier
	export DSVER_SSH=$PWD/carrier DSVER_VIA=edge
	dsver save "$DS" w
	tree w b.csv=22
	touch armed
	refused 1 "b.csv changed while" dsver save "$DS" w
	rm armed
	contains "$(files_read dsver status "$DS" w)" a.csv
}

@test "the notes of a directory that has gone are dropped within weeks" {
	tree w a=1
	dsver save "$DS" w
	rm -r w
	notes=("$HOME"/.cache/dsver/*)
	tidy_until none "${notes[@]}" -mtime -1
	for note in "${notes[@]}"; do touch -r "$note" -d '-31 days' "$note"; done
	tidy_until none "${notes[@]}"
}

teardown() { [[ ! ${in_memory-} ]] || rm -rf "$in_memory"; }

# edit_mapped FILE COMMAND...: runs it between two writes to one mapped page, with the file closed.
edit_mapped() {
	python3 -c 'import ctypes, mmap, os, subprocess, sys, time
call = ctypes.CDLL(None).mmap
call.restype = ctypes.POINTER(ctypes.c_ubyte)
fd = os.open(sys.argv[1], os.O_RDWR)
page = call(None, ctypes.c_size_t(4), mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED, fd, None)
os.close(fd)
page[0] += 1
time.sleep(0.1)
subprocess.check_call(sys.argv[2:], stdout=subprocess.DEVNULL)
page[1] += 1' "$@"
}

# on_overlay LAYERS SCRIPT: runs it with an overlay at ./w, whose layers are in that directory.
on_overlay() {
	mkdir -p w "$1"/{lower,upper,work}
	local mount="mount -t overlay overlay -o lowerdir=$1/lower,upperdir=$1/upper,workdir=$1/work w"
	unshare -rm sh -c "$mount" || skip "cannot mount an overlay here"
	export -f edit_mapped
	unshare -rm bash -ec "$mount; $2"
}

@test "an edit through a mapping is seen on tmpfs" {
	in_memory=$(mktemp -d -p /dev/shm) || skip "no /dev/shm"
	printf AAAA >"$in_memory/a"
	sleep 0.1
	dsver save "$DS" "$in_memory"
	edit_mapped "$in_memory/a" true
	same "$(dsver status "$DS" "$in_memory")" $'M\ta'
}

@test "an edit through a mapping is seen on an overlay, where hashes are still remembered" {
	on_overlay "$PWD/layers" 'printf AAAA | tee w/a >w/b.csv
		edit_mapped w/a dsver save "$DS" w
		strace -f -e trace=openat -o trace -E ASAN_OPTIONS=detect_leaks=0 dsver status "$DS" w >changes'
	same "$(<changes)" $'M\ta'
	lacks "$(<trace)" w/b.csv
}

@test "an edit through a mapping is seen on an overlay over tmpfs" {
	in_memory=$(mktemp -d -p /dev/shm) || skip "no /dev/shm"
	on_overlay "$in_memory" 'printf AAAA >w/a
		edit_mapped w/a dsver save "$DS" w
		dsver status "$DS" w >changes'
	same "$(<changes)" $'M\ta'
}

@test "an edit through another account's mapping is seen" {
	((EUID == 0)) || skip "needs root"
	tree w a=AAAA
	chown 65534 w/a
	local no_lease=(setpriv --bounding-set -lease)
	edit_mapped w/a "${no_lease[@]}" dsver save "$DS" w
	same "$("${no_lease[@]}" dsver status "$DS" w)" $'M\ta'
}
