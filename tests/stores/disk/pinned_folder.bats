#!/usr/bin/env bats
# A pinned folder in place of its dataset, and the links that a stranger's repository may have.
load ../../helper

setup() {
	standard_setup
	tree src a=1 d/b=1
	first=$(dsver save lake/one src)
	mkdir project
	cd project || return
	dsver pin ../lake/one data
	dsver pull
}

save_newer() {
	tree ../src a=2
	second=$(dsver save ../lake/one ../src)
}

@test "commands take a pinned folder for its dataset, from anywhere, unless it is a dataset" {
	save_newer
	tree data new=1
	cd data
	same "$(dsver status .)" $'A\tnew'
	same "$(dsver status . --version latest)" "$(lines $'M\ta' $'A\tnew')"
	same "$(dsver resolve .)" "$first"
	same "$(dsver resolve . --version latest)" "$second"
	same "$(dsver show . --json | jq -r .version)" "$first"
	same "$(dsver list-versions .)" "$(lines "$second" "$first")"
	same "$(dsver diff .)" $'M\ta'
	contains "$(dsver diff . -p)" +2
	tree "$(on 1)/data" x=1
	same "$(dsver resolve .)" "$(on 1)"
}

@test "a fixed selector moves with a save, and its stale hint works" {
	dsver pin ../lake/one data --version "$first"
	save_newer
	tree data d/b=3
	refused 4 "'dsver pin --update data --version latest'" dsver save data
	cp dsver.lock fixed.lock
	dsver pin --update data --version latest
	dsver pull
	dsver save data
	cp fixed.lock dsver.lock
	saved=$(dsver save data --if-changed)
	same "$(dsver pin --update | cut -f 2)" "$saved"
}

@test "a pin that cannot be moved fails the save, and an unrelated lock file does not" {
	tree data a=2
	chmod a-w .
	run --separate-stderr -5 unprivileged dsver save data
	contains "$stderr" "version $output is saved, but the pin of data has not moved"
	chmod u+w .
	same "$(dsver save data --if-changed)" "$(dsver pin | cut -f 2)"
	cp dsver.lock before
	dsver save ../lake/other data
	cmp dsver.lock before
	tree mine a=1
	echo '<<<<<<<' >dsver.lock
	same "$(dsver save ../lake/mine mine 2>&1 >/dev/null)" ""
	contains "$(dsver save ../lake/one data 2>&1)" "no pin was moved"
	rm dsver.lock && mkfifo dsver.lock
	dsver save ../lake/mine mine
}

@test "a lock file gets neither a folder that is not from its dataset, nor what a link leads to" {
	tree private key=1
	refused 2 "SOURCE is missing" dsver save private
	dsver pin ../lake/one private
	refused 4 "it is not from there" dsver save private
	ln -s ../private/key data/key
	refused 1 "leads out of" dsver save data
	dsver pin --delete data
	refused 1 "leads out of" dsver save data
	dsver load ../lake/one loaded
	XDG_CACHE_HOME=$PWD/other refused 2 "SOURCE is missing" dsver save loaded
	same "$(dsver list-versions ../lake/one)" "$first"
}

@test "with no selector, a pin names the version and the part that its folder holds" {
	dsver load ../lake/one part --include d
	save_newer
	tree part d/b=5
	run --separate-stderr -0 dsver pin ../lake/one part
	same "$output" "$first"
	contains "$stderr" "unsaved changes"
	contains "$(<dsver.lock)" 'include = ["d"]'
	sed -i "s/^include.*/include = [ 'd', ] # only those/" dsver.lock
	same "$(dsver status)" $'M\tpart/d/b'
	sed -i 's/^include.*/include = "d"/' dsver.lock
	refused 1 "must be lists" dsver pull
	sed -i '/^include/d' dsver.lock
	same "$(dsver pin ../lake/one part --version latest)" "$second"
}

@test "a pin that is added or dropped is shown with its files, and a pull leaves its folder" {
	cp dsver.lock old.lock
	silent dsver diff --lock old.lock --exit-code
	dsver pin --delete data
	dsver pin ../lake/one new --exclude d
	same "$(dsver diff --lock old.lock | cut -f 1,2)" \
		"$(lines $'-\tdata' $'D\tdata/a' $'D\tdata/d/b' $'+\tnew' $'A\tnew/a')"
	same "$(dsver diff --lock old.lock --json | jq -r '.pin // empty')" "$(lines dropped added)"
	contains "$(dsver pull 2>&1)" "data is no longer pinned"
	same "$(dsver pull 2>&1 >/dev/null)" ""
	diff -r ../src data
	dsver pin --delete new
	dsver pull
	printf ' \n' >dsver.lock
	refused 1 "it is empty" dsver pull
}

