#!/usr/bin/env bats
# What it costs to change one file of a large dataset.
load common

setup() { standard_setup; }

# edit_one_of_many LAYOUT: only the list matters, so the dataset is saved on disk, and moved over
# without the shared layout's objects for the other files.
edit_one_of_many() {
	python3 -c 'import io, sys, tarfile
with tarfile.open(fileobj=sys.stdout.buffer, mode="w|") as tar:
    for n in range(99999):
        tar.addfile(tarfile.TarInfo(f"images/{n // 100:04}/{n:06}.jpg"))
    labels = tarfile.TarInfo("labels.csv")
    labels.size = 4
    tar.addfile(labels, io.BytesIO(b"cat\n"))' | dsver save data - --unpack --layout "$1"
	find data -type f ! -name '*.jpg' -print0 | xargs -0 -P 4 -I {} sh -c 'storetool put "$ROOT/$0" <"$0"' {}
	dsver load "$DS" work --include labels.csv
	echo dog >work/labels.csv
	start_proxy
	dsver save "$DS" work
	at_most "$(needed_requests)" 40
	same "$(requests '\.jpg')" 0
	at_most "$(bytes_sent)" 262144
	same "$(dsver diff "$DS") $(dsver show "$DS" --json | jq .files)" $'M\tlabels.csv 100000'
}

@test "an edit of one of 100,000 shared files takes 40 requests, and no other payload" {
	edit_one_of_many shared
}

@test "an edit of one of 100,000 packed files takes 40 requests, and no other payload" {
	edit_one_of_many packed
}
