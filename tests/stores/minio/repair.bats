#!/usr/bin/env bats
# What a repair fetches, and what becomes of it beside a kill or a prune.
load ../../helper
load common

was_asked_for() { (($(requests "$1") >= ${2-1})); }
first_stored() { stored | grep -E "$1" | head -n 1; }

# spoil KEY: changes some bytes near the start of a stored file.
spoil() {
	storetool get "$DS/$1" >spoilt
	printf rotten | dd of=spoilt bs=1 seek=50 conv=notrunc status=none
	storetool put "$DS/$1" <spoilt
}

@test "a repair fetches only what is damaged" {
	mkdir src && head -c 7000000 /dev/urandom >src/big && head -c 100000 /dev/urandom >src/small
	dsver save "$DS" src --layout plain
	start_proxy
	for layout in plain shared packed; do
		dsver copy "$DS" "$layout" --layout "$layout"
		victim=$(find "$layout" -type f -size +50k -printf '%s %p\n' | sort -n | awk 'NR == 1 { print $2 }')
		chmod u+w "$victim" && printf rotten | dd of="$victim" bs=1 seek=50 conv=notrunc status=none
		forget_requests
		dsver verify "$layout" --repair --from "$DS"
		# One extent of the large file, or else the small file.
		at_most "$(bytes_received)" "$([[ $layout == packed ]] && echo 2200000 || echo 120000)"
		at_most "$(requests)" 12
	done
}

@test "a repair fetches small files together" {
	mkdir src
	for n in {1..6}; do head -c 2000 /dev/urandom >"src/$n"; done
	dsver save "$DS" src --layout plain
	for layout in plain shared packed; do
		dsver save "$layout" src --layout "$layout"
		find "$layout" -type f -size +1999c ! -path '*/_manifests/*' -delete
		start_proxy --fault "hold=$PWD/$layout.go,nth=1,match=^GET .*/data/1"
		dsver verify "$layout" --repair --from "$DS" >repair.out 3>&- &
		eventually was_asked_for '^GET .*/data/6'
		touch "$layout.go"
		wait $!
		stop_proxy
		dsver verify "$layout"
	done
}

@test "a repair that is killed at any write harms nothing, and the next one finishes" {
	tree src a=one b=two
	name=$(dsver save "$DS" src) before=$(stored)
	for ((nth = 1; ; nth++)); do
		spoil "$name/data/a" && storetool remove "$DS/$name/data/b"
		start_proxy --fault "kill-after=$PWD/pid,nth=$nth,match=^(PUT|DELETE|POST) "
		killable pid dsver verify "$DS" --all --repair --from src && break
		stop_proxy
		dsver verify "$DS" --all --repair --from src
		same "$(stored)" "$before"
	done
	stop_proxy
	at_most 4 "$nth"
	same "$(contents)" "$(lines a=one b=two)"
}

# repair_held PATTERN: starts a repair, and holds it at the first request that matches.
repair_held() {
	start_proxy --fault "hold=$PWD/go,nth=1,match=$1"
	dsver verify "$DS" --version "$(on 1)" --repair --from src >repair.out 2>&1 3>&- &
	repair=$!
	eventually test -e go.held
}

@test "a prune spares a plain version under repair, and a forced one leaves nothing of it" {
	tree src a=one b=two
	dsver save "$DS" src --version "$(on 1)"
	put newer
	spoil "$(on 1)/data/a"
	repair_held '^PUT .*/data/a'
	directly dsver prune "$DS" --keep-last 1 || true
	contains "$(directly dsver list-versions "$DS")" "$(on 1)"
	DSVER_LEASE=1s directly dsver prune "$DS" --version "$(on 1)" --force
	touch go && exits 3 "$repair"
	lacks "$(stored)" "$(on 1)"
}

@test "a repair keeps its claim fresh while one file takes long" {
	tree src a=one
	dsver save "$DS" src --version "$(on 1)"
	spoil "$(on 1)/data/a"
	DSVER_LEASE=1s repair_held '^PUT .*/data/a'
	eventually was_asked_for '^PUT .*/_claims/' 3
	touch go
	wait "$repair"
}

@test "a pack that is mended after its version has gone is left for the next prune" {
	tree src a=one b=two
	dsver save "$DS" src --version "$(on 1)" --layout packed
	pack=$(first_stored 'pack$')
	put newer --rewrite
	spoil "$pack"
	repair_held '^PUT .*\.pack'
	directly dsver prune "$DS" --keep-last 1
	touch go && exits 3 "$repair"
	dsver prune "$DS" --keep-last 1
	lacks "$(stored)" "$pack"
}
