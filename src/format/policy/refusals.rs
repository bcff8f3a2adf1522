//! What a policy refuses in a lock, whatever the runs show.

use std::fmt;

use super::demands::{ListedMetric, OptionalTerm};
use super::{Allowed, Demands, Policy};
use crate::base::text::count;
use crate::format::pricing::{self, Price};
use crate::format::study::lock::Exposure;
use crate::format::study::rule::{DEFAULT_ALPHA, Direction, MinimumEffect, Primary, Unit};
use crate::format::study::terms::{AgentSpec, Program};
use crate::format::study::{Lock, Terms};
use crate::format::trial::{MATCHED, SHUFFLED, metric};

/// What a new study needs, unless the policy says otherwise. A stored one keeps the terms of its time.
const USUAL_TASKS: usize = 6;
const USUAL_MINIMUM: [MinimumEffect; 2] = [MinimumEffect::Points(5.0), MinimumEffect::Percent(5.0)];

/// The metrics that measure what the work takes.
const SPENDING: [&str; 6] = [
    metric::COST_USD,
    metric::INPUT_TOKENS,
    metric::OUTPUT_TOKENS,
    metric::TURNS,
    metric::DURATION_S,
    metric::LINES_ADDED,
];

/// One reason why a study could admit nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    /// The policy's key that decides it, such as `require.alpha`.
    pub key: Option<&'static str>,
    pub message: String,
}

impl Refusal {
    pub fn new(key: &'static str, message: impl Into<String>) -> Self {
        Self { key: Some(key), message: message.into() }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)?;
        self.key.map_or(Ok(()), |key| write!(f, " (`{key}`)"))
    }
}

impl Policy {
    /// Why the gate would refuse the result of a study that is about to be registered.
    ///
    /// Merging a registration approves what is `on-base`, so none of that is refused here.
    /// Nor is what depends on the runs: `runners`, `registration_first` and `sandbox`.
    pub fn refusals(&self, lock: &Lock) -> Vec<Refusal> {
        let mut refusals = self.refused_terms(lock, &[&lock.terms]);
        refusals.extend(self.refused_attempt(lock.attempt));
        refusals.extend(self.refused_hosts(lock.terms.base_urls()));
        let exposed = lock.suite.tasks.iter().filter(|task| task.exposure != Some(Exposure::Clean));
        refusals.extend(self.refused_exposure(exposed.count()));
        refusals
    }

    /// What it refuses in a lock's terms. `on_base` are the terms of the merged registrations.
    pub fn refused_terms(&self, lock: &Lock, on_base: &[&Terms]) -> Vec<Refusal> {
        let demands = &self.require;
        let terms = &lock.terms;
        let mut refusals = limits(demands, lock);
        refusals.extend(terms.rule.primary.iter().filter_map(|primary| harm(demands, primary)));
        refusals.extend(self.refused_private_suite(lock));
        refusals.extend(self.refused_prices(lock));
        // Every primary must be met, so one that satisfies the policy is enough.
        let objections = terms.rule.primary.iter().map(|primary| {
            refused_metric(demands, primary, on_base).or_else(|| too_small(demands, primary, lock))
        });
        refusals.extend(objections.collect::<Option<Vec<_>>>().unwrap_or_default());
        for line in terms.commands() {
            let is_on_base = || on_base.iter().flat_map(|it| it.commands()).any(|it| it == line);
            if !demands.commands.allows(line, is_on_base) {
                let fault = format!("the command line `{line}` {}", demands.commands.refusal());
                refusals.push(Refusal::new("require.commands", fault));
            }
        }
        let suite = lock.suite.path.as_deref().unwrap_or(&terms.tasks);
        if ![suite, &format!("{suite}/")].iter().any(|path| demands.suites.allows(path, || true)) {
            let fault = format!("the suite `{suite}` is not one that the policy lists");
            refusals.push(Refusal::new("require.suites", fault));
        }
        let is_listed = |term| demands.terms.as_ref().is_none_or(|listed| listed.contains(term));
        for term in OptionalTerm::set_in(terms).iter().filter(|term| !is_listed(term)) {
            let fault = format!("its claim sets `{term}`, which the policy does not list");
            refusals.push(Refusal::new("require.terms", fault));
        }
        let both = [MATCHED, SHUFFLED].map(str::to_owned);
        let placebos = demands.placebos.as_deref().unwrap_or(&both);
        let beaten_before = lock.update.as_ref().map_or(&[][..], |update| &update.not_run);
        let is_missing = |name: &&String| lock.arm(name).is_none() && !beaten_before.contains(name);
        for placebo in placebos.iter().filter(is_missing) {
            let cause = match demands.placebos {
                Some(_) => "which the policy demands",
                None => "and a policy that names none takes both: remove `placebos` from the claim",
            };
            let fault = format!("it has no `{placebo}` placebo, {cause}");
            refusals.push(Refusal::new("require.placebos", fault));
        }
        refusals
    }

