//! What `register` tells the user.

use std::collections::{BTreeMap, HashSet};

use super::terminal::{self, BAD, GOOD, labelled, paint};
use crate::base::text::count;
use crate::error::{Exit, shown};
use crate::format::study::Lock;
use crate::format::study::lock::Origin;
use crate::format::trial::PLACEBO;
use crate::placebo::LintFinding;
use crate::receipt::verdict::figures::{self};
use crate::study::register::{Linted, Registration, Summary};

/// More paths than this are summed up by folder.
const PATHS_LISTED: usize = 6;

/// Prints a registration or the reason for its refusal, and gives the exit code.
pub fn print(registration: &Registration) -> Exit {
    warnings(registration).iter().for_each(terminal::warn);
    terminal::print(render(registration));
    let Registration::Done(summary) = registration else { return Exit::Failed };
    if summary.commit.is_some() {
        terminal::print(labelled(&details(summary)));
    }
    Exit::Fine
}

pub fn warnings(registration: &Registration) -> Vec<String> {
    let Registration::Done(summary) = registration else { return Vec::new() };
    let mut findings = summary.placebos.iter().flat_map(|placebo| &placebo.findings);
    let of_the_skill = findings.find(|found| found.is_about_the_skill()).map(|found| {
        format!("{}. That is right for a house rule, and wrong for a task's answer", found.message)
    });
    let of_tasks = summary.tasks.iter().flat_map(|tasks| tasks.warnings());
    of_tasks.chain(of_the_skill).chain(summary.warnings.clone()).collect()
}

/// What the checks found, and then one line on how the registration ended.
pub fn render(registration: &Registration) -> String {
    let refused =
        |what: &str| format!("{} {what} Nothing was written.", paint(BAD, "Not registered:"));
    let (mut parts, outcome) = match registration {
        Registration::Done(summary) => {
            let study = &summary.lock.study;
            let outcome = match summary.commit.map(|commit| commit.to_string()) {
                Some(commit) => {
                    format!("{} {study} in commit {commit:.7}", paint(GOOD, "Registered"))
                }
                None => format!("{study} is registered already, and has not changed."),
            };
            (findings(&summary.placebos), outcome)
        }
        Registration::PlacebosFail(placebos) => {
            let is_outdated = |placebo: &Linted| {
                placebo.origin == Origin::Generated
                    && placebo.findings.iter().any(LintFinding::fails)
            };
            let hint = "If the skill has changed since, `sugarpill placebo generate` writes the \
                generated placebos again.";
            let mut parts = findings(placebos);
            parts.extend(placebos.iter().any(is_outdated).then(|| hint.into()));
            (parts, refused("a placebo fails the lint."))
        }
        Registration::TasksFail(tasks) => {
            (vec![super::tasks::render(tasks)], refused("the tasks fail their checks."))
        }
    };
    parts.push(outcome);
    parts.iter().map(|part| part.trim_end()).collect::<Vec<_>>().join("\n")
}

/// The findings of each placebo. Warnings that an earlier one had too, as on the shared name, stand once.
fn findings(placebos: &[Linted]) -> Vec<String> {
    let mut seen = HashSet::new();
    let linted = placebos.iter().filter(|placebo| {
        let is_news = |found: &&LintFinding| seen.insert(found.message.clone()) || found.fails();
        let own = placebo.findings.iter().filter(|found| !found.is_about_the_skill());
        own.filter(is_news).count() > 0
    });
    linted.map(|placebo| super::lint::render(shown(&placebo.folder), &placebo.findings)).collect()
}

fn details(summary: &Summary) -> Vec<(&'static str, String)> {
    let mut rows = vec![("claim", summary.lock.terms.claim.clone())];
    rows.extend(design(&summary.lock));
    rows.extend(summary.kept_description.as_ref().map(|kept| {
        ("shared", format!("the placebos' description keeps \"{kept}\" (`trigger:` replaces it)"))
    }));
    rows
}

/// A study's arms and size.
fn design(lock: &Lock) -> Vec<(&'static str, String)> {
    let texts = lock.texts();
    let arms = lock.arms.iter().enumerate().filter_map(|(index, arm)| {
        match texts.iter().position(|text| *text == index) {
            Some(0) => Some(format!("{PLACEBO} (one of {} texts)", texts.len())),
            Some(_) => None,
            None => Some(arm.name.clone()),
        }
    });
    let arms: Vec<String> = arms.collect();
    let sizes = [
        (lock.suite.tasks.len(), "task"),
        (lock.terms.trials as usize, "trial"),
        (lock.terms.agent.models.len(), "model"),
        (arms.len(), "arm"),
    ];
    let sizes = sizes.map(|(size, noun)| count(size, noun)).join(" x ");
    let mut rows = vec![
        ("arms", arms.join(", ")),
        ("runs", format!("at most {} ({sizes})", lock.planned_runs())),
    ];
    rows.extend(particulars(lock));
    rows
}

/// Whatever is unusual about a study.
pub(super) fn particulars(lock: &Lock) -> Vec<(&'static str, String)> {
    let mut rows = Vec::new();
    if lock.attempt > 1 {
        let earlier: Vec<&str> = lock.earlier_attempts.iter().map(|study| study.as_str()).collect();
        let earlier = earlier.join(", ");
        rows.push((
            "attempt",
            format!(
                "{} at this skill, after {earlier}: each needs stronger evidence",
                lock.attempt
            ),
        ));
    }
    rows.extend(
        lock.update
            .as_ref()
            .map(|update| ("update", format!("it rests on the full study {}", update.full))),
    );
    rows.extend(lock.skill.plugin.as_ref().map(|plugin| ("subject", plugin.summary())));
    if !lock.skill.left_out.is_empty() {
        rows.push(("left out", summed_up(&lock.skill.left_out)));
    }
    rows
}

/// A few paths in full, or many as their top folders with a count.
fn summed_up(paths: &[String]) -> String {
    if paths.len() <= PATHS_LISTED {
        return paths.join(", ");
    }
    let mut places: BTreeMap<&str, usize> = BTreeMap::new();
    for path in paths {
        *places.entry(path.split_inclusive('/').next().unwrap_or(path)).or_default() += 1;
    }
    let mut places = Vec::from_iter(places);
    places.sort_by_key(|(_, files)| std::cmp::Reverse(*files));
    let rest: usize = places.iter().skip(PATHS_LISTED).map(|(_, files)| files).sum();
    let named = places.iter().take(PATHS_LISTED).map(|(place, files)| match place.ends_with('/') {
        true => format!("{} in {place}", count(*files, "file")),
        false => (*place).to_owned(),
    });
    figures::list(&named.chain((rest > 0).then(|| count(rest, "other file"))).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_paths_are_summed_up_by_folder() {
        let mut paths: Vec<String> =
            (0..114).map(|number| format!("evals/{number}/case.md")).collect();
        paths.extend(["logo.png".into(), "tests/a.py".into()]);

        assert_eq!(summed_up(&paths), "114 files in evals/, logo.png and 1 file in tests/");
        assert_eq!(summed_up(&paths[114..]), "logo.png, tests/a.py");
    }
}