@test "inputs must be as pinned, and pinning them again keeps them from prunes" {
	dsver save ../lake/model ../src --inputs dsver.lock
	tree data a=2
	refused 4 "not as pinned" dsver save ../lake/model ../src --inputs dsver.lock
	dsver tag ../lake/one "pin-$first" --delete
	dsver pin --inputs-of ../lake/model --no-keep
	silent dsver tag ../lake/one
	dsver pin --inputs-of ../lake/model
	contains "$(dsver tag ../lake/one)" "pin-$first"
}

@test "no part of a dataset in the repository, nor the lock file, leads outside through a link" {
	dsver save lake/in ../src
	version=$(dsver pin lake/in in)
	dsver pull
	chmod -R u+w lake
	for path in lake lake/in/{.dsver,.dsver/_tags,"$version","$version/in/a"} dsver.lock; do
		mv "$path" ../moved && ln -s "$PWD/../moved" "$path"
		refused 1 "leads out of" dsver pull in
		refused 1 "leads out of" dsver pin --update
		refused 1 "leads out of" dsver show in
		rm "$path" && mv ../moved "$path"
	done
	mkdir hop && ln -s ../../src hop/out && ln -s ../../hop lake/in/extra
	refused 1 "leads out of" dsver pull in
	rm hop/out
	dsver pull in
}

@test "a folder that cannot be read to its end does not pass for one without links" {
	dsver save lake/in ../src
	dsver pin lake/in in
	mkdir lake/in/extra && ln -s ../../../../src lake/in/extra/out
	ASAN_OPTIONS=detect_leaks=0 refused 1 "cannot look for links in" strace -f -o /dev/null \
		-P "$(realpath lake/in/extra)" -e inject=getdents64:error=EIO dsver pull in
}

@test "a pointer to an archive does not lead out of the repository" {
	old=$(dsver save lake/in ../src --version "$(on 1)")
	dsver pin lake/in in --no-keep
	echo newer | dsver save lake/in -
	dsver prune lake/in --keep-last 1 --archive-to ../cold
	refused 1 "leads out of" dsver pull in
	contains "$(DSVER_TRUSTED_DIRS=$PWD/../cold dsver pull in)" "$old"
}

@test "a link of the user's own to a larger disk works once the hint is followed" {
	mkdir ../disk && ln -s ../disk big
	refused 1 "DSVER_TRUSTED_DIRS=$(realpath ../disk)" dsver pin ../lake/one big/one
	DSVER_TRUSTED_DIRS=$(realpath ../disk)
	export DSVER_TRUSTED_DIRS
	dsver pin ../lake/one big/one
	dsver pull
	tree big/one a=2
	saved=$(cd big/one && dsver save .)
	same "$(dsver resolve big/one)" "$saved"
}

@test "an empty directory beside a pinned part joins the pin, but brings no files of the rest" {
	dsver pin ../lake/one part --include a
	dsver pull
	mkdir part/d part/empty && tree part a=2
	dsver save part
	silent dsver status
	rm -r part && dsver pull
	same "$(ls part)" "$(lines a empty)"
}

@test "a file that has joined a pinned part is known as such to another cache" {
	dsver pin ../lake/one part --include a
	dsver pull
	dsver load ../lake/one held --include a
	tree part new=1 gone=1
	dsver save part
	rm part/gone
	run -0 dsver save part
	lacks "$output" "matches nothing"
	dsver load ../lake/one held --update
	tree held other=1
	dsver save held
	dsver pin ../lake/one held
	tree part new=2
	tree held other=2
	export XDG_CACHE_HOME=$BATS_TEST_TMPDIR/other
	same "$(dsver status ../lake/one part)" $'M\tnew'
	same "$(dsver status ../lake/one held)" $'M\tother'
	dsver save ../lake/one held
}

@test "status at a terminal says that a pinned folder has yet to be pulled" {
	lacks "$(script -qec 'dsver status' /dev/null)" "dsver pull"
	rm -r data
	contains "$(script -qec 'dsver status' /dev/null)" "data is not here; 'dsver pull' fetches it"
}
