#!/usr/bin/env bats
# A packed version stays in few packs, and a save says what it has cost.
load ../../helper

# How many packs the latest version needs.
packs_in_use() {
	dsver prune "$DS" --keep-last 1 >/dev/null
	find "$DS/.dsver/_objects" -name '*.pack' | wc -l
}

# add N [OPTION...]: saves one more small file, with the others or by the options.
add() {
	mkdir -p in && echo "the text of file $1" >"in/$1"
	if (($# > 1)); then dsver save "$DS" "in/$1" --to "$1" "${@:2}"; else dsver save "$DS" in --layout packed; fi
}

spoil() { printf X | dd of="$1" bs=1 seek=12 conv=notrunc status=none; }

# Rot that only reading shows.
rot_pack_of() {
	local pack
	pack=$(grep -rl "the text of file $1\$" "$DS/.dsver/_objects")
	cp -p "$pack" before && chmod u+w "$pack" && spoil "$pack" && touch -r before "$pack"
}

@test "appends gather their packs, also on pages that they do not change" {
	mkdir in && seq 100 | split -l 1 -d - in/
	dsver save "$DS" in --layout packed
	for n in $(seq 10 49); do add "$((n * 37 % 100))x" --append; done
	at_most "$(packs_in_use)" 13
	dsver load "$DS" out
	diff -r in out
}

@test "gathering keeps private files in private packs" {
	for n in $(seq 20); do
		mkdir -p in && (umask 077 && echo "secret number $n" >"in/secret$n")
		add "$n"
	done
	at_most "$(packs_in_use)" 14
	same "$(grep -rl secret "$DS/.dsver/_objects" --include='*.pack' | xargs stat -c %a | sort -u)" 400
	dsver load "$DS" out
	diff -r in out
}

@test "an append that would gather rot says so, and a save of the whole stores those bytes anew" {
	for n in $(seq 12); do add "$n"; done
	rot_pack_of 3
	refused 6 "is damaged" add 13 --append
	add 13
	dsver verify "$DS"
}

@test "a save tells what it has stored" {
	head -c 500000 /dev/urandom >model
	for layout in shared packed plain; do
		same "$(dsver save "$ROOT/$layout" model --layout "$layout" --json | jq '.stored / 10000 | floor')" 50
		same "$(dsver save "$ROOT/$layout" model --json | jq .stored)" 0
	done
}

on_terminal() { script -qec "$*" /dev/null </dev/null; }

@test "a terminal is told why a compressed file has shared nothing, and only then" {
	night() { echo "night $1" && head -c 1200000 /dev/urandom | base64; }
	mkdir in && night 1 | gzip -1 >in/dump-1.gz && night 1 >in/plain
	lacks "$(on_terminal dsver save "$DS" in --layout packed)" "shares nothing"
	night 2 >in/plain
	lacks "$(on_terminal dsver save "$DS" in)" "shares nothing"
	rm in/dump-1.gz && night 2 | gzip -1 >in/dump-2.gz
	contains "$(on_terminal dsver save "$DS" in)" "dump-2.gz shares nothing"
	night 3 | gzip -2 >in/dump-2.gz
	same "$(dsver save "$DS" in 2>&1 >/dev/null)" ""
}
