#!/usr/bin/env bats
# verify --repair mends versions in place.
load ../../helper

flip() {
	touch -r "$1" when && chmod u+w "$1"
	printf rotten | dd of="$1" bs=1 seek="${2-50}" conv=notrunc status=none
	chmod u-w "$1" && touch -r when "$1"
}
halve() { chmod u+w "$1" && truncate -s $(($(stat -c %s "$1") / 2)) "$1"; }
delete() { rm -f "$1"; }

largest() { find "$DS" -type f -printf '%s %p\n' | sort -n | tail -n 1 | cut -d ' ' -f 2-; }
objects() { find "$DS/.dsver/_objects" -name "*.$1" | sort; }
claims() { find "$DS/.dsver/_claims" -type f | wc -l; }
sums() { (cd "$DS" && find . -type f ! -path '*/_claims/*' -exec cksum {} + | sort -k 3); }
loads_as() { rm -rf out && dsver load "$DS" out "${@:2}" && diff -r "$1" out; }

table() {
	tree src day=2/small=2
	mkdir -p src/day=1 && head -c 400000 /dev/urandom >src/day=1/big
}

# noise SEED BYTES: the same on every run, since a sketch does not survive every edit of every file.
noise() { python3 -c "import random, sys; sys.stdout.buffer.write(random.Random($1).randbytes($2))"; }

# nights COUNT: a packed version of a table for each night, named $(on NIGHT), in the files N.
nights() {
	for night in $(seq "$1"); do
		rows "$night" >tonight && mv tonight "$night"
		dsver save "$DS" "$night" --layout packed --version "$(on "$night")"
	done
}

@test "each layout gets its very bytes back, from a mirror in another layout or from a folder" {
	table
	set -- shared packed plain
	for DS in "$ROOT"/{plain,shared,packed}/data; do
		dsver save "$DS" src --layout "$(basename "${DS%/*}")" --tag prod
		dsver copy "$DS" "$DS-mirror" --layout "$1"
		shift
		before=$(sums) victim=$(largest)
		for way in "flip $DS-mirror" "halve src" "delete $DS-mirror" "delete src"; do
			"${way% *}" "$victim"
			run -0 --separate-stderr dsver verify "$DS" --repair --from "${way#* }"
			same "$output" "mended	${victim#"$DS"/}"
			same "$(sums) $(claims)" "$before 0"
		done
		loads_as src --version prod
	done
}

@test "bytes are found by checksum: under another name, in a lone file, in another version" {
	table && mkdir other && cp src/day=1/big other/moved && head -c 400000 /dev/zero >other/decoy
	cp -r src wrong && flip wrong/day=1/big
	for DS in "$ROOT"/{plain,shared,packed}; do
		first=$(dsver save "$DS" src --layout "${DS##*/}") victim=$(largest)
		flip "$victim" && damaged=$(sums)
		run -6 dsver verify "$DS" --repair --from wrong
		contains "$output" "changed	$first/${DS##*/}/day=1/big"
		same "$(sums)" "$damaged"
		dsver verify "$DS" --repair --from wrong --from other
		flip "$victim"
		dsver verify "$DS" --repair --from other/moved
		dsver save "$DS" other --rewrite
		flip "$victim"
		dsver verify "$DS" --repair --version "$first"
		loads_as src --version "$first"
	done
}

@test "a dry run says what it would mend, writes nothing, and exits 6" {
	table
	for DS in "$ROOT"/{plain,shared,packed}; do
		dsver save "$DS" src --layout "${DS##*/}"
		flip "$(largest)" && damaged=$(sums)
		run -6 --separate-stderr dsver verify "$DS" --repair --from src --dry-run --json
		same "$(jq -r .problem <<<"$output")" "$(lines mendable changed)"
		same "$(sums)" "$damaged"
	done
	refused 2 '--from needs --repair' dsver verify "$DS" --from src
	refused 3 'does not exist' dsver verify "$DS" --repair --from nowhere
	refused 2 'where the repair runs' dsver verify "$DS" --repair --from ssh://host/src
}

