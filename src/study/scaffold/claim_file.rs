//! The text of a claim that sugarpill writes, with a comment on each choice that its author has to make.

use std::path::Path;

use serde_yaml::{Mapping, Value};

use crate::error::{Error, Result};
use crate::format::study::Preregistration;
use crate::format::study::terms::AgentKind;

/// Any other key follows these.
const ORDER: [&str; 10] = [
    "version",
    "claim",
    "skill",
    "source",
    "delivery",
    "mechanism",
    "tasks",
    "agent",
    "primary",
    "trials",
];

/// Reads the file that these keys would make. It is not saved, so errors name no line.
pub fn parse(keys: &Mapping) -> Result<Preregistration> {
    let parsed = Preregistration::parse(Path::new(""), text(keys)?.as_bytes());
    parsed.map_err(|error| Error { path: None, line: None, ..error })
}

fn text(keys: &Mapping) -> Result<String> {
    let place = |key: &Value| ORDER.iter().position(|known| key == known).unwrap_or(ORDER.len());
    let mut entries = Vec::from_iter(keys.clone());
    entries.sort_by_key(|(key, _)| place(key));
    let yaml = serde_yaml::to_string(&Mapping::from_iter(entries))
        .map_err(|cause| Error::new(cause.to_string()))?;
    let mut text = String::new();
    for line in yaml.split_inclusive('\n') {
        // A value's further lines are indented, so none is taken for a key.
        if let Some(comment) = line.split_once(':').and_then(|(key, _)| comment_on(key)) {
            text += &format!("# {comment}\n");
        }
        text += line;
    }
    if !keys.contains_key("budget_usd") {
        text += "# budget_usd: 20\n";
    }
    Ok(text)
}

fn comment_on(key: &str) -> Option<String> {
    let comment = match key {
        "source" => "Someone else's skill, pinned: this study is an audit.",
        "delivery" => "skill (the agent decides) | forced | rules (always in context)",
        "mechanism" => "The skill's key terms, which no placebo or instruction may hold.",
        "agent" => &format!("kind: {}", AgentKind::WORDS.join(" | ")),
        "primary" => {
            "Each must be met. A metric is pass, score, lines_added, cost_usd, turns..., or a grader's own.\n\
             # Its minimum is `15 points` of a rate, `10%` of the control, or a bare number."
        }
        "trials" => "`sugarpill plan` shows what this can find, and what it costs.",
        _ => return None,
    };
    Some(comment.to_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn awkward_text() -> impl Strategy<Value = String> {
        let punctuation = "[a-z ,:#'\"\\\\\n\r\\[\\]%-]{0,12}";
        prop_oneof![any::<String>(), punctuation, "null|true|no", "a\ntrials: 1\n{0,3}"]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_comes_back_from_the_file_as_it_was_typed(typed in awkward_text()) {
            let mut keys = Mapping::new();
            keys.insert("claim".into(), typed.clone().into());
            keys.insert("mechanism".into(), vec![typed].into());

            let read: Mapping = serde_yaml::from_str(&text(&keys).unwrap()).unwrap();

            prop_assert_eq!(read, keys);
        }
    }
}
