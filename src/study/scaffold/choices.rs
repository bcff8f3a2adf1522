//! What the user chose of a claim by flags, applied to the policy's defaults or to an earlier claim.

use std::path::Path;

use serde_yaml::{Mapping, Value};

use super::Claim;
use super::claim::sentence_for;
use crate::base::files::{self, yaml::Document};
use crate::error::{Error, Result};
use crate::format::policy::Policy;
use crate::format::study::rule::Primary;
use crate::format::study::terms::{AgentKind, Delivery, SkillSource};
use crate::format::study::{Preregistration, Terms};

#[derive(Clone, Default)]
pub struct Choices {
    pub claim: Option<String>,
    pub primary: Option<Primary>,
    pub agent: Option<AgentKind>,
    /// The shell line of a `command` agent.
    pub run: Option<String>,
    pub models: Vec<String>,
    pub delivery: Option<Delivery>,
    pub mechanism: Vec<String>,
    /// The suite, as a claim names it.
    pub tasks: Option<String>,
    pub trials: Option<u32>,
    pub budget_usd: Option<f64>,
}

impl Choices {
    /// A new claim. The policy's `study` fills in what was not chosen.
    pub fn into_claim(self, policy: &Policy, skill: SkillSource, tasks: String) -> Claim {
        let defaults = &policy.study;
        Claim {
            agent: self.agent_over(defaults.agent.clone().unwrap_or_default()),
            trials: self.trials.or(defaults.trials),
            budget_usd: self.budget_usd.or(defaults.budget_usd),
            claim: self.claim,
            skill,
            delivery: self.delivery,
            mechanism: self.mechanism,
            tasks,
            primary: self.primary,
        }
    }

    /// The keys of an earlier claim, with these choices in place of its own.
    pub fn over(&self, earlier: &Preregistration) -> Result<Mapping> {
        let (text, terms) = (files::decode(&earlier.bytes)?, &earlier.terms);
        let mut keys: Mapping = Document { path: Path::new(""), text: &text }.parse()?;
        let agent = keys.get("agent").and_then(Value::as_mapping).cloned().unwrap_or_default();
        let mut set =
            |key: &str, value: Option<Value>| keys.extend(value.map(|it| (key.into(), it)));
        if let Some(primary) = self.primary.as_ref().filter(|primary| !is_claimed(primary, terms)) {
            let entry = [
                ("metric", primary.metric.clone()),
                ("direction", primary.direction.to_string()),
                ("minimum_effect", primary.minimum_effect.to_string()),
            ];
            let entry = Mapping::from_iter(entry.map(|(key, value)| (key.into(), value.into())));
            set("primary", Some(vec![entry].into()));
            set("claim", Some(sentence_for(primary).into()));
        }
        set("claim", self.claim.clone().map(Value::from));
        set("agent", Some(self.agent_over(agent).into()));
        set("delivery", self.delivery.map(|delivery| delivery.as_str().into()));
        set("mechanism", (!self.mechanism.is_empty()).then(|| self.mechanism.clone().into()));
        set("tasks", self.tasks.clone().map(Value::from));
        set("trials", self.trials.map(Value::from));
        set("budget_usd", self.budget_usd.map(Value::from));
        Ok(keys)
    }

    /// Whether a claim already says all that was chosen. The budget may change at any time.
    pub fn agree_with(&self, claim: &Preregistration) -> bool {
        let revised =
            Self { budget_usd: None, ..self.clone() }.over(claim).and_then(|keys| to_yaml(&keys));
        let revised = revised.and_then(|text| parse_unsaved(&text));
        revised.is_ok_and(|revised| revised.terms == claim.terms)
    }

    /// A claim's `agent`. The settings of `earlier` are dropped if another kind was chosen.
    fn agent_over(&self, mut earlier: Mapping) -> Mapping {
        let kind = self.agent.or(self.run.as_ref().map(|_| AgentKind::Command));
        if let Some(kind) = kind.filter(|kind| Some(*kind) != kind_of(&earlier)) {
            earlier = Mapping::from_iter([("kind".into(), kind.as_str().into())]);
        }
        earlier.extend(self.run.clone().map(|line| ("run".into(), line.into())));
        if !self.models.is_empty() {
            earlier.insert("models".into(), self.models.clone().into());
        }
        earlier
    }
}

pub(super) fn kind_of(agent: &Mapping) -> Option<AgentKind> {
    agent.get("kind")?.as_str()?.parse().ok()
}

/// Parses a claim that has no file yet, so that its errors name no line.
pub fn parse_unsaved(text: &str) -> Result<Preregistration> {
    Preregistration::parse(Path::new(""), text.as_bytes()).map_err(|error| Error {
        path: None,
        line: None,
        ..error
    })
}

pub fn to_yaml(keys: &Mapping) -> Result<String> {
    serde_yaml::to_string(keys).map_err(|cause| Error::new(cause.to_string()))
}

fn is_claimed(chosen: &Primary, terms: &Terms) -> bool {
    terms
        .rule
        .primary
        .iter()
        .any(|primary| Primary { among: chosen.among, ..primary.clone() } == *chosen)
}
