# shellcheck shell=bash
# What the tests of long histories share. Saving to disk is much quicker, so a history is made there
# and its files are then copied to $DS. tools/nightly.py has the shapes.

nightly() { "$PROJECT/tests/tools/nightly.py" "$@"; }

# live SHAPE LAYOUT FIRST LAST: saves those nights of the folder ./in to ./disk/data.
live() { nightly "$1" in "$3" "$4" dsver save disk/data in --layout "$2"; }

# move_in LOCATION: copies the files of ./disk/data there.
move_in() { storetool fill "$1" disk/data; }

# count COMMAND...: prints its number of requests, and leaves their log in ./requests.
count() (
	start_proxy
	trap stop_proxy EXIT
	"$@" >output && cp "$PROXY_LOG" requests && needed_requests
)

# count_night SHAPE NIGHT: moves the history to a new $DS, and adds two nights there, the first of
# which has to look at packs that are new to their place. Sets $save and $load to what the second
# takes. The history on disk gets the same nights.
count_night() {
	DS=$ROOT/$2/data
	move_in "$DS"
	nightly "$1" in "$2" "$2" sh -ec "dsver save disk/data in; dsver save $DS in"
	nightly "$1" in $(($2 + 1)) $(($2 + 1)) dsver save disk/data in
	save=$(count dsver save "$DS" in)
	load=$(count dsver load "$DS" "out$2")
	diff -r in "out$2"
}

# stays_steady SHAPE NIGHTS: a packed save and load then take at most 20 requests more than at first.
stays_steady() {
	local save load
	live "$1" packed 0 0
	count_night "$1" 1
	local first_save=$save first_load=$load
	live "$1" packed 3 $(($2 - 2))
	count_night "$1" $(($2 - 1))
	echo "# $1: a save takes $first_save and then $save, and a load $first_load and then $load" >&3
	at_most "$save" $((first_save + 20))
	at_most "$load" $((first_load + 20))
}

# mirrors_steadily [FIRST]: mirrors $DS to $ROOT/mirror/data, at 40 requests a version. The first
# version may take so many more, for files that are stored one by one.
mirrors_steadily() {
	local requests versions
	requests=$(count dsver copy "$DS" "$ROOT/mirror/data" --all)
	versions=$(wc -l <output)
	echo "# a mirror of $versions versions takes $requests" >&3
	at_most "$requests" $((40 * versions + ${1-0}))
	same "$(dsver list-versions "$ROOT/mirror/data")" "$(dsver list-versions "$DS")"
	dsver load "$ROOT/mirror/data" mirrored
	diff -r in mirrored
}

# log_moves DIR COUNT: makes the tag prod of a dataset on disk, and its log, as so many moves leave
# them. Move N is made N minutes into 2021, and names the version of day 1 + N % 3.
log_moves() {
	python3 - "$@" <<'END'
import json, os, random, sys, time
records, entry = f"{sys.argv[1]}/.dsver", {}
os.makedirs(f"{records}/_tag-log/prod")
os.makedirs(f"{records}/_tags")
random.seed(1)
for move in range(int(sys.argv[2])):
    at = 1609459200 + 60 * move
    entry = {"format": 1, "type": "tag", "token": f"{random.getrandbits(64):016x}",
             "version": f"2020-01-0{1 + move % 3}T00.00.00.000Z",
             "time": time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(at)), "author": "ci",
             **({"after": entry["token"]} if entry else {}), "entries": 0}
    for path in f"{records}/_tags/prod", f"{records}/_tag-log/prod/{entry['token']}":
        with open(path, "w") as file:
            print(json.dumps(entry), file=file)
        os.utime(path, (at, at))
END
}

# looks_up LIMIT DAY OPTION...: $DS resolves so to the version of that day.
looks_up() {
	costs "$1" dsver resolve "$DS" "${@:3}"
	same "$(<output)" "$(on "$2")"
}

# tag_stays_steady MOVES: of which there are 50 or more, and 2 more than a multiple of 3.
tag_stays_steady() {
	for day in 1 2 3; do DS=disk/data put "$day" --version "$(on "$day")"; done
	log_moves disk/data "$1"
	move_in "$DS"
	looks_up 15 1 --version prod~1
	looks_up $((50 + $1 / 3)) 2 --version prod --as-of 2021-01-01T00:40:30Z
	DS=$ROOT/mirror/data
	dsver copy disk/data "$DS" --all
	looks_up 15 1 --version prod~1
	looks_up 45 1 --version prod~31
	looks_up 25 2 --version prod --as-of 2021-01-01T00:40:30Z
	looks_up 25 1 --version prod~1 --as-of 2021-01-01T00:40:30Z
	costs 15 dsver tag "$DS" prod --version "$(on 3)" --force
	looks_up 15 2 --version prod~1
	dsver tag "$DS" prod --delete
	looks_up 15 3 --version prod~1
	dsver tag "$DS" prod --version "$(on 1)"
	looks_up 15 3 --version prod~1
}