    /// Nobody else can check a private suite's runs, so a new study of one needs a runner's word.
    pub fn refused_private_suite(&self, lock: &Lock) -> Option<Refusal> {
        let fault = "its suite is private, and the policy lists no runner to vouch for its runs";
        (lock.version.is_current() && lock.suite.path.is_none() && self.runners.is_empty())
            .then(|| Refusal::new("runners", fault))
    }

    pub fn refused_attempt(&self, attempt: u32) -> Option<Refusal> {
        let most = self.require.attempts.filter(|most| attempt > *most)?;
        let fault = format!("this is attempt {attempt} at the skill, and the policy allows {most}");
        Some(Refusal::new("require.attempts", fault))
    }

    /// `exposed` is the number of tasks whose results could have shaped the skill.
    pub fn refused_exposure(&self, exposed: usize) -> Option<Refusal> {
        let fault = format!("results on {} could have shaped the skill", count(exposed, "task"));
        (self.require.clean_tasks && exposed > 0)
            .then(|| Refusal::new("require.clean_tasks", fault))
    }

    /// The hosts, of these addresses, that may not serve the model.
    pub fn refused_hosts<'a>(&self, addresses: impl Iterator<Item = &'a str>) -> Vec<Refusal> {
        let Some(allowed) = &self.require.endpoints else { return Vec::new() };
        let mut hosts: std::collections::BTreeSet<&str> = addresses.map(host).collect();
        hosts.retain(|used| !allowed.iter().any(|it| host(it).eq_ignore_ascii_case(used)));
        let refusal = |host| {
            let fault = format!("the model was served by `{host}`, which the policy does not list");
            Refusal::new("require.endpoints", fault)
        };
        hosts.into_iter().map(refusal).collect()
    }

    /// The policy's prices bind, and where it has none, the list prices do.
    fn refused_prices(&self, lock: &Lock) -> Vec<Refusal> {
        let terms = &lock.terms;
        let cost_decides = terms.rule.primary.iter().any(|it| it.metric == metric::COST_USD);
        let is_refused = |model: &&String| {
            let (claimed, used) = (terms.prices.get(*model), lock.prices.get(*model));
            match self.prices.get(*model) {
                Some(price) => (cost_decides || claimed.is_some()) && used != Some(price),
                // A lock can be written by hand, so its own price is compared, and not the claim's.
                None => {
                    let rates = |it: &Price| (it.input, it.output, it.cache_read, it.cache_write);
                    let is_held = lock.version.is_current() || pricing::is_unchanged(model);
                    let listed = pricing::for_agent(terms.agent.kind(), model).filter(|_| is_held);
                    cost_decides
                        && listed.is_some_and(|listed| used.map(rates) != Some(rates(&listed)))
                }
            }
        };
        let refusal = |model| {
            let fault =
                format!("its price for `{model}` is not the policy's, or else the list price");
            Refusal::new("prices", fault)
        };
        terms.agent.models.iter().filter(is_refused).map(refusal).collect()
    }
}

/// The limits on a study's size, rule and agent that a lock passes.
fn limits(demands: &Demands, lock: &Lock) -> Vec<Refusal> {
    let Terms { rule, agent, .. } = &lock.terms;
    let tasks = lock.suite.tasks.len();
    let mut refusals = Vec::new();
    let mut refuse = |key, fault: String| refusals.push(Refusal::new(key, fault));
    let least = demands.tasks.or(lock.version.is_current().then_some(USUAL_TASKS));
    if let Some(least) = least.filter(|least| tasks < *least) {
        let tasks = count(tasks, "task");
        refuse("require.tasks", format!("the study has {tasks}, and the policy demands {least}"));
    }
    let alpha = rule.alpha;
    let most = demands.alpha.unwrap_or(DEFAULT_ALPHA);
    if alpha > most {
        refuse("require.alpha", format!("its alpha is {alpha}, and the policy allows {most}"));
    }
    if let Some(most) = demands.accuracy_margin.filter(|most| rule.accuracy_margin > *most) {
        let fault = format!(
            "its accuracy margin is {}, and the policy allows {most}",
            rule.accuracy_margin
        );
        refuse("require.accuracy_margin", fault);
    }
    if demands.unit == Some(Unit::Task) && rule.unit != Unit::Task {
        refuse("require.unit", "its unit is the block, and the policy demands the task".into());
    }
    let kind = agent.kind();
    if !demands.agents.is_empty() && !demands.agents.contains(&kind) {
        refuse("require.agents", format!("the `{kind}` agent is not one that the policy lists"));
    }
    for model in demands.missing_models(&agent.models) {
        refuse("require.models", format!("the study does not cover the model `{model}`"));
    }
    if !demands.models.is_empty() && demands.agents.is_empty() && kind.is_shell_line() {
        let fault =
            "a `command` agent's model is only a label, and the policy does not list that agent";
        refuse("require.models", fault.into());
    }
    refusals
}

