//! A claim that is being put together: the keys of its file.
//!
//! What the user chose is a claim with only some of its keys. It is laid over the policy's defaults
//! for a skill's first study, and over the last claim for a later one.

use std::path::Path;

use serde_yaml::{Mapping, Value};

use super::claim_file;
use crate::base::files::{self, Tree, yaml::Document};
use crate::error::{Error, Result};
use crate::format::collection::Collection;
use crate::format::policy::Policy;
use crate::format::study::Preregistration;
use crate::format::study::rule::Primary;
use crate::format::study::terms::{AgentKind, Delivery, STARTER_SUITE};
use crate::format::task::Suite;
use crate::format::versions::Version;
use crate::rule::plan::{USUAL_TASKS, usual_trials};
use crate::runner::agent::local;
use crate::study::register::{UNWRITTEN, locate_suite};
use crate::tasks::starter;

#[derive(Clone, Default)]
pub struct Claim {
    keys: Mapping,
    /// Folders that it names and that are written with it, by their paths in the collection.
    pub(super) folders: Vec<(String, Tree)>,
}

impl Claim {
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.keys.get(key)
    }

    pub fn has(&self, key: &str) -> bool {
        self.keys.contains_key(key)
    }

    /// Sets a key, unless there is no value.
    pub fn set(&mut self, key: &str, value: Option<impl Into<Value>>) {
        self.keys.extend(value.map(|value| (key.into(), value.into())));
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.keys.shift_remove(key)
    }

    /// Sets a key of `agent`, unless there is no value.
    pub fn set_agent(&mut self, key: &str, value: Option<impl Into<Value>>) {
        let mut agent = self.agent();
        agent.extend(value.map(|value| (key.into(), value.into())));
        self.set("agent", Some(agent));
    }

    pub fn agent(&self) -> Mapping {
        self.get("agent").and_then(Value::as_mapping).cloned().unwrap_or_default()
    }

    pub fn agent_kind(&self) -> Option<AgentKind> {
        self.get("agent")?.get("kind")?.as_str()?.parse().ok()
    }

    pub fn set_primary(&mut self, primary: &Primary) {
        self.set("primary", Some(primary_list(primary)));
    }

    /// A first claim with these choices. The policy's `study` and the usual values fill in the rest.
    /// Without a sentence or a metric it says `TODO`, which `register` refuses.
    pub fn first(&self, policy: &Policy) -> Result<Self> {
        let defaults = &policy.study;
        let mut claim = Self::default();
        let unwritten = format!(
            "{UNWRITTEN} say in one sentence what the skill changes, and check the primary metric below."
        );
        claim.set("claim", Some(unwritten));
        claim.set("mechanism", Some(Value::Sequence(Vec::new())));
        claim.set("primary", Some(metric_list("pass", "increase", "15 points")));
        claim.set("agent", defaults.agent.clone());
        claim.set("tasks", defaults.tasks.clone());
        claim.set("trials", defaults.trials);
        claim.set("budget_usd", defaults.budget_usd);
        claim.overwrite_with(self);
        claim.fill_in_for_agent()?;
        Ok(claim)
    }

    /// Gives a first claim the usual cap on trials for its tasks, unless it has one.
    pub fn fill_in_trials(&mut self, collection: &Collection) {
        if self.has("trials") {
            return;
        }
        let suite = self.get("tasks").and_then(Value::as_str).and_then(|tasks| {
            let folder = locate_suite(collection, tasks).0;
            match self.folders.iter().find(|(path, _)| path == tasks) {
                Some((_, files)) => Suite::from_tree(files.clone(), &folder).ok(),
                None if tasks == STARTER_SUITE => Suite::from_tree(starter::files(), &folder).ok(),
                None => Suite::read(&folder).ok(),
            }
        });
        let tasks = suite.map_or(USUAL_TASKS, |suite| suite.tasks.len());
        self.set("trials", Some(usual_trials(tasks)));
    }

    /// An earlier claim, with these choices in place of its own.
    pub fn over(&self, earlier: &Preregistration) -> Result<Self> {
        let text = files::decode(&earlier.bytes)?;
        let keys = Document { path: Path::new(""), text: &text }.parse()?;
        let mut claim = Self { keys, folders: Vec::new() };
        let mut chosen = self.clone();
        // Naming a metric that is claimed already keeps the other metrics, and the sentence.
        let mut claimed = earlier.terms.rule.primary.iter().map(primary_list);
        if claimed.any(|primary| self.get("primary") == Some(&primary)) {
            chosen.remove("primary");
        }
        claim.overwrite_with(&chosen);
        Ok(claim)
    }

    /// Whether a claim already says all that was chosen. The budget may change at any time.
    pub fn agrees_with(&self, held: &Preregistration) -> bool {
        let mut chosen = self.clone();
        chosen.remove("budget_usd");
        let revised = chosen.over(held).and_then(|claim| claim_file::parse(&claim.keys));
        revised.is_ok_and(|revised| revised.terms == held.terms)
    }

    /// The claim as its file would be read, once it is checked.
    pub fn parse(&self) -> Result<Preregistration> {
        let parsed = claim_file::parse(&self.keys)?;
        if parsed.terms.tasks == STARTER_SUITE && !parsed.terms.agent.kind().has_tools() {
            let fix = "add `--tasks` with tasks that one reply can answer, or choose another agent";
            let fault = "the starter tasks need tools, and the `local` agent has none";
            return Err(Error::new(fault).help(fix));
        }
        Ok(parsed)
    }

    /// A chosen metric brings its own sentence, and another kind of agent drops the old one's settings.
    fn overwrite_with(&mut self, chosen: &Self) {
        let keeps_agent = chosen.agent_kind().is_none_or(|kind| Some(kind) == self.agent_kind());
        let mut agent = if keeps_agent { self.agent() } else { Mapping::new() };
        agent.extend(chosen.agent());
        self.set("claim", chosen.sentence_for_primary());
        self.keys.extend(chosen.keys.clone());
        self.set("agent", Some(agent));
        self.set("version", Some(u32::from(Version::CURRENT)));
        self.folders.extend(chosen.folders.clone());
    }

    fn sentence_for_primary(&self) -> Option<String> {
        let primary = self.get("primary")?.get(0)?;
        let metric = primary["metric"].as_str()?;
        let direction = primary["direction"].as_str()?;
        let minimum = primary["minimum_effect"].as_str()?;
        Some(format!("The skill makes {metric} {direction} by at least {minimum}."))
    }

    /// Fills in the keys whose usual value depends on the kind of agent.
    fn fill_in_for_agent(&mut self) -> Result<()> {
        let kind = self.agent_kind().unwrap_or(AgentKind::ClaudeCode);
        let agent = self.agent();
        if kind.is_shell_line() != agent.contains_key("run") {
            return Err(Error::new(
                "`--run` goes together with `--agent command` or `--agent acp`",
            )
            .help("give both, as in `--agent command --run \"my-agent --yes\"`"));
        }
        // A misspelt kind of the policy's is kept, so that parsing the claim refuses it.
        if !agent.contains_key("kind") {
            self.set_agent("kind", Some(kind.as_str()));
        }
        if !agent.contains_key("models") {
            self.set_agent("models", Some(vec![usual_model(kind)?]));
        }
        let is_local = kind == AgentKind::Local;
        if !self.has("delivery") {
            let delivery = if is_local { Delivery::Rules } else { Delivery::Skill };
            self.set("delivery", Some(delivery.as_str()));
        }
        // The local model decodes greedily unless it is told otherwise, so its trials would be copies.
        let is_greedy = agent.get("temperature").is_none_or(|heat| heat.as_f64() == Some(0.0));
        if is_local && is_greedy && !self.has("trials") {
            self.set("trials", Some(1));
        }
        Ok(())
    }
}

fn primary_list(primary: &Primary) -> Value {
    let Primary { metric, direction, minimum_effect, .. } = primary;
    metric_list(metric, direction.as_str(), &minimum_effect.to_string())
}

/// The value of `primary` that names one metric.
fn metric_list(metric: &str, direction: &str, minimum: &str) -> Value {
    let entry = [("metric", metric), ("direction", direction), ("minimum_effect", minimum)];
    vec![Mapping::from_iter(entry.map(|(key, value)| (key.into(), value.into())))].into()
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
