//! Does a study meet the base's policy?

use super::Context;
use super::studies::{Merged, StudyCheck};
use crate::collection::PREREGISTRATIONS;
use crate::error::Result;
use crate::exposure;
use crate::history::Objects;
use crate::policy::{Allowed, Demands};
use crate::study::Lock;
use crate::study::lock::Exposure;
use crate::study::rule::{MinimumEffect, Primary, Unit};
use crate::study::terms::{AgentKind, AgentSpec, Program, Terms};
use crate::task::Suite;
use crate::text::count;
use crate::trial::metric;
use crate::verify::shelf::Shelf;
use crate::verify::{self, Finding, Promise, Receipt};

impl Context<'_> {
    pub(super) fn unmet_demands(
        &self,
        check: &StudyCheck,
        lock: &Lock,
        merged: &Merged,
    ) -> Result<Vec<Finding>> {
        let (demands, runs) = (&self.policy.require, &check.receipt.runs);
        let mut unmet = self.unmet_terms(lock, merged.lock.is_some())?;
        if let Some(most) = demands.attempts.filter(|most| check.attempt > *most) {
            unmet.push((
                "attempts",
                format!(
                    "this is attempt {} at the skill, and the policy allows {most}",
                    check.attempt
                ),
            ));
        }
        if demands.sandbox && runs.unconfined > 0 {
            unmet.push(("sandbox", format!("{} had no sandbox", count(runs.unconfined, "run"))));
        }
        if let Some(allowed) = &demands.endpoints {
            let mut hosts = runs.endpoints.clone();
            hosts.extend(
                agents(&lock.terms)
                    .filter_map(|agent| agent.base_url.as_deref())
                    .map(|url| host(url).to_owned()),
            );
            hosts.retain(|used| {
                !allowed.iter().any(|allowed| host(allowed).eq_ignore_ascii_case(host(used)))
            });
            unmet.extend(hosts.iter().map(|host| {
                (
                    "endpoints",
                    format!("the model was served by `{host}`, which the policy does not list"),
                )
            }));
        }
        let in_order =
            merged.lock.is_some_and(|lock| merged.first_run.is_none_or(|run| lock < run));
        if demands.registration_first && runs.logged > 0 && !in_order {
            unmet.push((
                "registration_first",
                "the registration was not merged before its runs".into(),
            ));
        }
        if demands.clean_tasks
            && let exposed @ 1.. = self.exposed_tasks(&check.receipt, lock)?
        {
            unmet.push((
                "clean_tasks",
                format!("results on {} could have shaped the skill", count(exposed, "task")),
            ));
        }
        let finding = |(key, fault)| {
            Promise::Policy
                .finding(format!("{fault} (`require.{key}`)"))
                .at(lock.study.claim_file())
        };
        Ok(unmet.into_iter().map(finding).collect())
    }

    /// The demands that a lock alone can fail, each with its key in the policy.
    pub(super) fn unmet_terms(
        &self,
        lock: &Lock,
        is_merged: bool,
    ) -> Result<Vec<(&'static str, String)>> {
        let (demands, terms) = (&self.policy.require, &lock.terms);
        let mut unmet = unmet_numbers(demands, lock);
        let needs_base = [&demands.metrics, &demands.commands].contains(&&Allowed::OnBase);
        let precedents = if needs_base && !is_merged { self.terms_on_base()? } else { Vec::new() };

        // Every primary must be met, so one that satisfies the policy is enough.
        let objection = |primary: &Primary| {
            let name = &primary.metric;
            let has_precedent = || {
                precedents
                    .iter()
                    .flat_map(|terms| &terms.rule.primary)
                    .any(|other| other.metric == *name)
            };
            if demands.metrics.allows(name, || {
                is_merged || metric::BUILT_IN.contains(&name.as_str()) || has_precedent()
            }) {
                too_small(demands, primary).map(|fault| ("minimum_effect", fault))
            } else {
                Some(("metrics", format!("the metric `{name}` {}", refusal(&demands.metrics))))
            }
        };
        unmet.extend(
            terms
                .rule
                .primary
                .iter()
                .map(objection)
                .collect::<Option<Vec<_>>>()
                .unwrap_or_default(),
        );

        for line in commands(terms) {
            if !demands.commands.allows(line, || {
                is_merged || precedents.iter().flat_map(commands).any(|other| other == line)
            }) {
                unmet.push((
                    "commands",
                    format!("the command line `{line}` {}", refusal(&demands.commands)),
                ));
            }
        }
        if demands.suites != Allowed::Any {
            let suite = lock.suite.path.as_deref().unwrap_or(&terms.tasks);
            let is_listed = [suite, &format!("{suite}/")]
                .iter()
                .any(|path| demands.suites.allows(path, || true));
            if !is_listed {
                unmet.push((
                    "suites",
                    format!("the suite `{suite}` is not one that the policy lists"),
                ));
            } else if !(if lock.suite.path.is_some() {
                self.base_has_suite(lock)?
            } else {
                is_merged
            }) {
                unmet.push((
                    "suites",
                    format!("the tasks are not the suite `{suite}` as the base has it"),
                ));
            }
        }
        Ok(unmet)
    }

    /// Whether the tasks are all of some version that the base had, so that none was added or picked.
    pub(super) fn base_has_suite(&self, lock: &Lock) -> Result<bool> {
        let Some(path) = &lock.suite.path else { return Ok(false) };
        let is_whole = |suite| {
            let tasks = verify::task_digests(&suite);
            (tasks.len() == lock.suite.tasks.len()
                && verify::changed_tasks(lock, path, &tasks).is_empty())
            .then_some(())
        };
        let now = self.history.folder(self.repo, self.base.tip, path)?.unwrap_or_default();
        Ok(verify::changed_tasks(lock, path, &verify::task_digests(&now)).is_empty()
            && self
                .history
                .search(self.repo, self.base.mainline.iter().rev().copied(), path, is_whole)?
                .is_some())
    }

    fn terms_on_base(&self) -> Result<Vec<Terms>> {
        let mut objects = Objects::new(self.repo)?;
        let folder = objects.folder(self.history.graph[self.base.tip].root, PREREGISTRATIONS)?;
        let mut terms = Vec::new();
        for item in objects
            .listing(folder)?
            .items()
            .filter(|item| !item.is_folder && item.name.ends_with(b".lock"))
        {
            terms.extend(Lock::parse(&objects.bytes(item.id)?).ok().map(|lock| lock.terms));
        }
        Ok(terms)
    }

    /// The lock's word is the contributor's, so the history is asked again.
    fn exposed_tasks(&self, receipt: &Receipt, lock: &Lock) -> Result<usize> {
        let suite = lock
            .suite
            .path
            .as_ref()
            .and_then(|path| Suite::read(&self.collection.path_inside(path).ok()?).ok());
        let tasks = suite.map(|suite| suite.tasks).unwrap_or_default();
        let found = match (
            receipt.commits.registered,
            verify::registered_skill(receipt, self.collection),
        ) {
            (Some(commit), Some(installed)) => {
                let mut shelved = Shelf::on_disk(self.repo, self.collection)?.skills.into_values();
                let whole = shelved
                    .find(|shelved| shelved.digest == lock.skill.identity)
                    .and_then(|shelved| shelved.skill.ok());
                exposure::at_registration(
                    self.collection,
                    self.repo,
                    self.history,
                    (lock, commit),
                    &whole.unwrap_or(installed),
                    &tasks,
                )?
            }
            _ => Vec::new(),
        };
        let is_exposed = |name: &str| {
            tasks
                .iter()
                .zip(&found)
                .any(|(task, found)| task.name == name && *found != Exposure::Clean)
        };
        Ok(lock
            .suite
            .tasks
            .iter()
            .filter(|task| task.exposure != Some(Exposure::Clean) || is_exposed(&task.name))
            .count())
    }
}