/// A claim that the skill makes the work worse or dearer may hold, but it admits nothing.
fn harm(demands: &Demands, primary: &Primary) -> Option<Refusal> {
    let name = primary.metric.as_str();
    match (name, primary.direction) {
        (metric::PASS | metric::SCORE | metric::PREFERENCE, Direction::Decrease) => {
            let message = format!("it claims that the skill lowers `{name}`, which is a harm");
            Some(Refusal { key: None, message })
        }
        (_, Direction::Increase) if SPENDING.contains(&name) => {
            // A bare name is most likely listed for its savings, so the direction must be given.
            let asks = |it: &ListedMetric| it.direction.is_some() && it.covers(primary);
            let is_wanted = matches!(&demands.metrics, Allowed::Only(all) if all.iter().any(asks));
            let fault = format!(
                "it claims that the skill raises `{name}`, which is a harm unless the policy \
                 lists `{{metric: {name}, direction: increase}}`"
            );
            (!is_wanted).then(|| Refusal::new("require.metrics", fault))
        }
        _ => None,
    }
}

fn refused_metric(demands: &Demands, primary: &Primary, on_base: &[&Terms]) -> Option<Refusal> {
    let name = &primary.metric;
    let direction = primary.direction;
    let merged = || on_base.iter().flat_map(|terms| &terms.rule.primary);
    let fault = match &demands.metrics {
        Allowed::OnBase
            if !metric::BUILT_IN.contains(&name.as_str())
                && !merged().any(|it| it.metric == *name && it.direction == direction) =>
        {
            format!("the metric `{name}` {}", demands.metrics.refusal())
        }
        Allowed::Only(listed) if !listed.iter().any(|it| it.metric == *name) => {
            format!("the metric `{name}` {}", demands.metrics.refusal())
        }
        Allowed::Only(listed) if !listed.iter().any(|it| it.covers(primary)) => {
            format!("the policy does not list a claim to {direction} `{name}`")
        }
        _ => return None,
    };
    Some(Refusal::new("require.metrics", fault))
}

/// A unit with no floor in the policy is refused too, since it would dodge the other floors.
fn too_small(demands: &Demands, primary: &Primary, lock: &Lock) -> Option<Refusal> {
    let usual = lock.version.is_current().then_some(&USUAL_MINIMUM[..]);
    let floors = demands.minimum_effect.as_deref().or(usual).filter(|it| !it.is_empty())?;
    let name = &primary.metric;
    let effect = primary.minimum_effect;
    let comparable = |floor: &&MinimumEffect| match floor {
        MinimumEffect::Points(_) => primary.is_rate(),
        MinimumEffect::Percent(_) => effect.is_relative(),
        MinimumEffect::Amount(_) => !primary.is_rate() && !effect.is_relative(),
    };
    let fault = match floors.iter().find(comparable) {
        Some(floor) if effect.size() >= floor.size() - 1e-12 => return None,
        Some(floor) => format!("`{name}` is {effect}, and the policy demands {floor}"),
        None => {
            let floors = floors.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or ");
            format!(
                "`{name}`, {effect}, is in a unit that the policy does not give: it demands {floors}"
            )
        }
    };
    Some(Refusal::new("require.minimum_effect", format!("its minimum effect on {fault}")))
}

/// The host of an address, or a bare host, without its port.
pub fn host(address: &str) -> &str {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    authority
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(authority, |(host, _)| host)
}

impl Terms {
    /// The study's agent, then its judges'.
    pub fn agents(&self) -> impl Iterator<Item = &AgentSpec> {
        std::iter::once(&self.agent).chain(self.judge.iter().map(|judge| &judge.agent))
    }

    /// The shell line of each `command` agent and judge.
    pub fn commands(&self) -> impl Iterator<Item = &str> {
        self.agents().filter_map(|agent| match &agent.program {
            Program::Command { run } => Some(run.as_str()),
            _ => None,
        })
    }

    /// The endpoints that the claim names for its agent and judges.
    pub fn base_urls(&self) -> impl Iterator<Item = &str> {
        self.agents().filter_map(|agent| agent.base_url.as_deref())
    }
}
