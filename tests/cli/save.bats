#!/usr/bin/env bats

load ../helper

# bats test_tags=plain
@test "a file is stored in Kedro's layout, and loads" {
	printf 'a,b\r\n\0\377' >in
	run --separate-stderr dsver save "$DS" in
	same "$status:$stderr" 0:
	[[ $output =~ ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}\.[0-9]{2}\.[0-9]{2}\.[0-9]{3}Z$ ]]
	same "$(stored)" "$(lines ".dsver/_manifests/$output.jsonl" "$output/data")"
	storetool get "$DS/$output/data" | cmp - in
	same "$(dsver resolve "$DS" --path) $(dsver show "$DS" --json | jq -r .path)" "$DS/$output/data $DS/$output/data"
	same "$(dsver load "$DS")" "$output"
	cmp in data
	dsver load "$DS/" - | cmp - in
}

@test "a tree keeps its odd names, empty directories and executable bits, and links are followed" {
	tree in 'a b/c%20+&?#*.txt=1' 'day=1/é=2' run=3 empty=
	# Cloud Storage allows no line break in a name.
	[[ $ROOT == gs://* ]] || tree in $'new\nline=4'
	mkdir -p in/void/deeper
	chmod +x in/run
	ln -s run in/link
	dsver save "$DS" in/
	dsver load "$DS" out
	diff -r in out
	[[ -x out/run && -x out/link && ! -L out/link && ! -x out/empty && -d out/void/deeper ]]
	dsver verify "$DS"
}

@test "a stream longer than one part is saved and loaded whole" {
	head -c 17000000 /dev/urandom >in
	dsver save "$DS" --exec -- cat in
	dsver load "$DS" - | cmp - in
	same "$(dsver show "$DS" --json | jq .bytes)" 17000000
}

@test "a source may lie in a store" {
	plant "$ROOT/elsewhere/a" 1
	plant "$ROOT/elsewhere/b/c" 2
	dsver save "$DS" "$ROOT/elsewhere"
	same "$(contents)" "$(lines a=1 b/c=2)"
	dsver save local/one "$ROOT/elsewhere/a"
	same "$(dsver load local/one -)" 1
}

@test "the message, metadata and tags are recorded as given" {
	local version
	version=$(put 123 -m $'it\'s "new"\n$(x)' --meta rows=3 --meta q=a=b --tag t1)
	same "$(dsver show "$DS" --json | jq -c '[.version, .files, .bytes, .tags, .message, .meta]')" \
		"[\"$version\",1,3,[\"t1\"],\"it's \\\"new\\\"\\n\$(x)\",{\"rows\":\"3\",\"q\":\"a=b\"}]"
	contains "$(dsver show "$DS")" 'message   it'\''s "new"\n$(x)'
	contains "$(dsver show "$DS" --files)" "$(printf 123 | xxh128sum | cut -c 1-32)"
}

@test "bad input is refused and leaves nothing" {
	mkdir void
	refused 1 "no such file" dsver save "$DS" absent
	refused 1 --allow-empty dsver save "$DS" void
	refused 1 --allow-empty dsver save "$DS" - </dev/null
	refused 1 "status 9" dsver save "$DS" --exec -- sh -c 'echo part; exit 9'
	refused 1 "cannot run no-such-program" dsver save "$DS" --exec -- no-such-program
	silent entries "$ROOT"
}

@test "--allow-empty saves an empty stream and an empty directory" {
	mkdir void
	dsver save "$DS" - --allow-empty </dev/null
	same "$(dsver load "$DS" - | wc -c)" 0
	local version
	version=$(dsver save "$DS" void --allow-empty)
	same "$(dsver load "$DS" out)" "$version"
	[[ -d out ]]
}

@test "a plain file or a directory of other things is no dataset" {
	plant "$ROOT/file"
	plant "$ROOT/dir/notes.txt"
	refused 1 "dsver adopt" dsver save "$ROOT/file" - <<<x
	refused 1 notes.txt dsver save "$ROOT/dir" - <<<x
	refused 3 "not a dataset" dsver load "$ROOT/dir"
	refused 1 "holds the dataset" dsver save "$ROOT/dir/data" "$ROOT/dir"
	same "$(stored "$ROOT")" "$(lines dir/notes.txt file)"
}

@test "--if-changed prints the latest if the data is the same, and still tags it" {
	local first
	first=$(put same)
	same "$(put same --if-changed --tag polled)" "$first"
	same "$(dsver resolve "$DS" --version polled)" "$first"
	[[ $(put else --if-changed) > $first ]]
	tree in a=1 b=2
	first=$(dsver save "$DS" in --if-changed)
	same "$(dsver save "$DS" in --if-changed --json | jq -r '[.version, .unchanged] | @tsv')" "$first"$'\ttrue'
	chmod +x in/a
	[[ $(dsver save "$DS" in --if-changed) > $first ]]
	same "$(dsver list-versions "$DS" | wc -l)" 4
}

# bats test_tags=plain
@test "a damaged parent never infects the new version" {
	tree in a=1111 b=2222
	local first second
	first=$(dsver save "$DS" in)
	sleep 0.01
	overwrite "$DS/$first/data/a" XXXX
	second=$(dsver save "$DS" in --if-changed)
	[[ $second > $first ]]
	same "$(contents)" "$(lines a=1111 b=2222)"
}

@test "an explicit name is taken once" {
	same "$(put a --version 2020-01-05)" "$(on 5)"
	refused 4 "already has" put b --version "$(on 5)"
	same "$(dsver load "$DS" -)" a
}

@test "a new name comes after the newest, whatever the clock says" {
	kedro 2099-01-01T00.00.00.000Z
	run --separate-stderr put new
	same "$output" 2099-01-01T00.00.00.001Z
	contains "$stderr" future
}

@test "32 savers at once each get a name that holds their bytes" {
	together 32 sh -c 'echo {} | dsver save "$DS" - >{}.name'
	same "$(sort -r ./*.name)" "$(dsver list-versions "$DS")"
	for n in $(seq 32); do
		same "$(dsver load "$DS" - --version "$(<"$n.name")")" "$n"
	done
}

@test "a save under way is invisible, and SIGTERM leaves the dataset as it was" {
	local first before
	first=$(put old)
	before=$(stored)
	hold writer dsver save "$DS" -
	eventually is_reading writer
	is_claimed
	same "$(dsver list-versions "$DS")" "$first"
	kill -TERM "$held"
	exits 143 "$held"
	release writer
	contains "$(<writer.err)" interrupted
	same "$(stored)" "$before"
}

@test "a writer that was silent for the lease is fenced, and publishes nothing" {
	local first
	first=$(put old)
	hold writer dsver save "$DS" -
	eventually is_reading writer
	kill -STOP "$held"
	DSVER_LEASE=1s put next --if-latest "$first"
	kill -CONT "$held"
	release writer
	exits 4 "$held"
	same "$(dsver list-versions "$DS" | wc -l)" 2
	same "$(dsver load "$DS" -)" next
}

@test "--unpack takes tar and zip, and load - gives the tree back as tar" {
	tree in a=1 d/b=2
	mkdir in/void
	chmod +x in/a
	ln -s d/b in/link
	tar -C in -czf in.tgz .
	(cd in && zip -qry ../in.zip .)
	dsver save "$DS" in.tgz --unpack
	same "$(contents)" "$(lines a=1 d/b=2 link=2)"
	dsver save "$DS" - --unpack <in.zip
	silent dsver diff "$DS"
	mkdir out
	dsver load "$DS" - | tar -C out -xf -
	diff -r in out
	[[ -x out/a ]]
}

# Starts a save that has unpacked a tar file's first member, and gets the rest when ./more exists.
feed_half() {
	tree in a=1 b=2
	head -c 600000 /dev/zero >in/a2
	tar -b 1 -cf in.tar -C in a a2 b
	{ head -c 400000 in.tar && touch fed && eventually test -e more && tail -c +400001 in.tar; } 3>&- |
		dsver save "$DS" - --unpack >out 2>err 3>&- &
	writer=$!
	eventually test -e fed
}

is_cleared() { DSVER_GRACE=0s dsver prune "$DS" --leftovers && ! is_claimed; }

@test "a writer whose name a prune without patience has cleared publishes nothing" {
	first=$(put old)
	feed_half
	eventually is_cleared
	touch more
	exits 4 "$writer"
	contains "$(<err)" "took this writer for dead"
	same "$(<out)$(dsver list-versions "$DS")" "$first"
}

@test "so does one whose name was freed by force" {
	first=$(put old)
	feed_half
	kill -STOP "$writer"
	name=$(claimed_name)
	DSVER_LEASE=200ms dsver prune "$DS" --version "$name" --force
	kill -CONT "$writer"
	touch more
	exits 4 "$writer"
	same "$(<out)$(dsver list-versions "$DS")" "$first"
}

@test "no command writes inside a version" {
	version=$(put 1 --to a)
	plant "$DS/custom/data/a"
	before=$(stored)
	for inner in "$DS/$version"/{data/x,x} "$DS/custom/data/x"; do
		refused 4 "is a dataset" dsver save "$inner" - <<<x
		refused 4 "is a dataset" dsver begin "$inner"
		refused 4 "is a dataset" dsver copy "$DS" "$inner"
	done
	plant "$ROOT/other/$(on 1)/other"
	refused 4 "is a dataset" dsver prune "$ROOT/other" --keep-last 1 --archive-to "$DS/$version/data"
	same "$(stored)" "$before"
	for round in 1 2; do dsver save "$ROOT/x/raw/x" - <<<"$round"; done
}

@test "a project is not taken for a dataset, and a folder of custom versions is" {
	plant "$ROOT/proj/src/proj/__init__.py"
	refused 1 "not a dataset" dsver save "$ROOT/proj" - <<<x
	plant "$ROOT/tool/lib/tool/main.py"
	plant "$ROOT/tool/setup.py"
	refused 1 setup.py dsver save "$ROOT/tool" - <<<x
	kedro v1
	plant "$DS/README.md"
	put x
}
