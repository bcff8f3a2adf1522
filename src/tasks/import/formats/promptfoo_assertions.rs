//! promptfoo's assertions, as checks and as statements for the judge.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use super::promptfoo::{FILE_PREFIX, Variables};
use crate::tasks::import::case::{ASKS_IF_LOADED, Case, IS_A_METRIC, NAMES_A_TOOL};
use crate::tasks::import::checks::{
    ABSENT, Check, Code, Converted, Language, PRESENT, UNKNOWN_TYPE, any_of, literal, perl_pattern,
};
use crate::tasks::import::node::Node;
use crate::tasks::import::origin::Origin;

pub fn add(assertion: Node, variables: &Variables, origin: &Origin, case: &mut Case) {
    if assertion.kind() == "assert-set" && !assertion.get("threshold").exists() {
        assertion.get("assert").items().for_each(|inner| add(inner, variables, origin, case));
    } else {
        case.add_grader(assertion, convert(assertion, variables, origin));
    }
}

fn convert(assertion: Node, variables: &Variables, origin: &Origin) -> Converted {
    if assertion.get("transform").exists() {
        return Err("a script changes what it grades".to_owned());
    }
    if assertion.get("weight").peek().as_f64() == Some(0.0) {
        return Err("its weight is 0".to_owned());
    }
    let written = assertion.kind();
    let kind = written.trim_start_matches("not-");
    let is_negated = kind != written;
    match kind {
        "javascript" => code(assertion, Language::JavaScript, is_negated, variables, origin),
        "python" => code(assertion, Language::Python, is_negated, variables, origin),
        "is-json" if !is_negated && !assertion.get("value").exists() => {
            let parses = "json.loads(output)\nreturn True".to_owned();
            Ok(vec![Check::expression(Language::Python, parses)])
        }
        "skill-used" => Err(ASKS_IF_LOADED.to_owned()),
        "cost" | "latency" => Err(IS_A_METRIC.to_owned()),
        _ if kind.starts_with("trajectory") || kind.contains("tool") => {
            Err(NAMES_A_TOOL.to_owned())
        }
        _ => {
            let value = |text: String| match text.strip_prefix(FILE_PREFIX) {
                Some(path) => Ok(origin.text(path)?.trim().to_owned()),
                None => variables.render(&text),
            };
            let values = assertion.get("value").texts().into_iter().map(value);
            of_texts(kind, is_negated, values.collect::<Result<_, String>>()?)
        }
    }
}

/// The checks of a type whose value is a text, or a list of them.
fn of_texts(kind: &str, is_negated: bool, mut values: Vec<String>) -> Converted {
    let counts = if is_negated { ABSENT } else { PRESENT };
    let flags = if kind.starts_with("icontains") { "i" } else { "" };
    if let [list] = &values[..]
        && (kind.ends_with("-any") || kind.ends_with("-all"))
    {
        values = list.split(',').map(|text| text.trim().to_owned()).collect();
    }
    let each = |check: &dyn Fn(&str) -> Check| values.iter().map(|value| check(value)).collect();
    let search = |pattern: String| Check::reply(pattern, counts);
    let judged = |opening: &str, text: &str| {
        let denial = if is_negated { "This is not true of the result: " } else { "" };
        Check::Assertion(format!("{denial}{opening}{text}"))
    };
    let checks: Vec<Check> = match kind {
        "contains" | "icontains" => each(&|text| search(literal(text, flags))),
        "contains-all" | "icontains-all" if !is_negated => each(&|it| search(literal(it, flags))),
        "contains-any" | "icontains-any" => vec![search(any_of(&values, flags))],
        "regex" => each(&|pattern| search(perl_pattern(pattern, ""))),
        "starts-with" => each(&|text| search(format!(r"\A\s*{}", regex::escape(text)))),
        "equals" => each(&|text| search(format!(r"\A\s*{}\s*\z", regex::escape(text.trim())))),
        "llm-rubric" | "g-eval" | "model-graded-closedqa" => each(&|text| judged("", text)),
        "factuality" | "model-graded-factuality" => {
            each(&|text| judged("The result agrees with this: ", text))
        }
        _ => return Err(UNKNOWN_TYPE.to_owned()),
    };
    if values.is_empty() { Err("it has no text as its `value`".to_owned()) } else { Ok(checks) }
}

fn code(
    assertion: Node,
    language: Language,
    is_negated: bool,
    variables: &Variables,
    origin: &Origin,
) -> Converted {
    static NEIGHBOUR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:require\(|from |import\(?) ?['"]\.|__dirname|__file__|providerResponse"#)
            .expect("a valid pattern")
    });
    let value = assertion.get("value").text().ok_or("it has no `value`")?;
    let (text, function) = match value.trim().strip_prefix(FILE_PREFIX) {
        None => (variables.render(&value)?, None),
        Some(path) => {
            let usual = match language {
                Language::JavaScript => "default",
                Language::Python => "get_assert",
            };
            let (path, function) = path.split_once(':').unwrap_or((path, usual));
            (origin.text(path)?, Some(function.to_owned()))
        }
    };
    if NEIGHBOUR.is_match(&text) {
        return Err("its script needs other files, or promptfoo's record of the run".to_owned());
    }
    let context = json!({"vars": variables.0, "config": assertion.get("config").take()});
    let threshold = assertion.get("threshold").number();
    Ok(vec![Check::Code(Code { language, text, function, context, threshold, is_negated })])
}
