# Exits with 0 if the tests in the second file did as well as on the real fix, and else says why not.
#
# The first file has that run's `status`, each test that had to `pass`, those that did `fail` even
# then, and those that are `flaky`, which are excused with whatever parameters they have.

function complain(line) { if (++faults <= 20) print line }

{ sub(/\r$/, ""); name = substr($0, length($1) + 2) }

NR == FNR {
    if ($1 == "status") usual = name
    if ($1 == "pass" && !needed[name]++) order[++tests] = name
    if ($1 == "fail") broken[name] = 1
    if ($1 == "flaky") flaky[name] = 1
    next
}

$1 == "pass" { needed[name]-- }

$1 == "fail" {
    bare = name; sub(/\[.*/, "", bare)
    if (bare in flaky) excused = 1
    else if (!(name in broken)) { complain("Failed: " name); failed[name] = 1 }
}

END {
    for (i = 1; i <= tests; i++) {
        if (needed[order[i]] > 0 && !(order[i] in failed)) complain("Did not pass: " order[i])
    }
    if (!faults && status != 0 && status != usual && !excused) complain("The tests exit with " status ".")
    exit faults > 0
}
