#!/usr/bin/env bats
# Who may read what dsver writes, and what it leaves as it was.
load ../../helper

setup() {
	standard_setup
	umask 022
}

modes() { stat -c %a "$@" | xargs; }

# exposed DIR...: what others could reach there and that holds the word "secret", packed or not.
exposed() {
	find "$@" -type d ! -perm -o+x -prune -o -type f -perm -o+r -print | while read -r file; do
		! zstd -dcf "$file" | grep -q secret || echo "$file"
	done
}

needs_root() { ((EUID == 0)) || skip "it takes root to be somebody else"; }

@test "a private file, or a private directory's, stays so wherever it goes" {
	echo secret >key && chmod 600 key
	tree dir sub/a=secret && chmod 700 dir
	tar -cf members.tar key && tar -cf dirs.tar dir && tar -cf top.tar -C dir .
	tar -cf closed.tar -C dir sub && chmod 600 closed.tar
	mkdir lake out
	dsver save lake/a key
	dsver save lake/b dir
	dsver save lake/c - <key
	dsver run lake/d -- cp -r dir {}
	dsver run lake/e -- dsver save {} dir --task t
	for file in *.tar; do dsver save "lake/$file" "$file" --unpack; done
	for dataset in lake/*; do
		dsver load "$dataset" "out/${dataset#*/}"
		dsver copy "$dataset" "out/copies/${dataset#*/}"
		echo public | dsver save "$dataset" -
	done
	silent exposed lake out
	dsver prune -r lake --keep-last 1 --archive
	silent exposed lake
	same "$(modes out/a out/b lake/a/2*/a)" "600 700 444"
}

@test "what the store alone withholds, as for Kedro's files or a closed dataset, counts too" {
	tree kedro "$(on 1)/kedro=secret" "$(on 2)/kedro=public"
	chmod 600 "kedro/$(on 1)/kedro"
	version=$(DS=old put secret --to a) && chmod 400 "old/$version/old/a"
	DS=closed put secret && chmod 700 closed
	mkdir out
	dsver load kedro out/kedro --version "$(on 1)"
	dsver load old out/old
	dsver load closed out/closed
	DS=old put public --to b --append
	DS=closed put public
	for dataset in kedro old closed; do dsver prune $dataset --keep-last 1 --archive-to out/shelf; done
	silent exposed .
}

@test "a file that has become private is not linked to its public past, nor the reverse" {
	tree src a=1
	first=$(dsver save "$DS" src)
	chmod 600 src/a
	second=$(dsver save "$DS" src)
	third=$(dsver save "$DS" src)
	same "$(stat -c %a:%h "$DS"/{"$first","$second","$third"}/data/a | xargs)" "444:1 400:2 400:2"
}

@test "a load is private while it lasts, and what it replaces keeps owner, group and ACL" {
	needs_root
	put new
	install -m 640 -o 1001 -g 6000 /dev/null conf
	setfacl -m u:1002:r,g::- conf
	before=$(getfacl -n conf)
	dsver load "$DS" conf
	same "$(getfacl -n conf) $(<conf)" "$before new"
	run strace -f -o /dev/null -e inject=rename,renameat,renameat2:signal=KILL dsver load "$DS" conf
	same "$(modes .dsver-load-*)" 700
}

@test "a link is made only where a new file would have the same group and mode" {
	needs_root
	version=$(put 1)
	install -d -m 2775 -g 5000 team
	mkdir listed && setfacl -d -m u:1002:r listed
	dsver copy "$DS" team/data
	dsver copy "$DS" listed/data
	(umask 077 && dsver copy "$DS" own/data)
	dsver copy "$DS" plain/data
	same "$(stat -c %g:%a:%h {team,own,plain}/data/"$version"/data | xargs)" "5000:444:1 0:400:1 0:444:1"
	contains "$(getfacl -n listed/data/"$version"/data)" user:1002:r
	dsver restore listed/data --version latest
	same "$(stat -c %h listed/data/"$version"/data)" 2
	chgrp 6000 plain/data/"$version"/data
	dsver restore plain/data --version latest
	(umask 077 && dsver restore team/data --version latest)
	same "$(stat -c %h {plain,team}/data/"$version"/data | xargs)" "1 1"
}

