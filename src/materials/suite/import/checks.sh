#!/bin/sh
# Imported graders. Their patterns are JavaScript's, which Perl reads alike.
command -v perl > /dev/null || exit 127
created=$(mktemp)
find . -name .git -prune -o -type f -print | while IFS= read -r file; do
    [ -e "$SUGARPILL_BASELINE/$file" ] || printf '%s\n' "${file#./}"
done > "$created"
checks="" status=0

# check NAME FILE FEWEST MOST PATTERN: the pattern matches that often. A MOST of -1 sets no limit.
check() {
    # A pattern that Perl cannot read must not count as a failed check.
    perl -CSA -e 'qr/$ARGV[0]/' -- "$5" || exit 75
    if [ -f "$2" ] && perl -CSA -0777 -e '
        my ($fewest, $most, $pattern) = @ARGV;
        my ($text, $count) = (<STDIN> // "", 0);
        $count++ while $text =~ /$pattern/g;
        exit !($count >= $fewest && ($most < 0 || $count <= $most));
    ' -- "$3" "$4" "$5" < "$2"; then held=true; else held=false status=1; fi
    checks="$checks${checks:+, }\"$1\": $held"
    printf '{"checks": {%s}}\n' "$checks" > "$SUGARPILL_RESULT"
}

# Doing nothing must not pass a grader that only forbids.
[ -s "$SUGARPILL_REPLY" ] || [ -s "$SUGARPILL_PATCH" ] || status=1

# CHECKS
exit "$status"