fn refusal(allowed: &Allowed) -> &'static str {
    match allowed {
        Allowed::OnBase => "is new to the base, and merging this registration would approve it",
        Allowed::Any | Allowed::Only(_) => "is not one that the policy lists",
    }
}

fn unmet_numbers(demands: &Demands, lock: &Lock) -> Vec<(&'static str, String)> {
    let (rule, agent, tasks) = (&lock.terms.rule, &lock.terms.agent, lock.suite.tasks.len());
    let mut unmet = Vec::new();
    if let Some(least) = demands.tasks.filter(|least| tasks < *least) {
        unmet.push((
            "tasks",
            format!("the study has {}, and the policy demands {least}", count(tasks, "task")),
        ));
    }
    if let Some(most) = demands.alpha.filter(|most| rule.alpha > *most) {
        unmet.push(("alpha", format!("its alpha is {}, and the policy allows {most}", rule.alpha)));
    }
    if let Some(most) = demands.accuracy_margin.filter(|most| rule.accuracy_margin > *most) {
        unmet.push((
            "accuracy_margin",
            format!(
                "its accuracy margin is {}, and the policy allows {most}",
                rule.accuracy_margin
            ),
        ));
    }
    if demands.unit == Some(Unit::Task) && rule.unit != Unit::Task {
        unmet.push(("unit", "its unit is the block, and the policy demands the task".to_owned()));
    }
    if !demands.agents.is_empty() && !demands.agents.contains(&agent.kind()) {
        unmet.push((
            "agents",
            format!("the `{}` agent is not one that the policy lists", agent.kind()),
        ));
    }
    unmet.extend(
        demands
            .missing_models(&agent.models)
            .iter()
            .map(|model| ("models", format!("the study does not cover the model `{model}`"))),
    );
    if !demands.models.is_empty() && demands.agents.is_empty() && agent.kind() == AgentKind::Command
    {
        unmet.push((
            "models",
            "a `command` agent's model is only a label, and the policy does not list that agent"
                .to_owned(),
        ));
    }
    unmet
}

/// A unit for which the policy gives no floor is refused, or any floor could be dodged by another unit.
fn too_small(demands: &Demands, primary: &Primary) -> Option<String> {
    if demands.minimum_effect.is_empty() {
        return None;
    }
    let (name, effect) = (&primary.metric, primary.minimum_effect);
    let comparable = |floor: &&MinimumEffect| match floor {
        MinimumEffect::Points(_) => primary.is_rate(),
        MinimumEffect::Percent(_) => effect.is_relative(),
        MinimumEffect::Amount(_) => !primary.is_rate() && !effect.is_relative(),
    };
    match demands.minimum_effect.iter().find(comparable) {
        Some(floor) if effect.size() >= floor.size() - 1e-12 => None,
        Some(floor) => Some(format!(
            "its minimum effect on `{name}` is {effect}, and the policy demands {floor}"
        )),
        None => Some(format!(
            "its minimum effect on `{name}`, {effect}, is in a unit that the policy does not give"
        )),
    }
}

/// The study's agent, then its judges'.
pub(super) fn agents(terms: &Terms) -> impl Iterator<Item = &AgentSpec> {
    std::iter::once(&terms.agent).chain(terms.judge.iter().map(|judge| &judge.agent))
}

pub(super) fn commands(terms: &Terms) -> impl Iterator<Item = &str> {
    agents(terms).filter_map(|agent| {
        if let Program::Command { run } = &agent.program { Some(run.as_str()) } else { None }
    })
}

/// The host of an address, or a bare host, without its port.
pub(super) fn host(address: &str) -> &str {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    authority
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(authority, |(host, _)| host)
}
