#!/bin/sh
# Passes a reply whose first line, code fences aside, is one of the task's accepted commands.
# The command is matched and never run. Quotes, a prompt sign and `./` before a name are forgiven.
command=$(
    grep -v '^[[:space:]]*```[a-z]*[[:space:]]*$' "$SUGARPILL_REPLY" |
        grep '[^[:space:]]' |
        head -n 1 |
        tr -d "\`\"'" |
        sed -e 's/[[:space:]][[:space:]]*/ /g' -e 's/^ //' -e 's/ $//' -e 's/^\$ //' -e 's| \./| |g'
)
printf 'command: %s\n' "$command"
printf '%s\n' "$command" | grep -Eqx -f "$SUGARPILL_TESTS/accepted.regex"
