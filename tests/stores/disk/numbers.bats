#!/usr/bin/env bats
# Checkpoints in the packed layout, whose tensors are stored as numbers.
load ../../helper
load ../../mount

teardown() { end_mount; }

weights() { "$PROJECT/tests/tools/weights.py" "$@"; }
objects() { find "$DS/.dsver/_objects" -name "*.$1" | sort; }
packed_bytes() { cat /dev/null "$DS"/.dsver/_objects/*.pack 2>/dev/null | wc -c; }
format() { head -n 1 "$DS/.dsver/_manifests/$(dsver resolve "$DS").jsonl" | jq .format; }
loads_as() { rm -rf out && dsver load "$DS" out "${@:2}" && diff -r "$1" out; }

# costs KIB SOURCE [OPTION...]: a save adds at most so much. The usual model has 901 KiB, which take
# about 670 whole and 380 as differences.
costs() {
	local before
	before=$(packed_bytes)
	dsver save "$DS" "${@:2}" --layout packed || return
	at_most $((($(packed_bytes) - before) / 1024)) "$1"
}

flip() { chmod u+w "$1" && printf rotten | dd of="$1" bs=1 seek=$(($(wc -c <"$1") / 3)) conv=notrunc status=none; }
halve() { chmod u+w "$1" && truncate -s $(($(wc -c <"$1") / 2)) "$1"; }
delete() { rm -f "$1"; }

# mends HOW OBJECT SOURCE...
mends() {
	local source from=()
	for source in "${@:3}"; do from+=(--from "$source"); done
	"$1" "$2"
	run -6 dsver verify "$DS" --all
	dsver verify "$DS" --all --repair "${from[@]}"
	dsver verify "$DS" --all
}

@test "each kind of checkpoint is stored as differences, though its header grows and its name changes" {
	for kind in safetensors pt npz npy; do
		DS=$ROOT/$kind
		mkdir "$kind" && weights "$kind/epoch-9.$kind" 9 a:F32:600 b:F16:300
		costs 790 "$kind"
		rm "$kind"/* && weights "$kind/epoch-10.$kind" 10 a:F32:600 b:F16:300
		costs "$([[ $kind == npy ]] && echo 420 || echo 520)" "$kind"
		same "$(format)" 3
		loads_as "$kind"
	done
}

@test "frozen tensors cost nothing in shards that are cut anew, and unrelated ones no more than alone" {
	mkdir in
	weights in/model-1-of-1.safetensors 1 a:BF16:300:frozen b:F64:300:frozen c:BF16:100
	costs 620 in
	rm in/*
	weights in/model-1-of-2.safetensors 2 c:BF16:100 b:F64:300:frozen
	weights in/model-2-of-2.safetensors 2 a:BF16:300:frozen
	costs 35 in
	loads_as in
	weights other.safetensors 1 x:BF16:300 && sed -i '1s/"x"/"a"/' other.safetensors
	mv other.safetensors in/model-2-of-2.safetensors
	costs 190 in
}

@test "a folder that gathers checkpoints finds the last one, also by appends of files and streams" {
	mkdir all
	for epoch in 7 8 9 10; do
		weights model.safetensors "$epoch" w:BF16:200
		weights optimizer.pt "$epoch" m:BF16:200
		limit=$((epoch == 7 ? 130 : 65))
		for file in model.safetensors optimizer.pt; do
			name=${file/./-$epoch.} && cp "$file" "all/$name"
			DS=$ROOT/folder costs "$limit" all
			DS=$ROOT/files costs "$limit" "$file" --append --to "$name"
			DS=$ROOT/streams costs "$limit" - --append --to "$name" < <(cat "$file")
		done
	done
	for DS in "$ROOT"/{folder,files,streams}; do loads_as all; done
}

@test "a table of floats costs little when rows come and go, whatever its values" {
	for case in any:720:150 few:130:60 sparse:110:30; do
		IFS=: read -r values whole change <<<"$case"
		DS=$ROOT/$values
		weights table.npy "$values" 0 12000 && costs "$whole" table.npy
		weights table.npy "$values" 0 12100 && costs 20 table.npy
		weights table.npy "$values" 100 12200 5000 && costs "$change" table.npy
		dsver load "$DS" - | cmp - table.npy
	done
}

@test "token ids in a file of PyTorch's stay in format 2, and are found again after a shift" {
	weights ids.pt tokens 0 32000 && costs 700 ids.pt
	weights ids.pt tokens 6000 32000 && costs 100 ids.pt
	same "$(format)" 2
	dsver load "$DS" - | cmp - ids.pt
}

@test "a version has format 3 just while it has numbers, also on a page that an append keeps" {
	many in 40 && rows 0 >in/dump
	dsver save "$DS" in --layout packed
	same "$(format)" 2
	weights in/a.safetensors 1 w:BF16:50
	dsver save "$DS" in
	for name in y z; do put "$name" --append --to "$name"; done
	same "$(format)" 3
	rm in/a.safetensors
	dsver save "$DS" in
	same "$(format)" 2
}

@test "packs of anchors and of differences are mended from a mirror, a plain copy or folders" {
	mkdir 1 2 && weights 1/model.pt 1 && weights 2/model.pt 2
	dsver save "$DS" 1 --layout packed && anchors=$(objects pack)
	dsver save "$DS" 2 && deltas=$(find "$DS" -name '*.pack' ! -path "$anchors" -size +100k | head -n 1)
	dsver copy "$DS" mirror --all
	dsver copy "$DS" plain --all --layout plain
	dsver prune "$DS" --keep-last 1
	for pack in "$anchors" "$deltas"; do
		mends flip "$pack" mirror
		mends halve "$pack" plain
		mends delete "$pack" 1 2
	done
	loads_as 2
}

@test "a lost list comes back, and so does the page of a table whose rows have shifted" {
	mapfile -t model < <(seq -f 't%g:BF16:2' 900)
	for night in 1 2 3; do
		many "$night" 40
		weights "$night/table.npy" any $((night * 700)) $((night * 700 + 16000)) 9000
		weights "$night/weights.safetensors" "$((night / 2))" "${model[@]}"
		dsver save "$DS" "$night" --layout packed
	done
	[[ $(objects list) && $(objects page) ]]
	for object in $(objects list) $(objects page); do mends delete "$object" 1 2 3; done
	loads_as 3
}

@test "checkpoints outlive their anchors' version, in a restore, a mirror and an archive" {
	for epoch in 1 2 3; do
		weights "$epoch" "$epoch" && dsver save "$DS" "$epoch" --layout packed --version "$(on "$epoch")"
	done
	dsver restore "$DS" --version "$(on 2)"
	same "$(format)" 3
	dsver copy "$DS" mirror --all
	at_most "$(DS=mirror packed_bytes)" "$(packed_bytes)"
	dsver prune "$DS" --keep-last 1 --archive
	dsver verify "$DS" --all
	dsver load "$DS" - | cmp - 2
	dsver load mirror - --version "$(on 3)" | cmp - 3
	dsver restore "$DS" --version "$(on 3)"
	dsver load "$DS" - | cmp - 3
}

@test "the manual's script recovers differences of each width" {
	mkdir in
	for epoch in 1 2; do
		weights in/model.safetensors "$epoch" a:BF16:8 b:F16:8 c:F32:8 d:F64:8 e:F32:4:frozen
		dsver save "$DS" in --layout packed
	done
	manual_text dsver-layouts.7 "Getting the data out" >recover.sh
	PATH=${PATH//$BUILD/} sh recover.sh "$DS" "$(dsver resolve "$DS")" recovered
	diff -r in recovered
}

@test "a mount reads any part of a checkpoint, and fails if its anchors are another model's" {
	BATS_TEST_TMPDIR=$PWD mount_setup
	mkdir in
	for epoch in 5 1; do
		DS=$ROOT/$epoch && weights in/model "$epoch" && dsver save "$DS" in --layout packed
	done
	anchors=$(objects pack)
	weights in/model 2 && dsver save "$DS" in
	start_mount "$DS"
	for at in 700001 262000 3 614000; do cmp -i "$at" -n 5000 in/model mnt/model; done
	stop_mount
	cp -f "$(DS=$ROOT/5 objects pack)" "$anchors"
	HOME=$PWD/elsewhere start_mount "$DS"
	run -2 cmp -i 300000 -n 5000 in/model mnt/model
	contains "$output" "Input/output error"
}
