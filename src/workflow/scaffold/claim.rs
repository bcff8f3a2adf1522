//! The text of a new pre-registration, with a comment on each choice that its author has to make.

use std::fmt::Write as _;

use crate::base::files;
use crate::error::{Error, Result};
use crate::execution::agent::local;
use crate::format::collection::{Collection, PREREGISTRATIONS};
use crate::format::study::rule::Primary;
use crate::format::study::terms::{AgentKind, Delivery, SkillSource};
use crate::format::study::{Preregistration, StudyName};
use crate::protocol::register::UNWRITTEN;

const DEFAULT_TRIALS: u32 = 6;
const DEFAULT_LOOKS: u32 = 3;

#[derive(Clone)]
pub struct Claim {
    /// The claim's sentence. Without it and without `primary`, the file says `TODO`, which `register` refuses.
    pub claim: Option<String>,
    pub skill: SkillSource,
    pub delivery: Option<Delivery>,
    pub mechanism: Vec<String>,
    pub tasks: String,
    pub agent: AgentKind,
    /// The shell line of a `command` agent.
    pub run: Option<String>,
    pub models: Vec<String>,
    pub primary: Option<Primary>,
    pub trials: Option<u32>,
    pub budget_usd: Option<f64>,
}

impl Claim {
    /// The file's text, once it is known to parse and to replace nothing.
    pub fn checked(&self, collection: &Collection, study: &StudyName) -> Result<String> {
        let path = collection.path(study.claim_file());
        if collection
            .studies()?
            .iter()
            .any(|other| other.as_str().eq_ignore_ascii_case(study.as_str()))
        {
            return Err(Error::new(format!("there is a study `{study}` already"))
                .at(path)
                .help("edit it, or choose another name"));
        }
        let text = self.to_yaml()?;
        // The file does not exist yet, so its lines would mean nothing to the reader.
        Preregistration::parse(&path, text.as_bytes()).map_err(|error| Error {
            path: None,
            line: None,
            ..error
        })?;
        Ok(text)
    }

    pub fn write(&self, collection: &Collection, study: &StudyName) -> Result<()> {
        let text = self.checked(collection, study)?;
        collection.guard(PREREGISTRATIONS)?;
        files::write_atomically(&collection.path(study.claim_file()), text)
    }

    fn models(&self) -> Result<Vec<String>> {
        let usual = match self.agent {
            _ if !self.models.is_empty() => return Ok(self.models.clone()),
            AgentKind::ClaudeCode => "claude-haiku-4-5",
            AgentKind::Local => local::DEFAULT_MODEL,
            AgentKind::Command => "default",
            other => {
                return Err(Error::new(format!("the `{other}` agent needs a model"))
                    .help("add `--model NAME`"));
            }
        };
        Ok(vec![usual.to_owned()])
    }

