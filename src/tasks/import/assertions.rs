//! The assertions of an evals.json: prose for the judge, or a pattern that a script can check.
//!
//! skill-creator defines only prose. The other keys and types are those that published files add.

use serde_json::Value;

use super::Case;
use super::checks::{ABSENT, Converted, PRESENT, Searched, literal, perl_pattern};

const PROSE: [&str; 5] = ["text", "description", "assertion", "check", "criteria"];
const NEGATIONS: [&str; 6] = ["not", "no", "absent", "excludes", "forbidden", "negative"];
/// The words of a `type` that says no more than how to search. With any other, the search alone would
/// not be the assertion: `min_count` or `section_order`, say.
const PLAIN: [&str; 20] = [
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
    "include",
    "includes",
    "substring",
    "string",
    "keyword",
    "regex",
    "pattern",
    "match",
    "matches",
    "exists",
];
/// The tools that read these files search line by line, and ignore case.
const FLAGS: &str = "im";

pub fn add(assertion: &Value, case: &mut Case) {
    if let Some(prose) = assertion.as_str() {
        return case.add_assertion(prose);
    }
    let text = |keys: &[&str]| keys.iter().find_map(|key| assertion[*key].as_str());
    let kind = text(&["type"]).unwrap_or_default().to_lowercase();
    let words: Vec<&str> = kind.split(['_', '-', ' ']).filter(|word| !word.is_empty()).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let is_plain = words.iter().all(|word| PLAIN.contains(word) || NEGATIONS.contains(word));
    let counts = if has(&NEGATIONS) { ABSENT } else { PRESENT };
    let path = text(&["path", "file"]);
    let pattern = match (text(&["pattern", "regex"]), text(&["value"])) {
        (Some(pattern), _) => Some(perl_pattern(pattern, FLAGS)),
        (_, Some(value)) if has(&["regex", "pattern", "match", "matches"]) => {
            Some(perl_pattern(value, FLAGS))
        }
        (_, value) => value.filter(|_| !words.is_empty()).map(|value| literal(value, FLAGS)),
    };
    let converted = match (pattern, path.or(text(&["pattern", "value"]))) {
        (_, Some(glob)) if is_plain && has(&["exists"]) => {
            Ok(case.exists(Searched::Paths, glob, counts))
        }
        (Some(pattern), _) if is_plain && (path.is_some() || !has(&["file"])) => {
            let searched = path.map_or(Searched::Reply, |path| Searched::Files(path.to_owned()));
            Ok(Converted::Check { searched, counts, pattern })
        }
        _ if has(&["tool", "tools"]) => Err(super::NAMES_A_TOOL),
        _ => text(&PROSE)
            .map(|prose| Converted::Assertion(prose.to_owned()))
            .ok_or("it is neither prose nor a plain search of the reply or a file"),
    };
    case.add_grader(text(&["name", "id", "label"]).unwrap_or(&kind), converted);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn imported(assertion: Value) -> Case {
        let mut case = Case::default();
        add(&assertion, &mut case);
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
        assert_eq!(
            (judged.checks.as_str(), judged.settings.metadata.assertions),
            ("", vec!["Has three".into()])
        );

        for assertion in [json!({"type": "tool_use", "pattern": "a"}), json!({"min": 3}), json!(7)]
        {
            assert_eq!(imported(assertion).dropped.len(), 1);
        }
    }
}
