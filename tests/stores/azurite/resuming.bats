#!/usr/bin/env bats
# A large file of a shared save goes on from the blocks that were never committed.
load common
load ../../cutting

@test "a shared save of one large file goes on" {
	make_file 16
	cut_off kill sent dsver save "$DS" data --layout shared
	start_proxy --fault 'lose,nth=1,match=^PUT .*comp=blocklist'
	dsver save "$DS" data --layout shared
	same "$(requests ' lose') $(requests 'comp=block&')" "1 2"
	stop_proxy
	is_whole_and_tidy
}
