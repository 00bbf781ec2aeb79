#!/usr/bin/env bats
# Commands on an encrypted dataset that are cut off at 80%, and what the rerun moves.
load ../helper
load ../proxy
load ../cutting

setup() {
	standard_setup
	use_password
}

teardown() { stop_proxy; }

@test "a save of a folder, and a load of it, go on" {
	make_tree 80 40
	cut_off kill sent dsver save "$DS" data --layout encrypted
	resumes sent dsver save "$DS" data --layout encrypted
	cut_off signal received dsver load "$DS" loaded
	resumes received dsver load "$DS" loaded
	diff -r data loaded
}

@test "a copy goes on, and has left nothing clear" {
	# The two windows that a reader has under way are lost too, and would be a tenth of 80 MiB.
	make_tree 320 160
	echo confidential >data/confidential
	dsver save "$DS" data --layout encrypted
	cut_off kill received dsver copy "$DS" mirror
	run -1 grep -rlE 'confidential|part-0' mirror
	resumes received dsver copy "$DS" mirror
	dsver load mirror loaded
	diff -r data loaded
}
