# Prints "pass NAME" or "fail NAME" for each test in a JUnit XML report, but for skipped ones.

BEGIN { RS = "<" }

function attribute(key,    value) {
    if (!match($0, "[ \t\n]" key "=\"[^\"]*\"")) return ""
    value = substr($0, RSTART + length(key) + 3, RLENGTH - length(key) - 4)
    gsub(/[\r\n]/, " ", value)
    gsub(/&lt;/, "<", value); gsub(/&gt;/, ">", value); gsub(/&quot;/, "\"", value); gsub(/&amp;/, "\\&", value)
    return value
}

function finish() {
    if (result != "") print result " " name
    result = ""
}

/^testcase[ \t\n]/ { finish(); result = "pass"; name = attribute("classname") "::" attribute("name") }
/^skipped[ \t\n\/>]/ && result == "pass" { result = ""; is_skipped = 1 }
/^(failure|error)[ \t\n\/>]/ && (result != "" || is_skipped) { result = "fail" }
/^\/testcase>/ { finish(); is_skipped = 0 }
END { finish() }
