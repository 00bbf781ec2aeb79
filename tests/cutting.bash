# shellcheck shell=bash
# Cutting off a command that stores ./data, and counting what its rerun moves. Needs proxy.bash.

MIB=1048576

# Both set SIZE.
make_file() { SIZE=$(($1 * MIB)) && head -c "$SIZE" /dev/urandom >data; }
make_tree() {
	make_file "$1" && mv data whole && mkdir data
	split -n "$2" -d -a 3 --additional-suffix .bin whole data/part-
}

# ends STATUS COMMAND...
ends() {
	local status=0
	"${@:2}" || status=$?
	same "$status" "$1"
}

# cut_off HOW sent|received COMMAND...: ends it once 80% of SIZE have moved that way.
cut_off() {
	local when=${2/received/after}=$((SIZE * 8 / 10))
	case $1 in
	kill)
		start_proxy --fault "kill=$PWD/pid,$when"
		ends 137 killable pid "${@:3}"
		;;
	signal)
		rm -f go go.held
		start_proxy --fault "hold=$PWD/go,$when"
		killable pid "${@:3}" 3>&- &
		eventually test -e go.held
		kill -TERM "$(<pid)" && touch go
		exits 143 $!
		;;
	link)
		start_proxy --fault "reset,$when"
		DSVER_RETRIES=2 ends 7 "${@:3}"
		at_most 1 "$(requests ' reset')"
		;;
	esac
	stop_proxy
}

# resumes sent|received COMMAND...: it moves at most 35% of SIZE that way.
resumes() {
	start_proxy
	"${@:2}"
	echo "the rerun has $1 $(("$("bytes_$1")" * 100 / SIZE))%"
	at_most "$("bytes_$1")" $((SIZE * 35 / 100))
	stop_proxy
}

# For the stores whose unfinished uploads cannot be listed. The S3 tests have their own.
declare -F uploads >/dev/null || uploads() { :; }

# The dataset has the data, and a prune leaves nothing else.
is_whole_and_tidy() {
	rm -rf loaded
	dsver load "$DS" loaded
	diff -r data loaded
	dsver prune "$DS" --leftovers
	same "$(stored | grep -E 'in-progress|taken-over')$(uploads)" ""
	at_most "$(stored_bytes)" $((SIZE * 102 / 100))
}
