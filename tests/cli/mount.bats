#!/usr/bin/env bats
load ../helper
load ../mount

setup() { mount_setup; }
teardown() { end_mount; }

@test "a mount shows a tree, a lone file, and a history with another program's version in it" {
	tree src a/b/deep=1 a.txt=2 nothing=
	head -c 300000 /dev/urandom >src/a/large
	first=$(dsver save "$DS" src --tag prod)
	second=$(put lone)
	kedro "$(on 1)" theirs
	dsver mount "$DS" mnt --version prod -- diff -r src mnt
	same "$(dsver mount "$DS" mnt -- grep -r '' mnt)" mnt/data:lone
	start_mount "$DS" --all
	same "$(ls mnt)" "$(lines "$(on 1)" "$first" "$second")"
	same "$(cat "mnt/$(on 1)/data" mnt/.tags/latest/data)" theirslone
	diff -r src mnt/.tags/prod/data
}

@test "parts of a large file are vouched for without reading all of it" {
	head -c 1500000 /dev/urandom >large
	dsver save "$DS" large
	start_mount "$DS"
	cmp -i 1200000 -n 100 large mnt/data
	cmp large mnt/data
	same "$(grep -c warning mount.err)" 0
}
