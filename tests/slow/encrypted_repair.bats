#!/usr/bin/env bats
# Damage in an encrypted dataset on disk, and its repair.
load ../helper

setup() {
	standard_setup
	use_password
	DS=$PWD/store/data
	mkdir src
}

objects() { find "$DS/.dsver/_objects" -type f -name "*$1" -printf '%s %p\n' | sort -nr | cut -d ' ' -f 2-; }
loads_as() { rm -rf out && dsver load "$DS" out "${@:2}" && diff -r "$1" out; }

# spoil FILE HOW [OTHER]
spoil() {
	local at size
	size=$(stat -c %s "$1") && chmod u+w "$1"
	case $2 in
	missing) rm "$1" && return ;;
	cut) truncate -s $((size / 2)) "$1" && return ;;
	swapped) cp "$3" "$1" && return ;;
	head) at=60 ;;
	first) at=300 ;;
	middle) at=$((size / 2)) ;;
	padding) at=$((size - 2000)) ;;
	last) at=$((size - 6)) ;;
	esac
	printf rotten | dd of="$1" bs=1 seek="$at" conv=notrunc status=none
}

# mends FILE OTHER HOW...: each harm is found, and mended from each kind of source.
mends() {
	local how source
	cp -a "$DS" sound && mkdir -p raw && cp -a "$DS" raw/
	dsver copy "$DS" mirror --all
	for how in "${@:3}"; do
		for source in mirror raw/data src; do
			echo "$how, from $source"
			spoil "$1" "$how" "$2"
			run -6 dsver verify "$DS" --all
			dsver verify "$DS" --all --repair --from "$source"
			silent dsver verify "$DS" --all
			loads_as src
			same "$(head -c 18 "$1")" age-encryption.org
			rm -rf "$DS" && cp -a sound "$DS"
		done
	done
}

@test "a pack is mended wherever it is harmed" {
	tree src small=1 && dsver save "$DS" src --layout encrypted
	head -c 400000 /dev/urandom >src/big && dsver save "$DS" src
	mends "$(objects .pack | head -n 1)" "$(objects .pack | tail -n 1)" \
		head first middle padding last cut missing swapped
}

@test "a page is mended" {
	seq 300 | split -l 1 -a 3 - src/
	dsver save "$DS" src --layout encrypted
	mends "$(objects .page | head -n 1)" "$(objects .pack | head -n 1)" head last cut missing swapped
}

@test "a list of extents is mended" {
	head -c 45M /dev/urandom | base64 >src/table && dsver save "$DS" src --layout encrypted
	sed -i '0~400s/^./-/' src/table && dsver save "$DS" src
	mends "$(objects .list | head -n 1)" "" middle
}

@test "a salvage loses only the files in the piece that is harmed" {
	head -c 1000000 /dev/urandom | split -b 10000 -a 3 - src/
	dsver save "$DS" src --layout encrypted
	spoil "$(objects .pack | head -n 1)" middle
	run -6 --separate-stderr dsver load "$DS" out --salvage --json
	lost=$(jq '.lost | length' <<<"$output")
	at_most 1 "$lost"
	at_most "$lost" 15
	same "$(diff -r src out | grep -v '\.dsver-' | cut -d : -f 1 | uniq -c | xargs)" "$lost Only in src"
}

@test "a repair without the password writes nothing" {
	tree src a=1 && dsver save "$DS" src --layout encrypted
	spoil "$(objects .pack)" last
	cp -a "$DS" before
	refused 5 "is encrypted" no_password dsver verify "$DS" --all --repair --from src
	diff -r before "$DS"
}
