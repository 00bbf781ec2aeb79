# shellcheck shell=bash
# For tests of the Delta Lake log that need no real reader.

delta_log() { "$PROJECT/tests/tools/delta_log.py" "$@"; }

# part FILE ROWS [COLUMN:TYPE...]
part() { delta_log make "$@"; }

# append DAY [OPTION...]: one file with as many rows as the day's number, modulo 50.
append() {
	[[ -e $(($1 % 50)).parquet ]] || part "$(($1 % 50)).parquet" $(($1 % 50))
	dsver save "$DS" "$(($1 % 50)).parquet" --to "day=$1/a.parquet" --append "${@:2}"
}

# table_has FOLDER:ROWS...: the log names the latest version, and has these files.
table_has() {
	same "$(delta_log read "$DS" | sed 2d)" "$(dsver resolve "$DS" && lines "$@")"
}

columns() { delta_log read "$DS" | sed -n 2p; }
table_is() { same "$(delta_log read "$DS")" "$1"; }
log_files() { stored "$DS/_delta_log"; }