@test "a lost marker or folder comes back, as private as it was" {
	table && chmod 700 src/day=1 && chmod 600 src/day=1/big
	modes() { (cd "$DS" && find . ! -path '*/_claims*' -printf '%m %p\n' | sort); }
	for DS in "$ROOT"/{plain,shared,packed}; do
		name=$(dsver save "$DS" src --layout "${DS##*/}") before=$(modes)
		rm -rf "${DS:?}/$name" "$DS/.dsver/_objects/day=1"
		dsver verify "$DS" --repair --from src --version "$name"
		same "$(modes)" "$before"
		rm -rf "${DS:?}/$name/${DS##*/}"/*
		dsver verify "$DS" --repair --from src --all
		victim=$(largest) && flip "$victim" && chmod 400 "$victim"
		dsver verify "$DS" --repair --from src
		same "$(stat -c %a "$victim")" 400
		loads_as src
	done
}

@test "plain versions that are mended together share a hard link again, and others stay apart" {
	table && sleep 0.05
	dsver save "$DS" src
	dsver save "$DS" src
	dsver save "$DS" src
	dsver copy "$DS" "$DS-mirror"
	flip "$(largest)"
	dsver verify "$DS" --repair --from "$DS-mirror"
	same "$(claims)" 1
	dsver verify "$DS" --repair --all
	same "$(stat -c %h "$DS"/*/data/day=1/big) $(claims)" "$(lines 2 2 1) 0"
}

@test "packs of chunks and of deltas are rebuilt for every version that uses them" {
	nights 3
	dsver copy "$DS" "$DS-mirror" --all --layout plain
	for pack in $(objects pack); do
		before=$(sums) && flip "$pack"
		dsver verify "$DS" --all --repair --from "$DS-mirror"
		same "$(sums)" "$before"
	done
	objects pack | xargs rm -f
	dsver verify "$DS" --repair --from "$DS-mirror"
	dsver verify "$DS" --repair --from "$DS-mirror" --all
	for night in 1 2 3; do dsver load "$DS" - --version "$(on "$night")" | cmp - "$night"; done
	run -0 dsver verify "$DS" --all
	same "$output $(claims)" " 0"
	size=$(stored_bytes) && rows 4 | put "$(cat)"
	at_most $(($(stored_bytes) - size)) $((size / 4))
}

@test "the anchor of a file that was moved and edited is found under its old name" {
	mkdir old new
	for n in 1 2 3; do
		noise "$n" 6000 | base64 >"old/$n"
		sed '40s/.*/edit/' "old/$n" >"new/moved-$n"
	done
	dsver save "$DS" old --layout packed
	dsver save "$DS" new
	dsver copy "$DS" "$DS-mirror" --all --layout shared
	dsver prune "$DS" --keep-last 1
	pack=$(largest)
	for way in "flip $DS-mirror" "delete $DS-mirror" "delete old"; do
		"${way% *}" "$pack"
		run -6 dsver verify "$DS" --repair --from new
		contains "$output" 'an edit of bytes that no source has'
		dsver verify "$DS" --repair --from new --from "${way#* }"
		loads_as new
	done
}

@test "an anchor whose own version is gone is found in a mirror" {
	nights 3
	dsver copy "$DS" "$DS-plain" --all --layout plain
	dsver copy "$DS" "$DS-packed" --all
	dsver prune "$DS" --keep-last 1
	dsver prune "$DS-packed" --keep-last 1
	pack=$(largest)
	for way in flip-plain flip-packed delete-plain delete-packed; do
		"${way%-*}" "$pack"
		run -6 dsver verify "$DS" --repair --from 3
		contains "$output" 'an edit of bytes that no source has'
		dsver verify "$DS" --repair --from "$DS-${way#*-}"
		dsver load "$DS" - | cmp - 3
	done
	objects pack | xargs rm -f
	dsver verify "$DS" --repair --from "$DS-packed"
	dsver load "$DS" - | cmp - 3
}

