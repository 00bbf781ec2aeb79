#!/usr/bin/env bats
# What release 3.0 stored must open in every later one. Git has dropped its times and modes.
# sums.txt has a digest of the folder that each version was saved from. The two suspended saves
# have lost all objects but their first, which keeps them small.
load ../../helper
load ../../delta

setup() {
	standard_setup
	cp -r --no-preserve=mode "$PROJECT"/tests/format-3/* .
}

day() { printf '2026-03-%02dT00.00.00.000Z' "$1"; }

digest() { (cd "$1" && find . -type f | sort | xargs sha256sum | sha256sum | cut -c 1-32); }

# opens NAME: makes it $DS, and loads each of its versions. The last stays in ./out.
opens() {
	local version sum
	DS=$PWD/$1
	grep "^$1 " sums.txt >wanted
	while read -r _ version sum; do
		rm -rf out && dsver load "$DS" out --version "$version"
		same "$(digest out)" "$sum"
	done <wanted
	silent dsver verify "$DS" --all
}

# goes_on BYTES: ./out and one more file are saved in so many bytes, and outlive the other versions.
goes_on() {
	local before
	before=$(stored_bytes)
	echo more >out/more
	dsver save "$DS" out
	at_most "$(stored_bytes)" $((before + $1))
	dsver prune "$DS" --keep-last 1
	dsver load "$DS" again
	diff -r out again
	silent dsver verify "$DS" --all
}

@test "format 3: numbers of each width open, whole and against an anchor, and are built on" {
	opens model
	goes_on 1500
}

@test "format 3: gathered packs open, keep a file private, and are built on" {
	opens labels
	same "$(stat -c %a out/private)" 600
	goes_on 2500
}

@test "format 3: the log of tags is read, and added to" {
	dsver tag model prod --version prod~1 --force -m back
	same "$(dsver tag model prod --log --json | jq -r .message | sort)" "$(lines back better first)"
	contains "$(dsver tag model trial --log)" over
	same "$(dsver resolve model --version prod) $(dsver resolve model --version prod~1)" "$(day 1) $(day 2)"
}

@test "format 3: suspended saves are no versions, outlast a prune, and are resumed" {
	mkdir packed shared
	yes "$(seq 500)" | head -c 300K >packed/a
	yes 10 | head -c 36K >shared/f10
	yes 11 | head -c 36K >shared/f11
	# A note vouches for an object by its time.
	touch -d @1798845409.640067669 cut-shared/.dsver/_objects/*.0
	for layout in packed shared; do
		DS=$PWD/cut-$layout
		first=$(stored "$DS/.dsver/_objects" | head -n 1)
		refused 3 "" dsver resolve "$DS"
		dsver prune "$DS" --leftovers
		dsver save "$DS" $layout --layout $layout
		dsver prune "$DS" --leftovers --force
		contains "$(stored "$DS/.dsver/_objects")" "$first"
		dsver load "$DS" $layout.copy
		diff -r $layout $layout.copy
		silent dsver verify "$DS" --all
	done
}

@test "format 3: records of damage stop an append, and go with a repair" {
	DS=$PWD/rotten
	tree more c=3
	refused 6 damage dsver save "$DS" more --append
	dsver verify "$DS" --all --repair
	silent stored "$DS/.dsver/_claims"
	dsver save "$DS" more --append
	same "$(contents)" "$(lines a=one b=two c=3)"
}

@test "format 3: ledgers and gaps keep pruned versions out of a mirror, also of an encrypted one" {
	opens source
	echo new >out/a.csv
	version=$(dsver save source out)
	for mirror in mirror sealed-mirror; do
		[[ $mirror == mirror ]] || use_password
		opens $mirror
		refused 3 "--or-older" dsver resolve "$DS" --as-of 2026-03-03T12:00:00Z
		same "$(dsver copy source "$DS" --all)" "$version"
		same "$(dsver resolve "$DS" --version good)" "$(day 2)"
	done
}

@test "format 3: a Delta Lake log goes on from its checkpoint" {
	opens events
	before=$(log_files)
	append 12
	contains "$(log_files)" "$(grep checkpoint.parquet <<<"$before")"
	# Without a word of damage, the next checkpoint is made from the pinned one.
	dsver prune "$DS" --keep-last 1 2>warnings
	same "$(<warnings)" ""
	dsver verify "$DS"
	same "$(jq -c '.commitInfo.dsver // empty | [.files, .metaData.createdTime < 1780000000000]' \
		"$DS/_delta_log/$(log_files | grep json | tail -n 1)")" '[12,true]'
}

@test "format 3: an encrypted dataset opens with each password, with its archive, tag and job" {
	refused 5 DSVER_PASSWORD dsver load vault out
	# Only this key record takes as long to open as a user's.
	DSVER_PASSWORD='second password' dsver load vault second
	rm vault/.dsver/_keys/660dbed60de2983f.age
	use_password
	opens vault
	diff -r out second
	same "$(dsver show "$DS" --json | jq -c '[.message, .meta]')" '["second",{"k":"v"}]'
	contains "$(dsver tag "$DS" prod --log)" "sealed words"
	goes_on 4000
	job=$(dsver jobs "$DS" | cut -f 1)
	same "$(echo again | dsver save "$job" - --task 1 --to late)" lost
	dsver commit "$job" --append
	same "$(contents --include late)" late=staged
}

@test "format 3: a lock file with a pin of a part is pulled, and inputs and a job's attempt are read" {
	dsver pull
	same "$(ls data/labels)" "$(lines f1{0..9})"
	same "$(<data/labels/f10) $(digest data/model)" "cat $(awk '/^model/ { sum = $3 } END { print sum }' sums.txt)"
	dsver pin --update
	cmp dsver.lock "$PROJECT/tests/format-3/dsver.lock"
	DS=$PWD/report
	same "$(dsver show "$DS" --json | jq -c '[.inputs[] | .include // .selector]')" '[["f1*"],"prod"]'
	dsver commit "$(dsver jobs "$DS" | cut -f 1)"
	same "$(contents) $(dsver show "$DS" --json | jq -r .layout)" "late=staged packed"
}