    pub fn to_yaml(&self) -> Result<String> {
        let local = self.agent == AgentKind::Local;
        if (self.agent == AgentKind::Command) != self.run.is_some() {
            return Err(Error::new("`--agent command` and `--run` go together")
                .help("give both, as in `--agent command --run \"my-agent --yes\"`"));
        }
        // The local model decodes greedily, so a second trial would be a copy of the first.
        let trials = self.trials.unwrap_or(if local { 1 } else { DEFAULT_TRIALS });
        let stated = self.primary.as_ref().map(|primary| {
            format!(
                "The skill makes {} {} by at least {}.",
                primary.metric, primary.direction, primary.minimum_effect
            )
        });
        let claim = self.claim.clone().or(stated).unwrap_or(format!("{UNWRITTEN} say in one sentence what the skill changes, and check the primary metric below."));

        let mut yaml = Yaml::default();
        yaml.line("version: 1", "");
        yaml.line(format!("claim: {}", scalar(&claim)), "");
        match &self.skill {
            SkillSource::Path(path) => yaml.line(format!("skill: {}", scalar(path)), ""),
            SkillSource::List(paths) => {
                yaml.line(format!("skill: {}", serde_json::json!(paths)), "")
            }
            SkillSource::Audit(source) => {
                yaml.line("source:", "someone else's skill, pinned: this study is an audit");
                let pinned =
                    serde_yaml::to_string(source).map_err(|cause| Error::new(cause.to_string()))?;
                pinned.lines().for_each(|line| yaml.line(format!("  {line}"), ""));
            }
        }
        let delivery =
            self.delivery.unwrap_or(if local { Delivery::Rules } else { Delivery::Skill });
        yaml.line(
            format!("delivery: {delivery}"),
            "skill (the agent decides) | forced | rules (always in context)",
        );
        yaml.line(
            format!("mechanism: {}", list(&self.mechanism)),
            "the skill's key terms, which no placebo or instruction may hold",
        );
        yaml.line(format!("tasks: {}", scalar(&self.tasks)), "");
        yaml.line("agent:", "");
        yaml.line(format!("  kind: {}", self.agent), &AgentKind::WORDS.join(" | "));
        self.run.iter().for_each(|run| yaml.line(format!("  run: {}", scalar(run)), ""));
        yaml.line(format!("  models: {}", list(&self.models()?)), "");
        let [metric, direction, minimum] = match &self.primary {
            Some(primary) => [
                scalar(&primary.metric),
                primary.direction.to_string(),
                primary.minimum_effect.to_string(),
            ],
            None => ["pass", "increase", "15 points"].map(String::from),
        };
        yaml.line("primary:", "with several entries, all must be met");
        yaml.line(
            format!("  - metric: {metric}"),
            "pass, score, lines_added, cost_usd, turns..., or a grader's own",
        );
        yaml.line(format!("    direction: {direction}"), "");
        yaml.line(
            format!("    minimum_effect: {minimum}"),
            "`15 points` of a rate, `10%` of the control, or a bare number",
        );
        yaml.line(
            format!("trials: {trials}"),
            "`sugarpill plan` shows what this can find, and what it costs",
        );
        yaml.line(
            format!("looks: {}", DEFAULT_LOOKS.min(trials)),
            "the study stops early once the answer is clear",
        );
        match self.budget_usd {
            Some(usd) => yaml.line(format!("budget_usd: {usd}"), ""),
            None => yaml.line("# budget_usd: 20", ""),
        }
        Ok(yaml.0)
    }
}

#[derive(Default)]
struct Yaml(String);

impl Yaml {
    fn line(&mut self, line: impl AsRef<str>, comment: &str) {
        let line = line.as_ref();
        let _ = if comment.is_empty() {
            writeln!(self.0, "{line}")
        } else {
            writeln!(self.0, "{line:29} # {comment}")
        };
    }
}

/// Any text as one YAML string, quoted unless it is plainly one.
fn scalar(text: &str) -> String {
    let plain = text.starts_with(char::is_alphabetic)
        && text.chars().all(|c| c.is_alphanumeric() || " ./_-,%'".contains(c))
        && serde_yaml::from_str::<serde_yaml::Value>(text)
            .is_ok_and(|value| value.as_str() == Some(text));
    if plain { text.to_owned() } else { quoted(text) }
}

fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control()
            || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}') =>
        {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn list(items: &[String]) -> String {
    let items: Vec<String> = items
        .iter()
        .map(|item| if item.contains(',') { quoted(item) } else { scalar(item) })
        .collect();
    format!("[{}]", items.join(", "))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_comes_back_from_the_file_as_it_was_typed(text in prop_oneof![any::<String>(), "[a-z ,:#'\"\\\\\n\\[\\]%-]{0,12}", "null|true|no"]) {
            let yaml = format!("one: {}\nmany: {}\n", scalar(&text), list(std::slice::from_ref(&text)));
            let read: serde_yaml::Value = serde_yaml::from_str(&yaml).unwrap();
            prop_assert_eq!(read["one"].as_str(), Some(text.as_str()));
            prop_assert_eq!(read["many"][0].as_str(), Some(text.as_str()));
        }
    }
}