@test "a copy, a restore and an append leave Kedro's files as they are" {
	tree kedro "$(on 1)/kedro/a=1"
	dsver copy kedro backup/kedro
	DS=kedro put 2 --to b --append
	dsver restore kedro --version "$(on 1)"
	same "$(stat -c %a:%h "kedro/$(on 1)/kedro/a")" 644:1
}

@test "an adoption that fails leaves everything as it was" {
	tree d a=1 sub/b=2 z=3
	look() { find . -printf '%p %m %n\n' | sort; }
	for obstacle in 'chmod 000 d/z' 'chmod 555 d/sub'; do
		eval "$obstacle"
		before=$(look)
		refused 5 "Permission denied" unprivileged dsver adopt d
		same "$(look)" "$before"
		chmod -R u+rwX d
	done
	refused 4 "open for writing" dsver adopt d 4>>d/a
	unprivileged dsver adopt d
}

@test "an adoption is private while it lasts, and after" {
	tree d a=secret && chmod 700 d
	echo secret >f && chmod 600 f
	run env AT=_plan THEN=die-after dsver-stepped adopt d
	silent exposed .
	dsver adopt d
	dsver adopt f
	dsver load d loaded
	silent exposed .
}

@test "adopt neither shuts an owner out, nor lets another group in" {
	needs_root
	tree theirs key=secret && chmod 600 theirs/key && chown -R 1001 theirs
	refused 1 "private to user 1001" dsver adopt theirs
	tree team sub/a=secret && chgrp 6000 team/sub && chmod 750 team/sub
	refused 1 "private to group 6000" dsver adopt team
	chgrp 6000 team && chmod g+s team
	same "$(stat -c %g:%a "team/$(dsver adopt team)/team/sub")" 6000:2750
}

@test "a prune by root leaves nothing in the owner's way" {
	needs_root
	for day in 1 2 3 4; do put "$day" --version "$(on "$day")"; done
	chown -R 1001 "$DS"
	dsver prune "$DS" --version "$(on 2)"
	silent find "$DS" -type d ! -user 1001
}

@test "the checksum of a private file, from which a short one could be guessed, is private too" {
	mkdir in && for n in {1..99}; do echo "$n" >"in/$n"; done
	printf 1234 >in/pin && chmod 600 in/pin
	checksum=$(xxhsum -H2 <in/pin | cut -d ' ' -f 1)
	for layout in plain shared packed; do
		dsver save $layout in --layout $layout
		echo more | dsver save $layout - --append --to more
		same "$(find $layout -type f -exec zstd -dcf {} + 2>/dev/null | grep -ac -m 1 "$checksum")" 1
		same "$(find $layout -type f -perm /044 -exec zstd -dcf {} + 2>/dev/null | grep -ac "$checksum")" 0
	done
}

@test "a group that an ACL shuts out gains nothing, though the mode shows the ACL's mask" {
	tree . key=1 dir/a=1 src/shut=1 src/open=1 src/but_one=1 src/sub/a=1 vault/a=1
	chmod 600 key src/shut && chmod 640 src/open src/but_one && chmod 700 dir src/sub vault
	setfacl -m u:1002:rX key dir src/{shut,open,sub} vault
	setfacl -m u:1002:- src/but_one
	ln -s ../vault/a src/linked
	dsver save lake/key key
	dsver save lake/piped - <key
	dsver save lake/dir dir
	dsver save lake/src src
	same "$(modes lake/{key/2*/key,piped/2*/piped,dir/2*/dir/a})" "400 400 400"
	same "$(modes lake/src/2*/src/{shut,but_one,sub/a,linked,open})" "400 400 400 400 440"
}

@test "a dataset that is shared by an ACL stays so within, and is private once it leaves" {
	mkdir -p "$DS" && chmod 700 "$DS" && setfacl -m u:1002:rwx,d:u:1002:rwx "$DS"
	first=$(put 1 --to a)
	put 2 --to b --append
	version=$(dsver restore "$DS" --version "$first")
	same "$(modes "$DS"/2*/data/a "$DS/.dsver/_manifests/$version.jsonl")" \
		"440 440 440 $(modes "$DS/.dsver/_manifests/$first.jsonl")"
	dsver load "$DS" out
	same "$(modes out out/a)" "700 600"
}
