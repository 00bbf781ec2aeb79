#!/usr/bin/env bats
# What the shared layout costs, in requests and bytes.
load common

setup() { standard_setup; }


@test "200 appends store the table once, and the last costs what the second did" {
	head -c 262144 /dev/urandom >part
	append() { dsver save "$DS" part --to "day=$1/part.parquet" --append --layout shared; }
	counted() { start_proxy && append "$1" >/dev/null && needed_requests && stop_proxy; }
	append 1
	second=$(counted 2)
	for day in {3..199}; do append "$day"; done
	last=$(counted 200)
	at_most "$last" 25
	at_most "$last" $((second + 3))
	at_most "$(stored_bytes)" $((200 * 262144 * 11 / 10))
}

# Only the list matters here, so the table is saved on disk, and all but its data is moved over.
@test "a table of 100,000 files is changed and compared without reading its list" {
	python3 -c 'import sys, tarfile
with tarfile.open(fileobj=sys.stdout.buffer, mode="w|") as tar:
    for n in range(100000):
        tar.addfile(tarfile.TarInfo(f"day={n // 100:04}/part-{n:06}.parquet"))' |
		dsver save data - --unpack --layout shared
	find data -type f ! -name '*.parquet' -print0 | xargs -0 -P 4 -I {} sh -c 'storetool put "$ROOT/$0" <"$0"' {}
	head -c 262144 /dev/urandom >part
	for how in "day=1000/new.parquet --append" "day=0500/new.parquet --overwrite-partitions"; do
		start_proxy
		# shellcheck disable=SC2086
		env time -o memory -f %M dsver save "$DS" part --to $how
		at_most "$(needed_requests)" 30
		at_most $(($(bytes_sent) + $(bytes_received))) $((262144 + 1048576))
		[[ -n ${SANITIZED-} ]] || at_most "$(<memory)" 65536
	done
	costs 25 dsver diff "$DS"
	same "$(grep -c '^D' output) $(dsver show "$DS" --json | jq .files)" "100 99902"
}

@test "saving 10,000 files again with 100 changed takes 180 requests, and a prune leaves only what is named" {
	mkdir in
	seq 10000 | split -l 1 -a 4 -d - in/
	dsver save "$DS" in --layout shared
	for file in in/*00; do echo changed >>"$file"; done
	costs 180 dsver save "$DS" in
	dsver prune "$DS" --keep-last 1
	pages=$(storetool get "$DS/.dsver/_manifests/$(<output).jsonl" | jq -r '.at // empty')
	same "$(stored "$DS/.dsver/_objects")" "$({ echo "$pages" && dsver resolve "$DS" --files | sed 's|.*/||'; } | sort)"
}

@test "verify --all reads an object once, however many versions name it" {
	tree in a.csv=1 b.csv=2
	for _ in 1 2 3; do dsver save "$DS" in --layout shared; done
	start_proxy
	dsver verify "$DS" --all
	same "$(requests '^GET \S*\.csv')" 2
}

@test "on a terminal, a plain save that stores much again mentions --layout" {
	mkdir in && head -c 2000000 /dev/urandom >in/same
	on_terminal() { script -qec "dsver save $DS in $*" /dev/null; }
	lacks "$(on_terminal)" --layout
	contains "$(on_terminal)" "1.9 MiB of it had not changed"
	lacks "$(on_terminal --layout plain)" --layout
	lacks "$(dsver save "$DS" in 2>&1)" --layout
}

@test "a restore lists its objects once, and reads and copies none" {
	mkdir in && seq 300 | split -l 1 -a 3 -d --additional-suffix .csv - in/
	dsver save "$DS" in --layout shared
	start_proxy
	dsver restore "$DS" --version latest
	at_most "$(needed_requests)" 35
	same "$(requests '_objects\S*\.csv') $(requests '^PUT \S*\.page')" "0 0"
}
