//! Does a study meet the base's policy?

use super::merging::Merged;
use super::{Context, lock_checks};
use crate::base::text::count;
use crate::error::Result;
use crate::format::collection::PREREGISTRATIONS;
use crate::format::policy::Allowed;
use crate::format::study::Lock;
use crate::format::study::lock::Exposure;
use crate::format::study::rule::Primary;
use crate::format::study::terms::{AgentSpec, Program, Terms};
use crate::format::task::Suite;
use crate::format::trial::metric;
use crate::protocol::verify::{self, Finding, Promise, Receipt};
use crate::provenance::exposure;
use crate::provenance::gated_skills::GatedSkills;
use crate::provenance::history::{Commit, Objects};

impl Context<'_> {
    /// `state` is the commit of the base whose suites the study must have used.
    pub(super) fn unmet_demands(
        &self,
        receipt: &Receipt,
        attempt: u32,
        lock: &Lock,
        merged: &Merged,
        state: Commit,
    ) -> Result<Vec<Finding>> {
        let (demands, runs) = (&self.policy.require, &receipt.runs);
        let mut unmet = self.unmet_terms(lock, merged.lock.is_some())?;
        if let Some(most) = demands.attempts.filter(|most| attempt > *most) {
            unmet.push((
                "attempts",
                format!("this is attempt {attempt} at the skill, and the policy allows {most}"),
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
        if let Some(suite) = lock.suite.path.as_ref().filter(|_| demands.suites != Allowed::Any)
            && self.base_had_suite(lock)?
            && !verify::changed_tasks(lock, suite, &self.tasks_at(Some(state), suite)?).is_empty()
        {
            unmet.push(("suites", format!("the tasks are an old version of the suite `{suite}`")));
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
            && let exposed @ 1.. = self.exposed_tasks(receipt, lock)?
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
    fn unmet_terms(&self, lock: &Lock, is_merged: bool) -> Result<Vec<(&'static str, String)>> {
        let (demands, terms) = (&self.policy.require, &lock.terms);
        let mut unmet = lock_checks::unmet(demands, lock);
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
                lock_checks::too_small(demands, primary).map(|fault| ("minimum_effect", fault))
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
                self.base_had_suite(lock)?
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
    pub(super) fn base_had_suite(&self, lock: &Lock) -> Result<bool> {
        let Some(path) = &lock.suite.path else { return Ok(false) };
        let is_whole = |suite| {
            let tasks = verify::task_digests(&suite);
            (tasks.len() == lock.suite.tasks.len()
                && verify::changed_tasks(lock, path, &tasks).is_empty())
            .then_some(())
        };
        let states = self.base.mainline.iter().rev().copied();
        Ok(self.history.search(self.repo, states, path, is_whole)?.is_some())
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
                let mut gated_skill =
                    GatedSkills::on_disk(self.repo, self.collection)?.skills.into_values();
                let whole = gated_skill
                    .find(|gated_skill| gated_skill.digest == lock.skill.identity)
                    .and_then(|gated_skill| gated_skill.skill.ok());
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
