#!/usr/bin/env bats
# The encrypted layout: what it refuses, and what tampering comes to.
load ../../helper

setup() { standard_setup && use_password; }

objects() { find "$DS/.dsver/_objects" -name "*.$1" | sort; }
manifest() { echo "$DS/.dsver/_manifests/$1.jsonl"; }
snapshot() { find "$ROOT" -printf '%p %s %T@\n' | sort; }
loads_as() { rm -rf out && dsver load "$DS" out "${@:2}" && diff -r "$1" out; }

# flip OFFSET FILE: prints the file with one byte changed. A negative offset counts from the end.
flip() {
	local at=$(($1 < 0 ? $(wc -c <"$2") + $1 : $1))
	head -c "$at" "$2"
	tail -c +$((at + 1)) "$2" | head -c 1 | LC_ALL=C tr '\0-\377' '\1-\377\0'
	tail -c +$((at + 2)) "$2"
}

@test "the library and age read each other's files, at the ends of pieces too" {
	age-keygen -o identity
	age-keygen -o other
	for size in 0 1 65535 65536 65537 131072 600000; do
		head -c "$size" /dev/urandom >clear
		age -r "$(age-keygen -y other)" -r "$(age-keygen -y identity)" clear >theirs
		agetool open identity <theirs >back && cmp back clear
		agetool seal identity name <clear >ours
		age -d -i identity ours >back && cmp back clear
	done
}

@test "a password may be in a file or a pipe, and no command that dsver runs gets it" {
	dsver save "$DS" --layout encrypted --exec -- env
	printf '\xEF\xBB\xBF%s\r\n' "$DSVER_PASSWORD" >password
	refused 2 "both" env DSVER_PASSWORD_FILE=password dsver load "$DS" -
	unset DSVER_PASSWORD
	lacks "$(DSVER_PASSWORD_FILE=password dsver load "$DS" -)" sesame
	DSVER_PASSWORD_FILE=/dev/stdin dsver save "$DS" --exec -- env < <(cat password)
	lacks "$(DSVER_PASSWORD_FILE=password dsver load "$DS" -)" DSVER_PASSWORD
	refused 5 "cannot read the password" env DSVER_PASSWORD_FILE=absent dsver load "$DS" -
}

@test "a password's pipe keeps what follows its line, and is closed to other programs" {
	{ echo "$DSVER_PASSWORD" && seq 2000; } >both
	no_password env DSVER_PASSWORD_FILE=/dev/stdin dsver save "$DS" - --layout encrypted < <(cat both)
	dsver load "$DS" - | cmp - <(seq 2000)
	no_password env DSVER_PASSWORD_FILE=/dev/fd/7 dsver save "$DS" --exec -- \
		sh -c 'cat <&7 || echo closed' 7< <(cat both)
	same "$(dsver load "$DS" -)" closed
}

@test "a first save that fails keeps its key, and the hint frees it from a mistyped password" {
	run -1 env DSVER_PASSWORD=mistyped dsver save "$DS" --layout encrypted --exec -- false
	refused 5 "delete .dsver/_keys" put one --layout encrypted
	rm -r "$DS/.dsver/_keys"
	put one --layout encrypted
	DSVER_PASSWORD=mistyped refused 5 "is wrong" put two --layout encrypted
	lacks "$stderr" delete
}

@test "clear data and encrypted datasets do not mix" {
	echo secret >file
	refused 5 "no password" no_password dsver save "$DS" file --layout encrypted
	refused 2 "needs a --layout" dsver save "$DS" file
	[[ ! -e $DS ]]
	dsver save "$DS" file --layout encrypted
	dsver save "$ROOT/clear" file --layout packed
	before=$(snapshot)
	for layout in plain shared packed; do
		refused 2 "no other layout" dsver save "$DS" file --layout "$layout"
		refused 2 "no other layout" dsver restore "$DS" --version latest --layout "$layout"
	done
	refused 2 "no other layout" dsver save "$DS" file --delta-lake
	refused 4 "in place" dsver save "$ROOT/clear" file --layout encrypted
	refused 2 "name a --layout" dsver copy "$DS" "$ROOT/clear"
	same "$(snapshot)" "$before"
	dsver copy "$DS" "$ROOT/copy"
	refused 5 "is encrypted" no_password dsver load "$ROOT/copy" -
	dsver copy "$DS" "$ROOT/opened" --layout plain
	same "$(no_password dsver load "$ROOT/opened" -)" secret
}

@test "first saves that race agree on one key" {
	echo secret >file
	together 6 dsver save "$DS" file --layout encrypted
	same "$(stored "$DS/.dsver/_keys" | wc -l) $(dsver list-versions "$DS" | wc -l)" "1 6"
	dsver verify "$DS" --all
}

@test "an object that is changed, cut, extended, swapped or forged gives no byte" {
	head -c 200000 /dev/urandom >file
	put other --layout encrypted
	other=$(objects pack)
	dsver save "$DS" file
	pack=$(objects pack | grep -vF "$other") && cp "$pack" sound
	head=$(($(grep -abm 1 '^--- ' sound | cut -d : -f 1) + 64))
	age-keygen -o stranger
	typing "age -d -o identity '$DS'/.dsver/_keys/*.age"
	age -d -i identity sound >bad.clear
	for at in 40 $((head - 20)) $((head - 1)) 1000 150000; do flip "$at" sound >"bad.$at"; done
	for end in 0 "$head" $((head + 65552)) 150000; do head -c "$end" sound >"bad.cut$end"; done
	cp "$other" bad.swapped
	agetool seal stranger "${pack##*/}" <bad.clear >bad.forged
	agetool seal identity "${other##*/}" <bad.clear >bad.renamed
	for bad in bad.*; do
		cp -f "$bad" "$pack"
		refused 6 "" dsver load "$DS" out
		[[ ! -e out ]]
		run -6 sh -c 'dsver load "$DS" - >start'
		cmp -n "$(wc -c <start)" start file
	done
	{ cat sound && echo tail; } >bad.tail
	flip -1 sound >bad.padding
	for bad in bad.tail bad.padding; do
		cp -f "$bad" "$pack"
		run -6 dsver verify "$DS" --all
	done
	cp -f sound "$pack"
	loads_as file
}

