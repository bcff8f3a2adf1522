#!/bin/sh
# Imported checks. Perl reads their patterns as the tool that they were written for does.
# shellcheck disable=SC2317,SC2329 # The calls are appended to this file.

# On macOS, mktemp heeds TMPDIR only if it is given a template.
scratch=$(mktemp -d "${TMPDIR:-/tmp}/checks.XXXXXX") || exit 75
find . -name .git -prune -o -type f -print | cut -c 3- > "$scratch/all"
while IFS= read -r file; do
    [ -e "$SUGARPILL_BASELINE/$file" ] || printf '%s\n' "$file"
done < "$scratch/all" > "$scratch/new"
checks="" status=0

# need PROGRAM: a program that is missing must not count as a failed check.
need() {
    command -v "$1" > /dev/null && return
    echo "$1 is not installed" >&2
    exit 127
}

# record NAME STATUS: the check held if the status is 0.
record() {
    if [ "$2" -eq 0 ]; then held=true; else held=false status=1; fi
    checks="$checks${checks:+, }\"$1\": $held"
    printf '{"checks": {%s}}\n' "$checks" > "$SUGARPILL_RESULT"
}

# gather PATTERN: joins the files whose paths match into one, which is missing if there is none.
gather() {
    need perl
    rm -f "$scratch/gathered"
    perl -CSA -e 'my $wanted = shift; /$wanted/ and print while <STDIN>' -- "$1" < "$scratch/all" |
        while IFS= read -r file; do cat -- "$file" >> "$scratch/gathered"; done
}

# check NAME FILE FEWEST MOST PATTERN: the pattern matches that often. A MOST of -1 sets no limit.
check() {
    need perl
    # A pattern that Perl cannot read must not count as a failed check.
    perl -CSA -e 'qr/$ARGV[0]/' -- "$5" || exit 75
    [ -f "$2" ] && perl -CSA -0777 -e '
        my ($fewest, $most, $pattern) = @ARGV;
        my ($text, $count) = (<STDIN> // "", 0);
        $count++ while $text =~ /$pattern/g;
        exit !($count >= $fewest && ($most < 0 || $count <= $most));
    ' -- "$3" "$4" "$5" < "$2"
    record "$1" $?
}

# run NAME STATUS LINE: the shell line ends with that status. 75 means that it could not grade.
run() {
    sh -c "$3" < /dev/null > "$scratch/stdout" 2> "$scratch/stderr"
    ended=$?
    cat "$scratch/stdout" "$scratch/stderr" | tail -n 20
    [ "$ended" -eq 75 ] && [ "$2" -ne 75 ] && exit 75
    record "$1" $((ended != $2))
}

# Doing nothing must not pass a grader that only forbids.
[ -s "$SUGARPILL_REPLY" ] || [ -s "$SUGARPILL_PATCH" ] || status=1

# CHECKS
exit "$status"
