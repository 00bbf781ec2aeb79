#!/usr/bin/env bats
# Damage that any command has found is remembered, and no later version takes it on.
load ../../helper

# rot FILE [OFFSET]: changes bytes as a bad disk does, keeping the size and the time.
rot() {
	touch -r "$1" when && chmod u+w "$1"
	printf rotten | dd of="$1" bs=1 seek="${2-5000}" conv=notrunc status=none
	chmod u-w "$1" && touch -r when "$1"
}

largest() { find "$DS" -type f -printf '%s %p\n' | sort -n | tail -n 1 | cut -d ' ' -f 2-; }

records() { find "$DS/.dsver/_claims" -name 'damaged-*' | wc -l; }

# A table with one large file. Its hash is cached, so that a save need not read the stored copy.
table() {
	tree src day=2/small=2
	mkdir -p src/day=1 && head -c 20000 /dev/urandom >src/day=1/big
	sleep 0.05
}

loads_as() { rm -rf out && dsver load "$DS" out "${@:2}" && diff -r "$1" out; }

@test "what verify, a load or a copy has found damaged, a save stores anew" {
	table
	for DS in "$ROOT"/{plain,shared,packed}/{verify,load,copy}; do
		dsver save "$DS" src --layout "$(basename "${DS%/*}")"
		rot "$(largest)"
		case ${DS##*/} in
		verify) run -6 dsver verify "$DS" ;;
		load) run -6 dsver load "$DS" - --file day=1/big ;;
		copy) run -6 dsver copy "$DS" "$DS-other" ;;
		esac
		same "$(records)" 1
		dsver save "$DS" src
		loads_as src
	done
}

@test "an append or a restore that would have to keep damaged bytes exits 6, and moves no tag" {
	table
	for DS in "$ROOT"/{plain,shared,packed}; do
		first=$(dsver save "$DS" src --layout "${DS##*/}" --tag prod)
		rot "$(largest)"
		run -6 dsver verify "$DS"
		refused 6 day=1/big put 3 --append --to day=3/new
		refused 6 day=1/big dsver restore "$DS" --version latest --tag prod --if-changed
		same "$(dsver list-versions "$DS") $(dsver resolve "$DS" --version prod)" "$first $first"
		put mended --overwrite-partitions --to day=1/big
		same "$(contents)" "$(lines day=1/big=mended day=2/small=2)"
	done
}

@test "an append moves the sound files out of a damaged pack, and off the pages that name it" {
	mkdir -p src/day={1,2} && seq 100 | split -l 1 - src/day=2/ && head -c 20000 /dev/urandom >src/day=1/big
	dsver save "$DS" src --layout packed
	pack=$(largest) && rot "$pack"
	run -6 dsver verify "$DS"
	put 1 --overwrite-partitions --to day=1/big
	dsver prune "$DS" --keep-last 1
	test ! -e "$pack"
	same "$(records)" 0
	printf 1 >src/day=1/big
	loads_as src
}

@test "a chunk that a save has found damaged does not come back under another name" {
	mkdir src && for n in 1 2 3 4 5; do head -c 20000 /dev/urandom >"src/f$n"; done
	first=$(dsver save "$DS" src --layout packed)
	rot "$(largest)" 90000
	contains "$(dsver save "$DS" src --checksum 2>&1)" "cannot be used"
	mv src/f5 src/g5
	dsver save "$DS" src
	loads_as src
	refused 6 f5 dsver restore "$DS" --version "$first"
}

@test "a restore sees that its objects are there, though nothing has been recorded" {
	for DS in "$ROOT"/{shared,packed}; do
		old=$(put "$(seq 1000)" --layout "${DS##*/}")
		rm -f "$(largest)"
		new=$(put newer --tag prod --rewrite)
		refused 6 missing dsver restore "$DS" --version "$old" --tag prod
		same "$(dsver resolve "$DS") $(dsver resolve "$DS" --version prod)" "$new $new"
	done
}

@test "a damaged page is not named again" {
	mkdir -p src/day=1 && seq 400 | split -l 1 - src/day=1/
	version=$(dsver save "$DS" src --layout shared)
	rot "$DS/.dsver/_objects/$(jq -r 'select(.first).at' "$DS/.dsver/_manifests/$version.jsonl" | head -n 1)" 20
	run -6 dsver verify "$DS"
	refused 6 page put 2 --append --to day=2/new
	dsver save "$DS" src
	loads_as src
}

@test "a record goes when its object is found sound, or goes, and not before" {
	table
	for DS in "$ROOT"/{plain,shared,packed}; do
		dsver save "$DS" src --layout "${DS##*/}"
		object=$(largest) && cp -pf "$object" good && rot "$object"
		run -6 dsver verify "$DS"
		dsver prune "$DS" --leftovers
		same "$(records)" 1
		cp -pf good "$object"
		dsver verify "$DS" --all
		same "$(records)" 0

		rm -f "$object"
		run -6 dsver verify "$DS"
		same "$(records)" 1
		# The first save renews the record, perhaps in the tick of its own manifest.
		dsver save "$DS" src
		sleep 0.02 && dsver save "$DS" src
		dsver prune "$DS" --keep-last 1
		same "$(records)" 0
	done
}

