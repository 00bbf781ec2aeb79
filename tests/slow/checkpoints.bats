#!/usr/bin/env bats
# A model's checkpoints as the real libraries write them, in the packed layout.
# needs: torch pytorch-cpu safetensors numpy packaging
load ../helper

setup_file() {
	cd "$BATS_FILE_TMPDIR" && "$TEST_TOOLS/torch/bin/python" "$BATS_TEST_DIRNAME/checkpoints.py"
}

setup() {
	standard_setup
	cp -r "$BATS_FILE_TMPDIR"/[12] .
}

# Each way saves the file $1 of the epoch $2, and sees that it comes back.
as_file() {
	cp "$2/$1" "epoch-$2-$1"
	dsver save "$DS" "epoch-$2-$1" --layout packed
	dsver load "$DS" - | cmp - "$2/$1"
}

as_stream() {
	dsver save "$DS" - --layout packed < <(cat "$2/$1")
	dsver load "$DS" - | cmp - "$2/$1"
}

# second_costs PERCENT WAY FILE...: at most so much of what zstd makes of it.
second_costs() {
	local file before
	for file in "${@:3}"; do
		echo "$2 $file"
		DS=$ROOT/$2-$file
		"$2" "$file" 1
		before=$(stored_bytes)
		"$2" "$file" 2
		at_most $((100 * ($(stored_bytes) - before) / $(zstd -c "2/$file" | wc -c))) "$1"
	done
}

# The wider the numbers, the more of their bits are noise. Nothing is gained inside deflate.
every_format() {
	second_costs 35 "$1" {bf16,f16}.{safetensors,pt} f16.{npy,npz}
	second_costs 65 "$1" f32.{safetensors,pt,npy,npz}
	second_costs 83 "$1" f64.{safetensors,pt,npy,npz} training.pt
	second_costs 101 "$1" deflated-f{16,32,64}.npz
}

@test "the second checkpoint costs much less than with zstd, though it has another name" {
	every_format as_file
}

@test "so does one that comes as a stream" {
	every_format as_stream
}

@test "a tree of checkpoints in every format" {
	# Others would share their bytes with these. Two of these share their tensors' names.
	find 1 2 -type f -regextype egrep ! -regex '.*/((bf16|f32).safetensors|f16.pt|f64.npy)' -delete
	first=$(dsver save "$DS" 1 --layout packed)
	before=$(stored_bytes)
	dsver save "$DS" 2
	at_most $((100 * ($(stored_bytes) - before) / $(zstd -c 2/* | wc -c))) 60
	dsver load "$DS" loaded-1 --version "$first"
	dsver load "$DS" loaded-2
	diff -r 1 loaded-1
	diff -r 2 loaded-2
	dsver verify "$DS" --all
}
