//! The `require:` block of the policy.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::base::files::yaml::Document;
use crate::base::text::keywords;
use crate::error::{Error, Result};
use crate::format::study::rule::{self, Direction, Margin, MinimumEffect, Primary, Unit};
use crate::format::study::terms::AgentKind;
use crate::format::study::{List, Replies, Terms};
use crate::format::trial::{MATCHED, SHUFFLED};

/// What a receipt must meet. A key that is left out demands nothing, unless it names a default.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Demands {
    /// The least minimum effect that a study may register, once for each unit that it may use.
    /// If this is absent, a new study needs 5 points or 5%.
    #[serde(deserialize_with = "given_list")]
    #[schemars(with = "List<MinimumEffect>")]
    pub minimum_effect: Option<Vec<MinimumEffect>>,
    /// The fewest tasks. If this is absent, a new study needs 6.
    #[serde(deserialize_with = "crate::base::files::yaml::optional_number")]
    pub tasks: Option<usize>,
    /// The highest alpha, before it is halved for earlier attempts. If this is absent, it is 0.05.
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
    /// `on-base` (built in, or primary in a merged registration), or a list of metrics, each a
    /// name or `{metric, direction}`.
    #[schemars(with = "List<MetricForm>")]
    pub metrics: Allowed<ListedMetric>,
    /// `on-base` (in a merged registration), or the shell lines of `command` agents and judges.
    #[schemars(with = "List<String>")]
    pub commands: Allowed,
    /// A registration must be merged before its runs.
    pub registration_first: bool,
    /// No result on any of the tasks may have shaped the skill.
    pub clean_tasks: bool,
    /// Has no effect, since every new study is of the current version.
    #[serde(deserialize_with = "unused_number")]
    #[schemars(with = "Option<u32>")]
    version: (),
    /// The optional terms that a claim may set. If this is absent, it may set all.
    #[serde(deserialize_with = "given_list")]
    #[schemars(with = "List<OptionalTerm>")]
    pub terms: Option<Vec<OptionalTerm>>,
    /// The placebos that a study must have: `[matched, shuffled]`, or only `[matched]`.
    #[serde(deserialize_with = "given_list")]
    #[schemars(with = "List<String>")]
    pub placebos: Option<Vec<String>>,
}

keywords! {
    /// A term of a claim by which its author could tilt the comparison.
    pub enum OptionalTerm {
        Trigger = "trigger",
        Background = "background",
        Exclude = "exclude",
        Among = "among",
        Replies = "replies",
    }
}

impl OptionalTerm {
    /// Those that depart from their defaults in a claim.
    pub fn set_in(terms: &Terms) -> Vec<Self> {
        let has_own_among = |primary: &Primary| {
            Primary::new(&primary.metric, primary.direction, primary.minimum_effect, None)
                .is_ok_and(|usual| usual.among != primary.among)
        };
        let departures = [
            (Self::Trigger, terms.trigger.is_some()),
            (Self::Background, !terms.background.is_empty()),
            (Self::Exclude, !terms.exclude.is_empty()),
            (Self::Among, terms.rule.primary.iter().any(has_own_among)),
            (Self::Replies, terms.replies.as_ref().is_some_and(|own| *own != Replies::default())),
        ];
        departures.into_iter().filter(|(_, is_set)| *is_set).map(|(term, _)| term).collect()
    }
}

/// A metric that may be primary, in one direction or in either.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "MetricForm")]
pub struct ListedMetric {
    pub metric: String,
    pub direction: Option<Direction>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "this is not a metric; write a name, or `{metric: pass, direction: increase}`")]
enum MetricForm {
    Name(String),
    Directed { metric: String, direction: Option<Direction> },
}

impl From<MetricForm> for ListedMetric {
    fn from(form: MetricForm) -> Self {
        let (metric, direction) = match form {
            MetricForm::Name(metric) => (metric, None),
            MetricForm::Directed { metric, direction } => (metric, direction),
        };
        Self { metric: metric.trim().to_owned(), direction }
    }
}

impl ListedMetric {
    pub fn covers(&self, primary: &Primary) -> bool {
        self.metric == primary.metric && self.direction.is_none_or(|it| it == primary.direction)
    }
}

impl AsRef<str> for ListedMetric {
    fn as_ref(&self) -> &str {
        &self.metric
    }
}

/// Which suites, metrics or command lines a study may use.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Allowed<T = String> {
    #[default]
    Any,
    /// Those that the base branch already has.
    OnBase,
    Only(Vec<T>),
}

impl<T: AsRef<str>> Allowed<T> {
    /// Ends a sentence on something that it does not allow.
    pub(super) fn refusal(&self) -> &'static str {
        match self {
            Self::OnBase => "is new to the base, and merging this registration would approve it",
            Self::Any | Self::Only(_) => "is not one that the policy lists",
        }
    }

    pub fn allows(&self, name: &str, is_on_base: impl FnOnce() -> bool) -> bool {
        match self {
            Self::Any => true,
            Self::OnBase => is_on_base(),
            Self::Only(names) => names.iter().any(|listed| listed.as_ref().trim() == name.trim()),
        }
    }
}

impl<'de, T: Deserialize<'de> + AsRef<str>> Deserialize<'de> for Allowed<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let names: Vec<T> = list(from)?;
        let word = match names.as_slice() {
            [only] => only.as_ref().to_lowercase().replace(['_', ' '], "-"),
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
        let units: Vec<_> =
            self.minimum_effect.iter().flatten().map(std::mem::discriminant).collect();
        if (1..units.len()).any(|index| units[..index].contains(&units[index])) {
            let error = Error::new("two minimum effects have the same unit")
                .help("give one for each unit, as in `[5 points, 5%]`");
            return Err(blame("minimum_effect", error));
        }
        if self.placebos.as_ref().is_some_and(|placebos| {
            !placebos.iter().any(|it| it == MATCHED)
                || placebos.iter().any(|it| it != MATCHED && it != SHUFFLED)
        }) {
            let error = Error::new("these are not placebos that a study can have")
                .help("write `[matched, shuffled]`, or `[matched]` to take three-arm studies too");
            return Err(blame("placebos", error));
        }
        Ok(())
    }

    /// The demanded models that a study of `tested` does not cover.
    pub fn missing_models(&self, tested: &[String]) -> Vec<&str> {
        self.models.iter().filter(|model| !tested.contains(model)).map(String::as_str).collect()
    }
}

pub(super) fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Vec<T>, D::Error> {
    Ok(List::deserialize(from)?.0)
}

fn given_list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Option<Vec<T>>, D::Error> {
    list(from).map(Some)
}

/// Checks the spelling of a number that is not kept.
pub(super) fn unused_number<'de, D: Deserializer<'de>>(from: D) -> Result<(), D::Error> {
    crate::base::files::yaml::optional_number::<_, u32>(from).map(drop)
}
