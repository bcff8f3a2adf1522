//! The `require:` block of the policy.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::base::files::yaml::Document;
use crate::error::{Error, Result};
use crate::format::study::List;
use crate::format::study::rule::{self, Margin, MinimumEffect, Unit};
use crate::format::study::terms::AgentKind;

/// What a receipt must meet. A key that is left out demands nothing.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Demands {
    /// The least minimum effect that a study may register, once for each unit that it may use.
    #[serde(deserialize_with = "list")]
    #[schemars(with = "List<MinimumEffect>")]
    pub minimum_effect: Vec<MinimumEffect>,
    /// The fewest tasks.
    #[serde(deserialize_with = "crate::base::files::yaml::optional_number")]
    pub tasks: Option<usize>,
    /// The highest alpha, before it is halved for earlier attempts.
    #[serde(deserialize_with = "crate::base::files::yaml::optional_number")]
    pub alpha: Option<f64>,
    /// `task` demands a verdict that speaks of tasks like the registered ones.
    pub unit: Option<Unit>,
    /// The widest accuracy margin.
    pub accuracy_margin: Option<Margin>,
    /// The most attempts at one skill since its last admission.
    #[serde(deserialize_with = "crate::base::files::yaml::optional_number")]
    pub attempts: Option<u32>,
    /// The study's agent must be one of these.
    #[serde(deserialize_with = "list")]
    #[schemars(with = "List<AgentKind>")]
    pub agents: Vec<AgentKind>,
    /// The study must cover all of these. `status` marks the receipts that do not.
    #[serde(deserialize_with = "list")]
    #[schemars(with = "List<String>")]
    pub models: Vec<String>,
    /// The hosts that may serve the model besides the agent's own.
    #[serde(deserialize_with = "given_list")]
    #[schemars(with = "List<String>")]
    pub endpoints: Option<Vec<String>>,
    /// Every run must have been confined.
    pub sandbox: bool,
    /// `on-base`, or the suites' paths. Either way the tasks must be the base branch's own.
    #[schemars(with = "List<String>")]
    pub suites: Allowed,
    /// `on-base` (built in, or primary in a merged registration), or the metrics' names.
    #[schemars(with = "List<String>")]
    pub metrics: Allowed,
    /// `on-base` (in a merged registration), or the shell lines of `command` agents and judges.
    #[schemars(with = "List<String>")]
    pub commands: Allowed,
    /// A registration must be merged before its runs.
    pub registration_first: bool,
    /// No result on any of the tasks may have shaped the skill.
    pub clean_tasks: bool,
}

/// Which suites, metrics or command lines a study may use.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Allowed {
    #[default]
    Any,
    /// Those that the base branch already has.
    OnBase,
    Only(Vec<String>),
}

impl Allowed {
    pub fn allows(&self, name: &str, is_on_base: impl FnOnce() -> bool) -> bool {
        match self {
            Self::Any => true,
            Self::OnBase => is_on_base(),
            Self::Only(names) => names.iter().any(|listed| listed.trim() == name.trim()),
        }
    }
}

impl<'de> Deserialize<'de> for Allowed {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let names: Vec<String> = list(from)?;
        let word = match names.as_slice() {
            [only] => only.to_lowercase().replace(['_', ' '], "-"),
            _ => String::new(),
        };
        Ok(match word.as_str() {
            "any" => Self::Any,
            "on-base" => Self::OnBase,
            _ => Self::Only(names),
        })
    }
}

impl Demands {
    pub(super) fn check(&self, document: &Document) -> Result<()> {
        let blame = |key, error| document.blame(&["require", key], error);
        self.alpha.map(rule::check_alpha).transpose().map_err(|error| blame("alpha", error))?;
        if self.attempts == Some(0) {
            let error = Error::new("no skill could enter in 0 attempts").help("allow at least 1");
            return Err(blame("attempts", error));
        }
        let units: Vec<_> = self.minimum_effect.iter().map(std::mem::discriminant).collect();
        if (1..units.len()).any(|index| units[..index].contains(&units[index])) {
            let error = Error::new("two minimum effects have the same unit")
                .help("give one for each unit, as in `[5 points, 5%]`");
            return Err(blame("minimum_effect", error));
        }
        Ok(())
    }

    /// The demanded models that a study of `tested` does not cover.
    pub fn missing_models(&self, tested: &[String]) -> Vec<&str> {
        self.models.iter().filter(|model| !tested.contains(model)).map(String::as_str).collect()
    }
}

fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    Ok(List::deserialize(from)?.0)
}

fn given_list<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<String>>, D::Error> {
    list(from).map(Some)
}