@test "such an anchor is found in an encrypted mirror too, which cuts its files in other places" {
	use_password
	nights 2
	# The key decides those places. With a few keys an edit moves one, and the anchor is not found.
	mkdir -p "$DS-sealed/.dsver"
	cp -r --no-preserve=mode "$PROJECT/tests/format-3/sealed-mirror/.dsver/_keys" "$DS-sealed/.dsver"
	dsver copy "$DS" "$DS-sealed" --all --layout encrypted
	dsver prune "$DS" --keep-last 1
	dsver prune "$DS-sealed" --keep-last 1
	flip "$(largest)"
	dsver verify "$DS" --repair --from "$DS-sealed"
	dsver load "$DS" - | cmp - 2
}

@test "a damaged manifest, which no repair mends, gets a hint that brings its version back" {
	first=$(put one --layout packed) && put two
	dsver copy "$DS" "$DS-mirror" --all
	flip "$DS/.dsver/_manifests/$first.jsonl" 0
	refused 6 "--version $first --force" dsver prune "$DS" --keep-last 5
	run -6 dsver verify "$DS" --all --repair --from "$DS-mirror"
	contains "$output" "no repair mends a manifest"
	dsver prune "$DS" --version "$first" --force
	dsver copy "$DS-mirror" "$DS" --version "$first"
	silent dsver verify "$DS" --all
}

@test "a pack that is mended in part keeps what was sound, and does not pass for whole" {
	mkdir src && for n in 1 2 3; do head -c 9000 /dev/urandom >"src/$n"; done
	first=$(dsver save "$DS" src --layout packed)
	mv src/3 three && dsver save "$DS" src
	delete "$(objects pack)"
	dsver verify "$DS" --repair --from src
	loads_as src
	run -6 dsver verify "$DS" --all
	contains "$output" "$first/data/3"
	dsver verify "$DS" --repair --all --from three
	mv three src/3 && loads_as src --version "$first"
	same "$(claims)" 0
}

@test "a damaged table needs no source, and a pack under another's name is put right" {
	mkdir a b && head -c 9000 /dev/urandom >a/f && head -c 9000 /dev/urandom >b/f
	dsver save "$DS" a --layout packed
	other=$(objects pack)
	dsver save "$DS" b
	pack=$(objects pack | grep -vF "$other") before=$(sums)
	flip "$pack" $(($(stat -c %s "$pack") - 40))
	dsver verify "$DS" --repair
	same "$(sums)" "$before"
	cp -f "$other" "$pack"
	run -6 dsver verify "$DS" --repair
	dsver verify "$DS" --repair --from b
	same "$(sums)" "$before"
}

@test "a page is made anew from a mirror's or a folder's files, or the repair says that it cannot" {
	mkdir src && seq 1000 4000 | split -l 50 - src/
	for DS in "$ROOT"/{shared,packed}; do
		dsver save "$DS" src --layout "${DS##*/}"
		cp -r src "new-${DS##*/}" && echo more >>"new-${DS##*/}/ab"
		dsver save "$DS" "new-${DS##*/}"
		dsver copy "$DS" "$DS-mirror" --all --layout plain
		before=$(sums)
		for source in "--from=$DS-mirror" "--from=src --from=new-${DS##*/}"; do
			objects page | xargs rm -f
			run -6 dsver verify "$DS" --all --repair
			contains "$output" 'cannot mend the page'
			# shellcheck disable=SC2086
			dsver verify "$DS" --all --repair $source
			same "$(sums) $(claims)" "$before 0"
		done
	done
}

@test "an archive is mended from a mirror" {
	table
	first=$(dsver save "$DS" src)
	put second
	dsver copy "$DS" "$DS-mirror" --all
	dsver prune "$DS" --keep-last 1 --archive
	for at in 0 200000; do
		flip "$(largest)" "$at"
		run -6 dsver verify "$DS" --all --repair --from src
		dsver verify "$DS" --all --repair --from "$DS-mirror"
		loads_as src --version "$first"
	done
}