@test "a page that is changed is damage" {
	mkdir in && touch in/{1..20}
	dsver save "$DS" in --layout encrypted
	for page in $(objects page); do flip -20 "$page" >bad && cp -f bad "$page"; done
	refused 6 "not as it was encrypted" dsver load "$DS" out
}

@test "a manifest that is changed, swapped or forged is damage" {
	old=$(put old --layout encrypted) new=$(put new)
	cp "$(manifest "$new")" sound
	jq -c . sound >"$(manifest "$new")"
	same "$(dsver load "$DS" -)" new
	for edit in '.token = "0123456789abcdef"' ".parent = \"$(on 1)\"" '.written = 1' '.message = "x"' \
		'.layout = "packed"' 'del(.sealed)' 'del(.layout)' 'del(.payload)' 'del(.token)' \
		'del(.parent)'; do
		jq -c "if .type then $edit else . end" sound >"bad.$edit"
	done
	for edit in '.[:-4]' '.[:-40] + "AAAAAAAA" + .[-32:]' '""' '"?"'; do
		jq -c "if .age then .age |= ($edit) else . end" sound >"bad.$edit"
	done
	head -n 1 sound >bad.cut
	cp "$(manifest "$old")" bad.swapped
	{ head -n 1 sound && tail -n +2 bad.swapped; } >bad.grafted
	DS=$ROOT/other/data put forged --layout encrypted --version "$new"
	cp "$ROOT/other/data/.dsver/_manifests/$new.jsonl" bad.forged
	DS=$ROOT/clear/data put forged --layout packed --version "$new"
	cp "$ROOT/clear/data/.dsver/_manifests/$new.jsonl" bad.clear
	cp "$ROOT"/{other,clear}/data/.dsver/_objects/* "$DS/.dsver/_objects"
	for bad in bad.*; do
		echo "$bad"
		cp -f "$bad" "$(manifest "$new")"
		refused 6 "" dsver load "$DS" -
	done
	cp -f sound "$(manifest "$new")"
	same "$(dsver load "$DS" -)" new
	kedro 2099-01-01T00.00.00.000Z forged
	refused 6 "is not" dsver load "$DS" -
}

@test "a key record that is changed, swapped or lost opens nothing, and nothing is written" {
	put secret --layout encrypted
	DS=$ROOT/other put other --layout encrypted
	key=$DS/.dsver/_keys/0000000000000000.age && cp "$key" sound
	sed '2s/ 2$/ 3/' sound >5.work
	sed '2s/ 2$/ 40/' sound >6.work
	flip -1 sound >6.changed
	head -c -1 sound >6.cut
	: >6.empty
	cp "$ROOT/other/.dsver/_keys/"*.age 6.swapped
	for bad in [56].* 6.lost; do
		echo "$bad"
		rm -f "$key" && [[ $bad == 6.lost ]] || cp "$bad" "$key"
		refused "${bad%.*}" "" dsver load "$DS" -
		[[ $bad == 5.* ]] || contains "$(dsver verify "$DS" --all --repair 2>&1)" .dsver/_keys
		before=$(stored)
		refused "${bad%.*}" "" put more
		refused "${bad%.*}" "" put more --layout encrypted
		same "$(stored)" "$before"
	done
}

@test "a save goes on past a damaged manifest, and the hint frees one that looks like a wrong key" {
	spoil() { jq -c "if .age then .age |= .[:$2] + \"AAAAAAAA\" + .[$2 + 8:] else . end" "$1" >bad && cp -f bad "$1"; }
	spoil "$(manifest "$(put first --layout encrypted)")" 400
	spoil "$(manifest "$(put second)")" 60
	put third
	same "$(dsver load "$DS" -)" third
	DS=$ROOT/other
	only=$(put first --layout encrypted) && spoil "$(manifest "$only")" 60
	refused 6 "--version $only --force" put second
	dsver prune "$DS" --version "$only" --force
	put second
}

@test "deltas, numbers, appends and pins work as in the packed layout" {
	size() { cat /dev/null "$DS"/.dsver/_objects/* 2>/dev/null | wc -c; }
	# The key decides where files are cut, and so what their edits cost.
	mkdir -p in "$ROOT/encrypted/.dsver"
	cp -r --no-preserve=mode "$PROJECT/tests/format-3/sealed-mirror/.dsver/_keys" "$ROOT/encrypted/.dsver"
	for layout in packed encrypted; do
		DS=$ROOT/$layout
		for night in 1 2; do
			rows "$night" >in/dump
			"$PROJECT/tests/tools/weights.py" in/model.safetensors "$night"
			dsver save "$DS" in --layout "$layout"
		done
		sizes+=("$(size)")
	done
	at_most "${sizes[1]}" $((sizes[0] * 108 / 100))
	loads_as in
	put more --to day=2/rows --append
	tree in day=2/rows=more
	loads_as in
	dsver pin "$DS" pinned
	rm -rf pinned
	refused 5 "is encrypted" no_password dsver pull
	dsver pull
	diff -r in pinned
}
