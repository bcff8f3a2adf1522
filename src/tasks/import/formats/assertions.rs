//! The assertions of an evals.json: prose for the judge, or a pattern that a script can check.
//!
//! skill-creator defines only prose. The other keys and types are those that published files add.

use crate::base::json::Loose;
use crate::tasks::import::case::{ASKS_IF_LOADED, Case, NAMES_A_TOOL};
use crate::tasks::import::checks::{
    ABSENT, Check, Converted, PRESENT, Searched, any_of, literal, perl_pattern, searches,
};
use crate::tasks::import::node::Node;

const PROSE: [&str; 9] = [
    "text",
    "description",
    "assertion",
    "check",
    "criteria",
    "criterion",
    "expectation",
    "rubric",
    "statement",
];
const VALUES: [&str; 6] = ["value", "values", "phrase", "phrases", "substring", "keywords"];
const NEGATIONS: [&str; 6] = ["not", "no", "absent", "excludes", "forbidden", "negative"];
const JUDGED: [&str; 5] = ["llm", "judge", "rubric", "semantic", "qualitative"];
/// The words of a `type` that says no more than how to search. With any other, the search alone would
/// not be the assertion: `min_count` or `section_order`, say.
const PLAIN: [&str; 24] = [
    "content",
    "output",
    "response",
    "text",
    "file",
    "must",
    "should",
    "does",
    "contain",
    "contains",
    "icontains",
    "include",
    "includes",
    "substring",
    "string",
    "phrase",
    "keyword",
    "regex",
    "pattern",
    "match",
    "matches",
    "exists",
    "any",
    "all",
];
/// The tools that read these files search line by line, and ignore case.
const FLAGS: &str = "im";

pub fn add(assertion: Node, case: &mut Case) {
    let fields: Vec<(&str, Node)> = assertion.fields().collect();
    match (assertion.text(), &fields[..]) {
        (Some(prose), _) => case.add_assertion(&prose),
        // YAML reads a sentence with a colon in it as a key and a value.
        (_, [(start, end)]) if start.contains(' ') => {
            let end = end.take();
            case.add_assertion(&format!("{start}: {}", end.label().unwrap_or(end.to_string())));
        }
        _ => case.add_grader(assertion, convert(assertion)),
    }
}

fn convert(assertion: Node) -> Converted {
    let kind = assertion.kind();
    let words: Vec<&str> = kind.split('-').filter(|word| !word.is_empty()).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let is_plain = words.iter().all(|word| PLAIN.contains(word) || NEGATIONS.contains(word));
    if is_plain && let Some(checks) = search(assertion, &has) {
        // Its prose only says what the search is for.
        assertion.any(&PROSE).take();
        return Ok(checks);
    }
    if has(&["tool", "tools"]) {
        return Err(NAMES_A_TOOL.to_owned());
    }
    if has(&["skill", "trigger", "triggered"]) {
        return Err(ASKS_IF_LOADED.to_owned());
    }
    let value = || assertion.any(&["value", "prompt"]).text().filter(|_| has(&JUDGED));
    let prose = assertion.any(&PROSE).text().or_else(value);
    let prose = prose.ok_or("it is neither prose nor a plain search of the reply or a file")?;
    Ok(vec![Check::Assertion(prose)])
}

/// The checks of an assertion that is a search. `has` tells whether its type has one of some words.
fn search(assertion: Node, has: &dyn Fn(&[&str]) -> bool) -> Option<Vec<Check>> {
    let counts = if has(&NEGATIONS) { ABSENT } else { PRESENT };
    let path = assertion.any(&["path", "file"]);
    let (patterns, values) = (assertion.any(&["pattern", "regex"]), assertion.any(&VALUES));
    if has(&["exists"]) {
        return Some(vec![Check::exists(path.or(patterns).or(values).text()?, counts)]);
    }
    // Without a type, a `value` could be meant in any way.
    let has_values = values.exists() && assertion.get("type").exists();
    if !patterns.exists() && !has_values || has(&["file"]) && !path.exists() {
        return None;
    }
    let searched = path.text().map_or(Searched::Reply, Searched::Files);
    let flags = if assertion.get("case_sensitive").flag() == Some(true) { "m" } else { FLAGS };
    let checks = if patterns.exists() || has(&["regex", "pattern", "match", "matches"]) {
        searches(patterns.or(values), &searched, counts, |it| perl_pattern(it, flags))
    } else if has(&["any"]) {
        vec![Check::Search { searched, counts, pattern: any_of(&values.texts(), flags) }]
    } else {
        searches(values, &searched, counts, |text| literal(text, flags))
    };
    Some(checks).filter(|checks| !checks.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::tasks::import::node::Parsed;

    fn imported(assertion: Value) -> Case {
        let mut case = Case::default();
        add(Parsed::new(assertion).root(), &mut case);
        case
    }

    #[test]
    fn a_pattern_or_a_text_becomes_a_check() {
        for (assertion, line) in [
            (
                json!({"type": "content", "pattern": "a|b"}),
                r#"content "$SUGARPILL_REPLY" 1 -1 '(?aim)a|b'"#,
            ),
            (
                json!({"type": "must_not", "pattern": "a"}),
                r#"must-not "$SUGARPILL_REPLY" 0 0 '(?aim)a'"#,
            ),
            (
                json!({"type": "contains", "value": "a.b"}),
                r#"contains "$SUGARPILL_REPLY" 1 -1 "(?aim)a\\.b""#,
            ),
            (
                json!({"Type": "CONTAINS_ANY", "phrases": ["a", "b"]}),
                r#"contains-any "$SUGARPILL_REPLY" 1 -1 '(?aim)a|b'"#,
            ),
            (
                json!({"name": "N", "text": "Says a", "regex": "a"}),
                r#"n "$SUGARPILL_REPLY" 1 -1 '(?aim)a'"#,
            ),
            (
                json!({"type": "file_exists", "path": "a"}),
                r#"file-exists "$scratch/all" 1 -1 '(?m)''^a$'"#,
            ),
        ] {
            assert_eq!(imported(assertion).checks, format!("check {line}\n"));
        }
    }

    #[test]
    fn a_type_that_asks_for_more_than_a_search_goes_to_the_judge_or_is_named() {
        let judged = imported(json!({"type": "min_count", "pattern": "a", "text": "Has three"}));
        assert_eq!((judged.checks.as_str(), judged.assertions()), ("", &["Has three".into()][..]));

        for assertion in
            [json!({"type": "tool_use", "pattern": "a"}), json!({"min": 3}), json!(true)]
        {
            assert_eq!(imported(assertion).notes.len(), 1);
        }
    }
}