@test "a reader that may not write reports damage as ever" {
	table
	dsver save "$DS" src --layout shared
	rot "$(largest)" && chmod a-w "$DS/.dsver/_claims"
	refused 6 "do not match" unprivileged dsver load "$DS" out
	same "$(records)" 0
}

@test "a pack in another's place fails verify --all and is not saved on, however alike they are" {
	for DS in "$ROOT"/{verify,save}; do
		head -c 9000 /dev/urandom >one && head -c 9000 /dev/urandom >other
		dsver save "$DS" other --layout packed && other=$(echo "$DS"/.dsver/_objects/*.pack)
		dsver save "$DS" one && one=$(find "$DS/.dsver/_objects" -name '*.pack' ! -path "$other")
		cp -pf "$other" "$one"
	done
	run -6 dsver verify "$ROOT/verify" --all
	dsver save "$DS" one --checksum
	dsver load "$DS" - | cmp - one
}

@test "verify --all reads the files of packs that have no label" {
	DS=$PWD/mixed && cp -r --no-preserve=mode "$PROJECT/tests/format-2/mixed" .
	dsver verify "$DS" --all
	mapfile -t packs < <(find "$DS" -name '*.pack' -printf '%s %p\n' | sort -n | cut -d ' ' -f 2)
	cp -f "${packs[-1]}" "${packs[0]}"
	run -6 dsver verify "$DS" --all
}

@test "a copy shares no inode with its source, and its own versions still share theirs" {
	table
	for layout in plain shared; do
		dsver save "$layout" src --layout "$layout" && dsver save "$layout" src
		DS=$layout-mirror
		dsver copy "$layout" "$DS" --all
		same "$(find "$DS" -type f -size +30 -printf '%i\n' | sort -u | wc -l)" 1
		silent find "$layout" -samefile "$(largest)"
	done
}

@test "versions that are copied in behind the latest share with their neighbours" {
	table
	for n in 1 2 3 4; do echo "$n" >src/n && dsver save source src --layout packed; done
	head -c 20000 /dev/urandom >src/day=1/big && dsver save source src
	dsver copy source "$DS" && dsver copy source "$DS" --all
	at_most "$(stored_bytes)" 50000
}

@test "--if-changed takes a file or a folder that has been closed for a change" {
	umask 022
	tree src dir/a=1
	first=$(dsver save "$DS" src)
	for closed in src/dir/a src/dir; do
		chmod go= "$closed"
		next=$(dsver save "$DS" src --if-changed)
		[[ $next != "$first" ]]
		same "$(stat -c %A "$DS/$next/data/${closed#src/}" | cut -c 5-)" ------
		first=$next
	done
	same "$(dsver save "$DS" src --if-changed)" "$first"
}

@test "a mirror that is known to be damaged says so on every run, until the hint is followed" {
	table
	for layout in plain shared packed; do
		DS=$ROOT/$layout-mirror
		version=$(dsver save "$ROOT/$layout" src --layout $layout)
		dsver copy "$ROOT/$layout" "$DS" --all
		rot "$(largest)"
		run -6 dsver verify "$DS"
		for _ in 1 2; do refused 6 "but it is damaged" dsver copy "$ROOT/$layout" "$DS" --all; done
		eval "$(sed -n "s/^hint: '\(.*\)' mends it$/\1/p" <<<"$stderr")"
		same "$(dsver list-versions "$DS")" "$version"
		silent dsver copy "$ROOT/$layout" "$DS" --all
		loads_as src
	done
}

@test "damage that was found in a plain file is not named again as a shared object" {
	table
	first=$(dsver save "$DS" src --layout plain)
	dsver save "$DS" src --layout shared
	rot "$(largest)"
	run -6 dsver verify "$DS" --version "$first"
	cp -a "$DS" "$ROOT/before"
	refused 6 day=1/big put 3 --append --to day=3/new
	rm -rf "$DS" && mv "$ROOT/before" "$DS"
	dsver save "$DS" src
	loads_as src
}

@test "a mirror whose files are links to its source's makes no more such links" {
	table
	for layout in plain shared; do
		DS=$ROOT/$layout-mirror
		dsver save "$ROOT/$layout" src --layout $layout
		dsver copy "$ROOT/$layout" "$DS" --all
		original=$(DS=$ROOT/$layout largest)
		ln -f "$original" "$(largest)"
		dsver save "$ROOT/$layout" src
		dsver copy "$ROOT/$layout" "$DS" --all
		rot "$original"
		loads_as src
	done
}
