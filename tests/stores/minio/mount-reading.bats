#!/usr/bin/env bats
# What reading through a mount costs, in requests and bytes, and that it gives the right bytes.
load common
load ../../mount

setup() { mount_setup; }
teardown() {
	stop_proxy
	end_mount
}

# scatter FILE THREADS READS: compares random ranges of in/FILE and mnt/FILE.
scatter() {
	python3 - "$@" <<-'END'
		import os, random, sys
		from concurrent.futures import ThreadPoolExecutor
		right, ours = (os.open(f"{top}/{sys.argv[1]}", os.O_RDONLY) for top in ("in", "mnt"))
		def read(seed):
		    at = random.Random(seed).randrange(os.fstat(right).st_size)
		    assert os.pread(ours, 4096, at) == os.pread(right, 4096, at), at
		list(ThreadPoolExecutor(int(sys.argv[2])).map(read, range(int(sys.argv[3]))))
	END
}

make_files() {
	mkdir -p in/small
	head -c "$1" /dev/urandom >in/large
	head -c $(($2 * 4096)) /dev/urandom | split -b 4096 -a 4 -d - in/small/
}

@test "scattered reads fetch only their chunks, and reads in order take few requests" {
	make_files 40000000 1000
	dsver save "$DS" in --layout packed
	start_proxy
	start_mount "$DS"
	scatter large 1 8
	at_most "$(bytes_received)" 4500000
	forget_requests
	cat mnt/small/* | cmp - <(cat in/small/*)
	at_most "$(requests)" 100
	at_most "$(bytes_received)" 4500000
	forget_requests
	cmp mnt/large in/large
	at_most "$(requests)" 45
	at_most "$(bytes_received)" 40200000
}

@test "in every layout, many threads get the right bytes, and a second epoch fetches nothing" {
	make_files 5000000 40
	for layout in plain shared packed; do
		dsver save "$DS" in --layout "$layout"
		start_mount "$DS" --cache "cache-$layout"
		scatter large 16 300
		diff -r in mnt
		stop_mount
		start_proxy
		dsver mount "$DS" mnt --cache "cache-$layout" -- diff -r in mnt
		same "$(requests '^GET \S*(/_objects/|Z/data/)')" 0
		stop_proxy
	done
	silent find cache-* -perm /077
}

@test "an object that is replaced under a mount is an error from the next block on" {
	make_files 3000000 1
	version=$(dsver save "$DS" in --layout plain)
	start_mount "$DS"
	cmp -n 100 in/large mnt/large
	storetool remove "$DS/$version/data/large"
	head -c 3000000 /dev/urandom | storetool put "$DS/$version/data/large"
	refused 1 "Input/output error" dd if=mnt/large bs=4096 skip=500 count=1
	contains "$(<mount.err)" "is damaged"
}

@test "a cache keeps to its size, and never gives the bytes of a name's earlier owner" {
	for _ in 1 2; do
		make_files 3000000 2
		storetool remove "$DS"
		storetool fill "$DS/$(on 1)/data" in
		dsver mount "$DS" mnt --cache cache --cache-size 4M -- diff -r in mnt
	done
	at_most "$(cat cache/*/* | wc -c)" $((4 << 20))
}

@test "a cache that others can write to, and a size that is none, are refused" {
	mkdir -m 775 open
	refused 5 "others can write" dsver mount "$DS" mnt --cache open -- true
	refused 2 "not a size" dsver mount "$DS" mnt --cache new --cache-size 10 -- true
	refused 2 "needs --cache" dsver mount "$DS" mnt --cache-size 1G -- true
	refused 2 "on this machine" dsver mount "$DS" mnt --cache s3://test/cache -- true
}
