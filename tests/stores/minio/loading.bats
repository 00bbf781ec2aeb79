#!/usr/bin/env bats
# Loads that are cut off, and how much of them has to be fetched again.
load common

setup() { standard_setup; }

@test "a retry asks only for the bytes that a broken reply lacked, while the link makes headway" {
	head -c 3000000 /dev/urandom >big
	storetool put "$ROOT/big" <big
	start_proxy --fault cut,times=4
	DSVER_RETRIES=1 storetool get "$ROOT/big" | cmp - big
	same "$(requests ' cut') $(bytes_received)" "4 3000000"
	start_proxy --fault cut
	DSVER_RETRIES=1 refused 2 "cannot read" storetool get "$ROOT/big"
}

@test "a retry never joins parts of two files" {
	for new in NEW-NEW-NEW-NEW- NEW; do
		plant "$ROOT/file" old.old.old.old.
		start_proxy --fault cut,nth=1 --fault "hold=$PWD/$new,nth=2"
		storetool get "$ROOT/file" >got 3>&- &
		eventually test -e "$new.held"
		directly plant "$ROOT/file" "$new"
		touch "$new"
		wait $!
		same "$(<got)" "$new"
	done
}

MIB=1048576

# cut_when CONDITION COMMAND...: such requests are reset, and the command fails for it.
cut_when() {
	start_proxy --fault "reset,$1"
	DSVER_RETRIES=0 refused 7 "running the command again goes on" "${@:2}"
}

# cut_off BYTES COMMAND...: the link dies once so much has come.
cut_off() { cut_when "after=$1" "${@:2}"; }

# cut_at OFFSET COMMAND...: for the ranges of one file, which may overtake each other.
cut_at() { cut_when "match=^range: bytes=$1-" "${@:2}"; }

# fetches BYTES COMMAND...: it succeeds with at most so many, and leaves no folder of its own.
fetches() {
	start_proxy
	"${@:2}"
	at_most "$(bytes_received)" "$1"
	same "$(find . -name '.dsver-*')" ""
	stop_proxy
}

# Eight files of 1 MiB.
some_files() { mkdir src && head -c 8M /dev/urandom | split -b 1M - src/; }

@test "a large file that is cut off goes on where it was, in every layout and for a foreign version" {
	head -c 40M /dev/urandom >big
	storetool put "$ROOT/foreign/$(on 1)/foreign" <big
	for kind in plain packed foreign; do
		[[ $kind == foreign ]] || dsver save "$ROOT/$kind" big --layout "$kind"
		if [[ $kind == packed ]]; then
			cut_off $((27 * MIB)) dsver load "$ROOT/$kind" out -j 1
		else
			cut_at $((28 * MIB)) dsver load "$ROOT/$kind" out
		fi
		test ! -e out
		same "$(stat -c %a .dsver-load-* .dsver-load-*/journal | xargs)" "700 600"
		fetches $((14 * MIB)) dsver load "$ROOT/$kind" out
		cmp big out
		rm out
	done

	cut_at $((8 * MIB)) dsver load "$ROOT/foreign" out
	printf other | dd of=big conv=notrunc status=none
	directly storetool put "$ROOT/foreign/$(on 1)/foreign" <big
	fetches $((41 * MIB)) dsver load "$ROOT/foreign" out
	cmp big out
}

@test "a load, an update and a pull go on from each other's work, also after kill -9" {
	some_files
	dsver save "$DS" src --layout shared
	dsver pin "$DS" out
	start_proxy --fault "kill=$PWD/pid,after=$((4 * MIB))"
	run -137 killable pid dsver load "$DS" out -j 1
	fetches $((5 * MIB)) dsver pull
	diff -r src out
	rm -r out

	cut_off $((4 * MIB)) dsver pull
	test ! -e out
	fetches $((5 * MIB)) dsver load "$DS" out
	diff -r src out

	rm -r src && some_files && dsver save "$DS" src
	cut_off $((4 * MIB)) dsver load "$DS" out --update
	silent directly dsver status "$DS" out
	directly dsver save "$ROOT/other" out
	same "$(directly dsver load "$ROOT/other" - | tar t | wc -l)" 8
	fetches $((5 * MIB)) dsver load "$DS" out --update
	diff -r src out
}

@test "a load into the current directory goes on after a signal, and a small one leaves nothing" {
	some_files
	dsver save "$DS" src
	mkdir out && cd out
	start_proxy --fault "hold=$BATS_TEST_TMPDIR/go,after=$((5 * MIB))"
	dsver load "$DS" . -j 1 2>../said 3>&- &
	loader=$!
	eventually test -e "$BATS_TEST_TMPDIR/go.held"
	kill "$loader"
	exits 143 "$loader"
	contains "$(<../said)" "rm -r $PWD/.dsver-update"
	fetches $((4 * MIB)) dsver load "$DS" .
	diff -r ../src .
	cd ..

	start_proxy --fault "reset,after=$MIB"
	DSVER_RETRIES=0 run -7 dsver load "$DS" small --include 'a[abc]' -j 1
	lacks "$output" "goes on"
	same "$(find . -name '.dsver-*')" ""
}

@test "what was left is used only where it is right for the version that is loaded now" {
	some_files
	dsver save "$DS" src
	cut_off $((6 * MIB)) dsver load "$DS" out -j 1
	left=$(echo .dsver-load-*/new-*)
	printf wrong | dd of="$left/aa" conv=notrunc status=none
	cp src/ab outside && ln -sf "$PWD/outside" "$left/ab"
	head -c 1M /dev/urandom >src/ac
	chmod +x src/ad
	rm src/ae && tree src ae/file=1
	directly dsver save "$DS" src
	fetches $((6 * MIB + 9999)) dsver load "$DS" out
	diff -r src out
	cmp outside src/ab
	test -x out/ad -a ! -L out/ab
}

@test "a link in the place of what was left is not followed, and two loads do not share a folder" {
	some_files
	dsver save "$DS" src
	cut_off $((6 * MIB)) dsver load "$DS" out -j 1
	left=$(echo .dsver-load-*)
	mv "$left" moved && ln -s moved "$left"
	before=$(find moved | sort)
	fetches $((9 * MIB)) dsver load "$DS" out
	same "$(find moved | sort)" "$before"

	rm -r out
	start_proxy --fault "hold=$PWD/go,after=$((5 * MIB))"
	dsver load "$DS" out -j 1 3>&- &
	first=$!
	eventually test -e go.held
	directly dsver load "$DS" out
	diff -r src out
	rm -r out
	touch go && wait "$first"
	diff -r src out
	same "$(find . -name '.dsver-*')" ""
}

@test "what another user has left is neither used nor touched" {
	((EUID == 0)) || skip "only root can give a folder away"
	some_files
	dsver save "$DS" src
	cut_off $((6 * MIB)) dsver load "$DS" out -j 1
	chown 65534 .dsver-load-*
	before=$(find .dsver-load-* | sort)
	start_proxy
	dsver load "$DS" out
	diff -r src out
	(($(bytes_received) > 8 * MIB))
	same "$(find .dsver-load-* | sort)" "$before"
}

@test "a start that was fetched while the store had it wrong is fetched again, and blames nobody" {
	head -c 16M /dev/urandom >big
	version=$(dsver save "$DS" big)
	{ printf wrong && tail -c +6 big; } | storetool put "$DS/$version/data"
	cut_off $((4 * MIB)) dsver load "$DS" out -j 1
	directly storetool put "$DS/$version/data" <big
	fetches $((29 * MIB)) dsver load "$DS" out
	cmp big out
	same "$(stored "$DS/.dsver/_claims")" ""
}
