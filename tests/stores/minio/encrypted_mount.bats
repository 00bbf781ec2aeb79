#!/usr/bin/env bats
# Mounting an encrypted dataset.
# shellcheck disable=SC2016  # the mounted commands expand their own variables
load common
load ../../mount

setup() {
	mount_setup
	use_password
	many in/small 60
	seq -f 'confidential %g' 20000 >in/text
	head -c 3000000 /dev/urandom >in/large
	dsver save "$DS" in --layout encrypted --version "$(on 1)"
}

teardown() { end_mount && stop_proxy; }

@test "no kind of mount starts without the password, and each unlocks once" {
	start_proxy
	for way in "$DS=" "$DS --all=.tags/latest/data" "-r $ROOT=data" "-r $ROOT --all=data/$(on 1)/data"; do
		read -ra words <<<"${way%=*}"
		refused 5 "is encrypted" no_password dsver mount "${words[@]}" mnt -- echo mounted
		DSVER_PASSWORD=wrong refused 5 "is wrong" dsver mount "${words[@]}" mnt -- echo mounted
		forget_requests
		dsver mount "${words[@]}" mnt -- sh -c 'diff -r in "$0/" && [ -z "$DSVER_PASSWORD" ]' "mnt/${way#*=}"
		same "$(requests '^GET \S*/_keys/') $(requests '^(PUT|POST|DELETE)')" "1 0"
	done
}

@test "a cache shows nothing, serves a second epoch, and is of no use without the password" {
	dsver mount "$DS" mnt --cache cache -- diff -r in mnt
	run -1 grep -rlE 'confidential|small/000|\.pack' cache
	# Neither the 60 small files nor the pages can be told by their sizes.
	at_most 284 "$(find cache -type f ! -name usage -printf '%s\n' | sort -n | head -n 1)"
	start_proxy
	dsver mount "$DS" mnt --cache cache -- diff -r in mnt
	same "$(requests '^GET \S*/_objects/')" 0
	refused 5 "is encrypted" no_password dsver mount "$DS" mnt --cache cache -- cat mnt/text

	# The same files at the same URL, under another key, get other names.
	storetool remove "$DS"
	dsver save "$DS" in --layout encrypted
	dsver mount "$DS" mnt --cache other -- diff -r in mnt
	same "$(find cache other -type f -printf '%f\n' | sort | uniq -d)" usage

	for entry in other/*/*; do printf rot | dd of="$entry" bs=1 seek=20 conv=notrunc status=none; done
	dsver mount "$DS" mnt --cache other -- diff -r in mnt
}

@test "a changed or cut pack gives EIO after nothing but right bytes, and spoils no cache" {
	pack=$DS/$(stored | grep '\.0\.pack$')
	storetool get "$pack" >sound
	for place in 60 1500000 cut; do
		if [[ $place == cut ]]; then head -c 1500000 sound >bad; else
			cp sound bad && printf rotten | dd of=bad bs=1 seek="$place" conv=notrunc status=none
		fi
		storetool remove "$pack" && storetool put "$pack" <bad
		refused 1 "Input/output error" dsver mount "$DS" mnt --cache "cache-$place" -- dd if=mnt/large of=got bs=4k
		cmp -n "$(wc -c <got)" got in/large
		storetool remove "$pack" && storetool put "$pack" <sound
		dsver mount "$DS" mnt --cache "cache-$place" -- diff -r in mnt
	done
}

@test "reading takes about the requests and bytes of a packed mount" {
	dsver save "$ROOT/packed" in --layout packed
	start_proxy
	for reader in "cat mnt/small/00030" "dd if=mnt/large bs=4k skip=400 count=1" "diff -r in mnt"; do
		forget_requests
		no_password dsver mount "$ROOT/packed" mnt -- sh -c "$reader" >/dev/null
		count=$(requests) bytes=$(bytes_received)
		forget_requests
		dsver mount "$DS" mnt -- sh -c "$reader" >/dev/null
		echo "$reader: $(requests) requests and $(bytes_received) bytes, for $count and $bytes"
		at_most "$(requests)" $((count + 8))
		at_most "$(bytes_received)" $((bytes * 12 / 10 + 1200000))
	done
}