@test "a mirror's archive is a source of files" {
	table
	dsver save "$DS" src --layout packed
	put second
	dsver copy "$DS" "$DS-mirror" --all
	dsver prune "$DS-mirror" --keep-last 1 --archive
	before=$(sums) && delete "$(largest)"
	dsver verify "$DS" --all --repair --from "$DS-mirror"
	same "$(sums)" "$before"
}

@test "-r mends each dataset from its namesake in the source" {
	table
	for DS in "$ROOT"/lake/{plain,packed}; do dsver save "$DS" src --layout "${DS##*/}"; done
	dsver copy -r "$ROOT/lake" "$ROOT/mirror"
	for DS in "$ROOT"/lake/{plain,packed}; do flip "$(largest)"; done
	run -0 --separate-stderr dsver verify -r "$ROOT/lake" --repair --from "$ROOT/mirror"
	same "$(cut -f 1,2 <<<"$output")" "$(lines "packed	mended" "plain	mended")"
}

@test "the hint of each command that meets damage mends it" {
	table && cp -r src twin
	for DS in "$ROOT/a b"/{plain,packed}; do
		first=$(dsver save "$DS" src --layout "${DS##*/}" --tag prod) victim=$(largest)
		dsver save "$DS" twin --rewrite
		for command in "verify --version prod" "load out --version prod --force" \
			"copy $ROOT/copy-${DS##*/} --version prod" "restore --version prod"; do
			halve "$victim"
			read -ra words <<<"$command"
			run -6 dsver "${words[0]}" "$DS" "${words[@]:1}"
			eval "$(sed -n "s/^hint: '\(dsver verify .* --repair\)' .*/\1/p" <<<"$output")"
			dsver "${words[0]}" "$DS" "${words[@]:1}"
		done
	done
}

@test "a deleted archive is warned of until it is copied back or given up, and a pruned one is not" {
	for day in 1 2 3 4 5 6; do made[day]=$(put "$day"); done
	dsver copy "$DS" "$ROOT/mirror" --all
	dsver prune "$DS" --keep-last 1 --archive
	for day in 1 5; do dsver prune "$DS" --archived --version "${made[day]}"; done
	same "$(dsver verify "$DS" --all 2>&1)" ""
	rm -f "$DS/.dsver/_archive/${made[3]}.tar.zst"
	contains "$(dsver verify "$DS" --all 2>&1)" "version ${made[3]} of $DS is gone"
	dsver copy "$ROOT/mirror" "$DS" --version "${made[3]}"
	same "$(dsver verify "$DS" --all 2>&1)" ""
	rm -rf "${DS:?}/${made[3]}" "$DS/.dsver/_manifests/${made[3]}.jsonl"
	refused 3 "${made[3]}" dsver prune "$DS" --version "${made[3]}"
	refused 3 2099 dsver prune "$DS" --version 2099-01-01T00.00.00.000Z --force
	dsver prune "$DS" --version "${made[3]}" --force --dry-run
	contains "$(dsver verify "$DS" --all 2>&1)" "is gone"
	same "$(dsver prune "$DS" --version "${made[3]}" --force)" "${made[3]}"
	same "$(dsver verify "$DS" --all 2>&1)" ""
	refused 3 "${made[3]}" dsver prune "$DS" --version "${made[3]}" --force
}

@test "an encrypted pack that cannot be mended is left as it is" {
	export DSVER_PASSWORD=secret
	table
	dsver save "$DS" src --layout encrypted
	flip "$(largest)" 5000
	before=$(sums)
	run -6 dsver verify "$DS" --all --repair
	lacks "$output" $'mended\t'
	same "$(sums)" "$before"
	dsver verify "$DS" --all --repair --from src
	loads_as src
}
