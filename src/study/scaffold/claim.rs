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
use crate::format::pricing;
use crate::format::study::Preregistration;
use crate::format::study::Terms;
use crate::format::study::rule::Primary;
use crate::format::study::terms::{AgentKind, Delivery, STARTER_SUITE};
use crate::format::task::Suite;
use crate::format::versions::Version;
use crate::rule::plan::{USUAL_TASKS, usual_trials};
use crate::runner::agent::local;
use crate::study::register::{UNWRITTEN, locate_suite};
use crate::tasks::starter;

/// The budget of a first study, unless one is given.
const USUAL_BUDGET_USD: f64 = 20.0;
/// The key under which `--judge` waits for the agent. No file has it.
const JUDGE_MODEL: &str = "judge_model";

#[derive(Clone, Default)]
pub struct Claim {
    keys: Mapping,
    /// Folders that it names and that are written with it, by their paths in the collection.
    pub(super) folders: Vec<(String, Tree)>,
}

impl Claim {
    pub fn of_keys(keys: Mapping) -> Self {
        Self { keys, folders: Vec::new() }
    }

    pub fn into_keys(self) -> Mapping {
        self.keys
    }

    /// These choices, with later ones in their place.
    pub fn and(mut self, later: &Self) -> Self {
        let agent = self.agent_with(later);
        if later.has("primary") {
            self.remove("claim");
        }
        self.keys.extend(later.keys.clone());
        self.set("agent", Some(agent));
        self.folders.extend(later.folders.clone());
        self
    }

    /// Names a suite that is written with the claim.
    pub fn set_suite(&mut self, path: String, files: Tree) {
        self.set("tasks", Some(path.clone()));
        self.folders.push((path, files));
    }

    /// Notes the user's choice of a judge, which becomes a `judge` once the agent is known.
    pub fn choose_judge(&mut self, model: Option<String>) {
        self.set(JUDGE_MODEL, model);
    }

    /// Makes the study's agent its judge, with another model if one is named.
    pub fn set_judge(&mut self, model: Option<&str>) {
        let mut judge = self.get("judge").and_then(Value::as_mapping).cloned().unwrap_or_default();
        if let Some(model) = model {
            let own = judge.get("agent").and_then(Value::as_mapping).cloned();
            let mut agent = own.unwrap_or_else(|| self.agent());
            // The study's servers are for the work, not for judging it.
            agent.shift_remove("mcp");
            agent.insert("models".into(), vec![model].into());
            judge.insert("agent".into(), agent.into());
        }
        self.set("judge", Some(judge));
    }

    fn settle_judge(&mut self) {
        if let Some(Value::String(model)) = self.remove(JUDGE_MODEL) {
            self.set_judge(Some(&model));
        }
    }

    /// Gives a first claim the usual budget, unless it has one or its cost cannot be known.
    pub fn fill_in_budget(&mut self, policy: &Policy) -> Result<()> {
        let terms = self.parse()?.terms;
        if terms.budget_usd.is_none() && is_priced(&terms, policy) {
            self.set("budget_usd", Some(USUAL_BUDGET_USD));
        }
        Ok(())
    }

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
        claim.settle_judge();
        Ok(claim)
    }

    /// Gives a first claim the usual cap on trials for its tasks, unless it has one.
    pub fn fill_in_trials(&mut self, collection: &Collection) {
        if self.has("trials") {
            return;
        }
        let tasks = self.suite(collection).map_or(USUAL_TASKS, |suite| suite.tasks.len());
        self.set("trials", Some(usual_trials(tasks)));
    }

    /// The suite that it names, if that can be read already.
    pub(super) fn suite(&self, collection: &Collection) -> Option<Suite> {
        let tasks = self.get("tasks")?.as_str()?;
        let folder = locate_suite(collection, tasks).0;
        match self.folders.iter().find(|(path, _)| path == tasks) {
            Some((_, files)) => Suite::from_tree(files.clone(), &folder).ok(),
            None if tasks == STARTER_SUITE => Suite::from_tree(starter::files(), &folder).ok(),
            None => Suite::read(&folder).ok(),
        }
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
        claim.settle_judge();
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

    /// Its agent with the chosen settings. Another kind of agent drops the old one's.
    fn agent_with(&self, chosen: &Self) -> Mapping {
        let keeps_agent = chosen.agent_kind().is_none_or(|kind| Some(kind) == self.agent_kind());
        let mut agent = if keeps_agent { self.agent() } else { Mapping::new() };
        agent.extend(chosen.agent());
        agent
    }

    /// A chosen metric brings its own sentence.
    fn overwrite_with(&mut self, chosen: &Self) {
        let agent = self.agent_with(chosen);
        self.set("claim", chosen.sentence_for_primary());
        self.keys.extend(chosen.keys.clone());
        self.set("agent", Some(agent));
        self.set("version", Some(u32::from(Version::CURRENT)));
        self.folders.extend(chosen.folders.clone());
    }

    pub fn sentence_for_primary(&self) -> Option<String> {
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
        AgentKind::Codex => Ok("gpt-5.4-mini"),
        AgentKind::Gemini => Ok("gemini-3.8-flash"),
        AgentKind::Local => Ok(local::DEFAULT_MODEL),
        AgentKind::Command => Ok("default"),
        other => {
            Err(Error::new(format!("the `{other}` agent needs a model")).help("add `--model NAME`"))
        }
    }
}

/// Whether the cost of every call can be known, without which no budget can hold.
pub fn is_priced(terms: &Terms, policy: &Policy) -> bool {
    terms.agents().all(|agent| {
        let kind = agent.kind();
        let has_price = |model: &String| {
            terms.prices.contains_key(model)
                || policy.prices.contains_key(model)
                || pricing::for_agent(kind, model).is_some()
        };
        kind.reports_cost() || agent.models.iter().all(has_price)
    })
}
