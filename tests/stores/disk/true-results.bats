#!/usr/bin/env bats

load ../../helper

# days_off DAYS COMMAND...: runs it with a clock that is so many days ahead.
days_off() {
	[[ -e clock.so ]] || cc -shared -fPIC -x c -o clock.so - <<-'C'
		#include <stdlib.h>
		#include <sys/syscall.h>
		#include <time.h>
		#include <unistd.h>
		int clock_gettime(clockid_t clock, struct timespec *time)
		{
			int status = syscall(SYS_clock_gettime, clock, time);
			if (clock == CLOCK_REALTIME)
				time->tv_sec += atol(getenv("DAYS_OFF")) * 86400;
			return status;
		}
	C
	DAYS_OFF=$1 LD_PRELOAD=$PWD/clock.so ASAN_OPTIONS=${ASAN_OPTIONS-}:verify_asan_link_order=0 "${@:2}"
}

@test "a version dated in the future does not satisfy --max-age" {
	put 1 --version 2162-01-01
	refused 3 "in the future" dsver resolve "$DS" --max-age 1h
	refused 3 "'dsver prune $DS --version V --force'" dsver resolve "$DS" --max-age 1h
	dsver prune "$DS" --version 2162-01-01 --force && put 1
	dsver resolve "$DS" --max-age 1h
}

@test "a prune goes by the store's clock, also in a dry run and for archives" {
	put 1 && put 2 && put 3
	dsver begin "$DS"
	dsver prune "$DS" --keep-last 2 --archive
	lacks "$(days_off 365 dsver prune "$DS" --keep-within 30d --dry-run)" remove
	lacks "$(days_off 365 dsver prune "$DS" --keep-last 9 --dry-run)" sweep
	silent days_off 365 dsver prune "$DS" --keep-within 30d
	silent days_off 365 dsver prune "$DS" --keep-within 30d --archived
}

@test "--keep-within keeps what a writer with a slow clock has just saved, and no backfill" {
	put 0 --version "$(on 1)"
	days_off -365 put 1
	put 2
	same "$(dsver prune "$DS" --keep-within 30d)" "$(on 1)"
}

@test "a dry run that reads the store's clock leaves a dataset of Kedro's without records" {
	kedro "$(on 1)"
	dsver prune "$DS" --keep-within 1h --dry-run
	same "$(ls -A "$DS")" "$(on 1)"
}

@test "an append that meets a file of the same path does not advise an overwrite" {
	tree in a=1 b=2
	dsver save "$DS" in
	refused 4 "save the folder" dsver save "$DS" in/a --append
	lacks "$stderr" --overwrite-partitions
}

@test "a dry run promises no less than the archives take, and no gain that they use up" {
	mkdir in && head -c 300000 /dev/urandom >in/big
	dsver save "$DS" in --layout shared && dsver save "$DS" in
	dsver prune "$DS" --keep-last 1 --archive --dry-run --json >plan
	same "$(jq '.frees // empty' plan)" 0
	dsver prune "$DS" --keep-last 1 --archive
	at_most "$(dsver du "$DS" --json | jq .archives)" "$(jq '.takes // empty' plan)"
}

@test "a prune that may not delete a payload, a folder or an object hides no version" {
	local old dir
	old=$(put 1 --layout shared --to a)
	put 2 --to a
	for dir in "$old/data" "$old" . .dsver/_objects; do
		chmod a-w "$DS/$dir"
		run -5 unprivileged dsver prune "$DS" --keep-last 1
		chmod u+w "$DS/$dir"
		same "$(contents --version "$old")" a=1
	done
}

@test "an option that takes one value refuses a second, unless that is the same" {
	put 1 --tag a --tag b -m same -m same
	refused 2 "given twice" dsver load "$DS" out --file a --file=b
	refused 2 "given twice" dsver -j 1 resolve "$DS" --jobs 2
	refused 2 "given twice" put 2 --meta key=1 --meta key=2
}

@test "the hint for a dataset under another name fits a link and a copy too" {
	echo 1 | dsver save old -
	ln -s old link && cp -r old new
	refused 6 "the dataset's name; use $PWD/old" dsver resolve link
	refused 6 "'dsver copy DIR/old $PWD/new --all'" dsver resolve new
	mkdir DIR && mv new DIR/old && dsver copy DIR/old new --all
	same "$(dsver load new -)" 1
}
