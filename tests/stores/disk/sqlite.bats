#!/usr/bin/env bats
# A SQLite database and its journal are never parted.
load ../../helper

setup() {
	command -v sqlite3 >/dev/null || skip "the hints need sqlite3"
	standard_setup
}

# leave DATABASE SQL: runs it, and leaves the files as a program that was killed does.
leave() {
	python3 -c 'import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
database.executescript(sys.argv[2])
os._exit(0)' "$@"
}

# whole DATABASE ROWS: a database in WAL mode, with no file beside it.
whole() {
	leave "$1" "create table t(x); insert into t select 0 from json_each('[$(seq -s , "$2")]');
		pragma journal_mode=wal"
	count "$1" >/dev/null
}

add_row() { leave "$1" 'insert into t values(1)'; }

# Its cache is so small that a part of the transaction reaches the database.
leave_hot_journal() {
	leave "$1" 'pragma journal_mode=delete; pragma cache_size=1; begin;
		insert into t values(zeroblob(200000)); insert into t values(zeroblob(200000))'
}

count() { sqlite3 "$1" 'select count(*) from t'; }

# obey COMMAND...: it fails, and the command at the end of its hint is run.
obey() {
	local said
	said=$("$@" 2>&1) && fail "it succeeded"
	eval "${said##*: }" >/dev/null
}

@test "a database is not saved without the commits in its log, however it is named" {
	mkdir in links && whole in/app.db 1 && add_row in/app.db
	ln -s in/app.db link && ln -s ../in/app.db links/other.db
	refused 1 "commits in $PWD/in/app.db-wal" dsver save "$DS" in/app.db
	refused 1 app.db-wal dsver save "$DS" in/app.db --to a/b --append
	refused 1 app.db-wal dsver save "$DS" in --exclude '*-wal'
	refused 1 app.db-wal dsver save "$DS" link
	refused 1 app.db-wal dsver save "$DS" links
	touch links/other.db-wal
	refused 1 in/app.db-wal dsver save "$DS" links
	refused 1 app.db-wal dsver save "$DS" - <in/app.db
	refused 1 app.db-wal dsver save "$(dsver begin "$DS")" in/app.db --task t
	refused 1 app.db-wal dsver adopt in/app.db
	dsver save "$DS" in --exclude app.db
}

@test "a database is saved together with its log only if no program has it open" {
	mkdir in && whole in/app.db 1 && add_row in/app.db
	refused 1 app.db-wal dsver save "$DS" in 4>>in/app.db
	dsver save "$DS" in && dsver load "$DS" out
	same "$(count out/app.db)" 2
}

@test "the commands in the hint work, for a log and a hot journal, whatever the path" {
	for name in "it's \$a \"b\" *.db" $'two\nlines.db' 'back\slash é.db'; do
		whole "$name" 1 && add_row "$name"
		said=$(dsver save "$DS" "$name" 2>&1) || true
		said=${said#*makes: } && eval "${said%%; otherwise*}"
		same "$(count dsver-snapshot.db)" 2
		add_row "$name"
		obey dsver save "$DS" "$name"
		leave_hot_journal "$name"
		refused 1 "unfinished transaction" dsver save "$DS" "$name"
		obey dsver save "$DS" "$name"
		dsver save "$DS" "$name" && dsver load "$DS" out.db
		same "$(count out.db)" 3
	done
}

@test "a journal that holds nothing that the database lacks does not stop a save" {
	whole emptied.db 1 && leave emptied.db 'insert into t values(1); pragma wal_checkpoint(truncate)'
	whole applied.db 1 && leave applied.db 'insert into t values(1); delete from t; pragma wal_checkpoint(full)'
	leave kept.db 'pragma journal_mode=persist; create table t(x); insert into t values(1)'
	whole other.db 1 && add_row other.db && echo text >other.db
	test -e emptied.db-wal -a -s applied.db-wal -a -s kept.db-journal -a -s other.db-wal
	for file in *.db; do dsver save "$DS" "$file"; done
	dsver load "$DS" other.db
	dsver save "$DS" applied.db
	dsver load "$DS" emptied.db && dsver load "$DS" kept.db
}

@test "a database is not loaded where a journal would undo that" {
	whole new.db 5 && dsver save "$DS" new.db
	whole logged.db 1 && add_row logged.db
	whole applied.db 1 && leave applied.db 'insert into t values(1); pragma wal_checkpoint(full)'
	whole hot.db 1 && leave_hot_journal hot.db
	whole gone.db 1 && add_row gone.db && rm gone.db
	for file in logged.db applied.db hot.db gone.db; do
		refused 4 "$file-" dsver load "$DS" $file
		refused 4 "$file-" dsver load "$DS" $file --update --force
		obey dsver load "$DS" $file --force
		dsver load "$DS" $file
		same "$(count $file)" 5
	done
	touch new.db-wal
	exec 4>>new.db
	refused 4 "stop any program" dsver load "$DS" new.db
}

@test "an update or a pull neither loses the commits in a log nor is undone by them" {
	mkdir in && whole in/app.db 1 && echo 1 >in/text
	dsver save "$DS" in && dsver load "$DS" out
	dsver pin "$DS" pinned && dsver pull
	add_row out/app.db && add_row pinned/app.db
	dsver load "$DS" out --update
	refused 4 app.db-wal dsver load "$DS" out --update --force
	rm in/app.db && dsver save "$DS" in
	refused 4 app.db-wal dsver load "$DS" out --update
	whole in/app.db 5 && dsver save "$DS" in && dsver pin "$DS" pinned --version latest
	refused 4 app.db-wal dsver load "$DS" out --update
	refused 4 app.db-wal dsver pull
	dsver load "$DS" out --force
	same "$(count out/app.db) $(count pinned/app.db)" "5 2"
}

@test "a part of a version has a database together with its log" {
	mkdir in && whole in/app.db 1 && add_row in/app.db && echo 1 >in/text
	dsver save "$DS" in
	refused 1 --include dsver load "$DS" one.db --file app.db
	dsver load "$DS" part --include '*.db'
	same "$(count part/app.db)" 2
	rm part/app.db && whole part/app.db 5 && dsver save "$DS" part
	dsver load "$DS" out
	same "$(count out/app.db)" 5
}
