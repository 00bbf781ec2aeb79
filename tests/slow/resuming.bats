#!/usr/bin/env bats
# Large saves and copies that are cut off at 80%, and what the rerun moves.
load ../helper
load ../proxy
load ../cutting

teardown() { stop_proxy; }

@test "a command's output goes on, and only the parts that differ are sent" {
	make_file 44
	cut_off link sent dsver save "$DS" --layout shared --exec -- cat data
	printf 'another header' | dd of=data conv=notrunc status=none
	resumes sent dsver save "$DS" --layout shared --exec -- cat data
	is_whole_and_tidy
}

@test "a stream that was stored but not committed is not sent again, unless it differs" {
	make_file 12
	for change in false true; do
		DS=$ROOT/$change
		start_proxy --fault "kill=$PWD/pid,match=^PUT [^ ]*Z/$change/"
		ends 137 killable pid dsver save "$DS" - --layout shared <data
		stop_proxy
		if $change; then
			printf other | dd of=data bs=1 seek=$((7 * MIB)) conv=notrunc status=none
			dsver save "$DS" - --layout shared <data
		else
			resumes sent dsver save "$DS" - --layout shared <data
		fi
		is_whole_and_tidy
	done
}

@test "two reruns at once each store their own bytes" {
	make_file 16
	cut_off signal sent dsver save "$DS" data --layout shared
	cp data other
	printf other | dd of=other bs=1 seek=$((6 * MIB)) conv=notrunc status=none
	start_proxy --fault "hold=$PWD/first,nth=1,match=^POST .*uploadId"
	dsver save "$DS" - --layout shared <other >version 3>&- &
	eventually test -e first.held
	directly dsver save "$DS" - --layout shared <data >second
	touch first && wait $!
	stop_proxy
	dsver load "$DS" - --version "$(<version)" | cmp - other
	dsver load "$DS" - --version "$(<second)" | cmp - data
}

@test "a copy does not download again what it has stored" {
	for shape in "make_tree 32 40" "make_file 48"; do
		rm -rf data && $shape
		local source=$ROOT/${shape:5:4}
		dsver save "$source" data --layout packed
		for DS in "$source-s3" "$PWD/${shape:5:4}"; do
			local way=received
			[[ $DS != *-s3 ]] || way=sent
			cut_off kill "$way" dsver copy "$source" "$DS" --layout shared
			resumes received dsver copy "$source" "$DS" --layout shared
			is_whole_and_tidy
		done
	done
}

@test "nor does a copy to the packed layout" {
	for shape in "make_tree 32 40" "make_file 48"; do
		rm -rf data && $shape
		local source=$ROOT/${shape:5:4}
		DS=$source-packed
		dsver save "$source" data
		cut_off kill sent dsver copy "$source" "$DS" --layout packed
		resumes received dsver copy "$source" "$DS" --layout packed
		is_whole_and_tidy
	done
}

@test "a packed save goes on, of a tree, of one file and of a command's output" {
	make_tree 40 50
	DS=$ROOT/tree
	cut_off link sent dsver save "$DS" data --layout packed
	resumes sent dsver save "$DS" data --layout packed
	is_whole_and_tidy
	rm -r data && mv whole data
	DS=$ROOT/file
	cut_off signal sent dsver save "$DS" data --layout packed
	HOME=$PWD/elsewhere resumes sent dsver save "$DS" data --layout packed
	is_whole_and_tidy
	DS=$ROOT/output
	cut_off kill sent dsver save "$DS" --layout packed --exec -- cat data
	resumes sent dsver save "$DS" --layout packed --exec -- cat data
	is_whole_and_tidy
}

@test "a source in a store is known by its stamp, and is read again if that has changed" {
	make_file 36
	storetool put "$ROOT/source" <data
	for layout in shared packed; do
		DS=$ROOT/$layout
		cut_off kill sent dsver save "$DS" "$ROOT/source" --layout "$layout"
		resumes received dsver save "$DS" "$ROOT/source" --layout "$layout"
		is_whole_and_tidy
		DS=$ROOT/$layout-changed
		cut_off kill sent dsver save "$DS" "$ROOT/source" --layout "$layout"
		printf %s "$layout" | dd of=data conv=notrunc status=none
		storetool put "$ROOT/source" <data
		dsver save "$DS" "$ROOT/source" --layout "$layout"
		is_whole_and_tidy
	done
}

@test "a rerun does not keep the wrong bytes that a source gave before it was mended" {
	make_file 48
	local version
	version=$(DS=$ROOT/source && dsver save "$DS" data)
	cp data rotten && printf rot | dd of=rotten conv=notrunc status=none
	for target in "$ROOT/packed" "$PWD/shared"; do
		DS=$target
		local way=sent
		[[ $DS != /* ]] || way=received
		storetool put "$ROOT/source/$version/source" <rotten
		SIZE=$((SIZE * 2 / 3)) cut_off kill "$way" dsver copy "$ROOT/source" "$DS" --layout "${DS##*/}"
		storetool put "$ROOT/source/$version/source" <data
		start_proxy
		dsver copy "$ROOT/source" "$DS" --layout "${DS##*/}"
		# It went on from the wrong start, and then began again.
		at_most $((SIZE * 5 / 4)) "$(bytes_received)"
		stop_proxy
		is_whole_and_tidy
	done
}

@test "a save or a copy of a checkpoint goes on as differences from the last one" {
	local kind epoch source
	for kind in safetensors pt npz; do
		source=$ROOT/$kind
		for epoch in 1 2; do
			"$PROJECT/tests/tools/weights.py" "model.$kind" "$epoch" {a,b,c}:F32:20000
			dsver save "$source" "model.$kind" --version "$(on "$epoch")"
		done
		mv "model.$kind" data
		for DS in "$source"-{whole,saved,copied}; do
			dsver copy "$source" "$DS" --version "$(on 1)" --layout packed
		done
		before=$(stored_bytes)
		DS=$source-whole && dsver save "$DS" data
		whole=$(stored_bytes) && SIZE=$((whole - before))

		DS=$source-saved
		cut_off kill sent dsver save "$DS" data
		resumes sent dsver save "$DS" data
		SIZE=$whole is_whole_and_tidy

		DS=$source-copied
		cut_off signal sent dsver copy "$source" "$DS"
		SIZE=$(wc -c <data) resumes received dsver copy "$source" "$DS"
		SIZE=$whole is_whole_and_tidy
	done
}
