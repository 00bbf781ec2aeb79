#!/usr/bin/env bats
# Leaving members of an archive out.
load ../helper

@test "--unpack leaves out what --exclude names, also where a link would copy it" {
	tree in a=1 .env=secret private/.env=secret logs/x=1 dir/b=1 dir/c=1
	chmod 700 in/private
	mkfifo in/logs/pipe
	ln -s /nowhere in/logs/dead
	ln -s dir in/link
	tar -C in -cf in.tar .
	silent eval 'dsver save "$DS" in.tar --unpack --to top --exclude .env --exclude /logs \
		--exclude link/c 2>&1 >/dev/null'
	dsver load "$DS" out
	same "$(cd out/top && find . -mindepth 1 | sort)" "$(lines ./a ./dir ./dir/{b,c} ./link ./link/b)"
	dsver verify "$DS"
	contains "$(dsver save "$DS" in.tar --unpack --exclude logs --exclude typo 2>&1)" "typo matches nothing"
	refused 1 "exclude the link too" dsver save "$DS" in.tar --unpack --exclude logs --exclude dir
}
