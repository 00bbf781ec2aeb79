#!/usr/bin/env bats
# Shared saves that are cut off at 80%, and what the rerun moves. tests/slow has larger ones.
load common
load ../../cutting

setup() {
	standard_setup
	export MINIO=$AWS_ENDPOINT_URL
}

@test "a shared save of many files goes on after a signal, a kill or a dead link, and a prune" {
	make_tree 12 60
	for how in signal kill link; do
		DS=$ROOT/$how
		cut_off "$how" sent dsver save "$DS" data --layout shared
		dsver prune "$DS" --leftovers
		resumes sent dsver save "$DS" data --layout shared
		is_whole_and_tidy
	done
}

@test "a shared save of one large file goes on, also twice and from another machine" {
	make_file 36
	SIZE=$((SIZE * 5 / 8)) cut_off kill sent dsver save "$DS" data --layout shared
	SIZE=$((SIZE * 5 / 8)) cut_off signal sent dsver save "$DS" data --layout shared
	dsver prune "$DS" --leftovers
	same "$(uploads | wc -l)" 1
	HOME=$PWD/elsewhere resumes sent dsver save "$DS" data --layout shared
	is_whole_and_tidy
}

@test "a file that has changed, become private or lost its object is stored anew" {
	make_tree 9 18
	cut_off signal sent dsver save "$DS" data --layout shared
	head -c $((SIZE / 18)) /dev/urandom | dd of=data/part-000.bin conv=notrunc status=none
	chmod 600 data/part-001.bin
	mapfile -t left < <(stored | grep '\.bin$' | sort -t . -k 3n)
	storetool remove "$DS/${left[5]}"
	overwrite "$DS/${left[6]}" "$(head -c $((SIZE / 18)) /dev/zero | tr '\0' x)"
	start_proxy
	dsver save "$DS" data --layout shared
	at_most $((18 - ${#left[@]} + 4)) "$(requests '^PUT .*\.bin ')"
	at_most "$(requests '^PUT .*\.bin ')" 10
	stop_proxy
	is_whole_and_tidy
}

@test "an upload goes with its suspended save, and is not needed if it has gone" {
	make_file 12
	cut_off signal sent dsver save "$DS" data --layout shared
	same "$(uploads | wc -l)" 1
	dsver prune "$DS" --leftovers --force
	same "$(stored | grep _objects)$(uploads)" ""
	cut_off signal sent dsver save "$DS" data --layout shared
	start_proxy --fault 'status=404:NoSuchUpload,nth=1,match=^PUT .*uploadId'
	dsver save "$DS" data --layout shared
	stop_proxy
	is_whole_and_tidy
}

@test "a small shared save writes no note" {
	make_tree 1 20
	start_proxy
	dsver save "$DS" data --layout shared
	same "$(requests in-progress)" 0
}

@test "a large stream that turns out to be unchanged leaves nothing" {
	make_file 6
	dsver save "$DS" - --layout shared <data
	before=$(stored)
	dsver save "$DS" - --if-changed <data
	same "$(stored)$(uploads)" "$before"
}

@test "a copy of a packed version fetches each file once" {
	make_tree 2 10
	dsver save "$DS" data --layout packed
	start_proxy
	dsver copy "$DS" mirror --layout shared
	at_most "$(bytes_received)" $((SIZE * 11 / 10))
}

@test "a download into packs takes small files after a large one" {
	mkdir src
	head -c 2M /dev/urandom >src/a
	seq 20 | split -l 1 - src/small
	dsver save "$DS" src --layout plain
	dsver copy "$DS" near --layout packed
	dsver load near out
	diff -r src out
}
