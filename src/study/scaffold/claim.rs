//! The text of a new pre-registration, with a comment on each choice that its author has to make.

use std::fmt::Write as _;

use serde_yaml::{Mapping, Value};

use super::choices::{kind_of, parse_unsaved, to_yaml};
use crate::base::files::{self, Digest};
use crate::error::{Error, Result};
use crate::format::collection::{Collection, LocalState, PREREGISTRATIONS};
use crate::format::study::StudyName;
use crate::format::study::rule::Primary;
use crate::format::study::terms::{AgentKind, Delivery, STARTER_SUITE, SkillSource};
use crate::format::versions::Version;
use crate::runner::agent::local;
use crate::study::register::UNWRITTEN;

/// `trials` is a cap: a study stops once its answer is clear.
const DEFAULT_TRIALS: u32 = 8;

#[derive(Clone)]
pub struct Claim {
    /// The claim's sentence. Without it and without `primary`, the file says `TODO`, which `register` refuses.
    pub claim: Option<String>,
    pub skill: SkillSource,
    pub delivery: Option<Delivery>,
    pub mechanism: Vec<String>,
    pub tasks: String,
    /// The keys of `agent`. Its kind and its models have defaults.
    pub agent: Mapping,
    pub primary: Option<Primary>,
    pub trials: Option<u32>,
    pub budget_usd: Option<f64>,
}

impl Claim {
    /// The file's text, once it is known to parse and to replace nothing.
    pub fn checked(&self, collection: &Collection, study: &StudyName) -> Result<String> {
        let path = collection.path(study.claim_file());
        if collection.studies()?.iter().any(|other| other.is_like(study)) {
            return Err(Error::new(format!("there is a study `{study}` already"))
                .at(path)
                .help("edit it, or choose another name"));
        }
        let text = self.to_yaml()?;
        parse_unsaved(&text).map(|_| text)
    }

    pub fn write(&self, collection: &Collection, study: &StudyName) -> Result<()> {
        let text = self.checked(collection, study)?;
        collection.guard(PREREGISTRATIONS)?;
        files::write_atomically(&collection.path(study.claim_file()), text)
    }

    fn agent_kind(&self) -> AgentKind {
        kind_of(&self.agent).unwrap_or(AgentKind::ClaudeCode)
    }

    pub fn refuse_starter_without_tools(&self) -> Result<()> {
        if self.tasks != STARTER_SUITE || self.agent_kind().has_tools() {
            return Ok(());
        }
        Err(Error::new("the starter tasks need tools, and the `local` agent has none")
            .help("add `--tasks` with tasks that one reply can answer, or choose another agent"))
    }

    /// The lines below `agent:`.
    fn write_agent(&self, yaml: &mut Yaml) -> Result<()> {
        let (kind, mut keys) = (self.agent_kind(), self.agent.clone());
        if (kind == AgentKind::Command) != keys.contains_key("run") {
            return Err(Error::new("`--agent command` and `--run` go together")
                .help("give both, as in `--agent command --run \"my-agent --yes\"`"));
        }
        if !keys.contains_key("models") {
            keys.insert("models".into(), vec![usual_model(kind)?].into());
        }
        // A misspelt kind of the policy's is kept, so that parsing the claim refuses it.
        let typed = keys.shift_remove("kind");
        let kind = typed.as_ref().and_then(Value::as_str).unwrap_or(kind.as_str());
        yaml.line(format!("  kind: {}", scalar(kind)), &AgentKind::WORDS.join(" | "));
        for (key, value) in keys {
            let words = serde_yaml::from_value::<Vec<String>>(value.clone());
            let lines = match (key.as_str(), value.as_str(), words) {
                (Some(key), Some(text), _) => format!("{key}: {}", scalar(text)),
                (Some(key), _, Ok(words)) => format!("{key}: {}", list(&words)),
                _ => to_yaml(&Mapping::from_iter([(key, value)]))?,
            };
            lines.lines().for_each(|line| yaml.line(format!("  {line}"), ""));
        }
        Ok(())
    }

    pub fn to_yaml(&self) -> Result<String> {
        let local = self.agent_kind() == AgentKind::Local;
        // The local model decodes greedily unless it is told otherwise, so its trials would be copies.
        let is_greedy =
            local && self.agent.get("temperature").is_none_or(|heat| heat.as_f64() == Some(0.0));
        let trials = self.trials.unwrap_or(if is_greedy { 1 } else { DEFAULT_TRIALS });
        let stated = self.primary.as_ref().map(sentence_for);
        let claim = self.claim.clone().or(stated).unwrap_or(format!("{UNWRITTEN} say in one sentence what the skill changes, and check the primary metric below."));

        let mut yaml = Yaml::default();
        yaml.line(format!("version: {}", Version::CURRENT), "");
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
        self.write_agent(&mut yaml)?;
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
        match self.budget_usd {
            Some(usd) => yaml.line(format!("budget_usd: {usd}"), ""),
            None => yaml.line("# budget_usd: 20", ""),
        }
        Ok(yaml.0)
    }
}

/// The claim's sentence, where the user gave only its metric.
pub(super) fn sentence_for(primary: &Primary) -> String {
    let Primary { metric, direction, minimum_effect, .. } = primary;
    format!("The skill makes {metric} {direction} by at least {minimum_effect}.")
}

fn usual_model(agent: AgentKind) -> Result<&'static str> {
    match agent {
        AgentKind::ClaudeCode => Ok("claude-haiku-4-5"),
        AgentKind::Local => Ok(local::DEFAULT_MODEL),
        AgentKind::Command => Ok("default"),
        other => {
            Err(Error::new(format!("the `{other}` agent needs a model")).help("add `--model NAME`"))
        }
    }
}

/// Writes a claim for `test` or `audit`, and notes its digest so that they can tell it from the user's work.
pub fn write_own_claim(collection: &Collection, study: &StudyName, text: &str) -> Result<()> {
    collection.guard(PREREGISTRATIONS)?;
    let mark = collection.local_state(LocalState::Scaffolded)?.join(study.as_str());
    files::write_atomically(&mark, Digest::of(text).to_string())?;
    files::write_atomically(&collection.path(study.claim_file()), text)
}

/// Whether a claim is still as [`write_own_claim`] wrote it, and so may be replaced.
pub fn is_own_claim(collection: &Collection, study: &StudyName) -> bool {
    let mark =
        files::read_text(&collection.local_path(LocalState::Scaffolded).join(study.as_str()));
    let held = files::read(&collection.path(study.claim_file()));
    mark.is_ok_and(|mark| held.is_ok_and(|held| mark == Digest::of(held).to_string()))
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
        && serde_yaml::from_str::<Value>(text).is_ok_and(|value| value.as_str() == Some(text));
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
            let read: Value = serde_yaml::from_str(&yaml).unwrap();
            prop_assert_eq!(read["one"].as_str(), Some(text.as_str()));
            prop_assert_eq!(read["many"][0].as_str(), Some(text.as_str()));
        }
    }
}
