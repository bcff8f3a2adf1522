//! A study's runs on the site: the task-by-arm grid, and a page for each block.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::{arms, shortened};
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::log::{self, Logs, Run};
use crate::format::log::{Logged, Source, rankings_of};
use crate::format::study::Lock;
use crate::format::study::lock::LockedArm;
use crate::format::study::rule::{Among, Direction, Primary};
use crate::format::trial::{Block, ON, Role, metric};
use crate::receipt::standing::StudyStanding;
use crate::receipt::verdict::{Verdict, figures};
use crate::report::publish::results::{Results, role_in_words};
use crate::report::run::account::{self, DiffLine, Mark};

pub struct Blocks<'a> {
    collection: &'a Collection,
    study: &'a StudyStanding,
    lock: &'a Lock,
    verdict: &'a Verdict,
    logs: Logs,
    /// Indices of `logs.runs`, with each arm's last attempt last.
    attempts: BTreeMap<Block, Vec<usize>>,
}

impl<'a> Blocks<'a> {
    /// `None` for a study whose numbers are not published.
    pub fn read(collection: &'a Collection, study: &'a StudyStanding) -> Result<Option<Self>> {
        let Some((lock, verdict)) = study.lock().zip(study.results()) else { return Ok(None) };
        let logs = Logs::read(collection, lock)?;
        let mut attempts: BTreeMap<Block, Vec<usize>> = BTreeMap::new();
        for (index, run) in logs.runs.iter().enumerate() {
            attempts.entry(run.block.clone()).or_default().push(index);
        }
        attempts
            .values_mut()
            .for_each(|runs| runs.sort_by_key(|index| logs.runs[*index].try_number));
        Ok(Some(Self { collection, study, lock, verdict, logs, attempts }))
    }

    /// One model's grid of tasks by arms, and the blocks in which the skill lost.
    pub fn of_model(&self, results: &Results) -> Value {
        let columns = arms::columns(self.lock);
        let of_task = |task: &str| -> Vec<&Block> {
            let block =
                |trial| Block { model: results.model.to_owned(), task: task.to_owned(), trial };
            self.attempts.range(block(0)..=block(u32::MAX)).map(|(block, _)| block).collect()
        };
        let measured = results.tasks();
        let row = |task: &str| {
            let blocks = of_task(task);
            let cell = |(name, arms): &(&str, Vec<&LockedArm>)| {
                let run = |(block, arm): (&Block, &LockedArm)| {
                    let run = self.attempts_at(block, &arm.name).pop()?;
                    let lost = arm.role == Role::On && self.loss(block).is_some();
                    Some(json!({
                        "page": self.page(block),
                        "arm": arm.name,
                        "trial": block.trial,
                        "mark": Mark::of(run),
                        "counts": self.counts(run),
                        "lost": lost,
                    }))
                };
                let each = blocks.iter().flat_map(|block| arms.iter().map(|arm| (*block, *arm)));
                let runs: Vec<Value> = each.filter_map(run).collect();
                let means =
                    measured.iter().find(|it| it.task == task).map(|it| results.means(it, name));
                json!({"runs": runs, "means": means.unwrap_or_default()})
            };
            let page = blocks.first().map(|block| self.page(block));
            json!({"task": task, "page": page, "cells": columns.iter().map(cell).collect::<Vec<_>>()})
        };
        let mut tasks: Vec<&str> =
            self.lock.suite.tasks.iter().map(|task| task.name.as_str()).collect();
        tasks.sort_by_cached_key(|task| crate::base::text::natural(task));
        let blocks: Vec<&Block> = tasks.iter().flat_map(|task| of_task(task)).collect();
        let loss = |block: &&Block| {
            Some(
                json!({"task": block.task, "trial": block.trial, "page": self.page(block), "how": self.loss(block)?}),
            )
        };
        json!({
            "grid": {
                "arms": columns.iter().map(|(name, _)| name).collect::<Vec<_>>(),
                "rows": tasks.iter().map(|task| row(task)).collect::<Vec<_>>(),
            },
            "blocks": blocks.len(),
            "losses": blocks.iter().filter_map(loss).collect::<Vec<_>>(),
        })
    }

    fn counts(&self, run: &Run) -> bool {
        !self.verdict.runs.past_stop.contains(&run.id)
    }

    /// How a control did better than the skill in this block, if one did.
    fn loss(&self, block: &Block) -> Option<String> {
        let graded = |arm: &str| {
            self.attempts_at(block, arm)
                .pop()
                .filter(|run| run.passed().is_some() && self.counts(run))
        };
        let on = graded(ON)?;
        let controls = self
            .lock
            .arms
            .iter()
            .filter(|arm| matches!(arm.role, Role::Off | Role::Placebo | Role::Previous));
        let controls: Vec<&Run> = controls.filter_map(|arm| graded(&arm.name)).collect();
        let winners = |wins: &dyn Fn(&Run) -> bool| {
            let names: Vec<&String> =
                controls.iter().filter(|run| wins(run)).map(|run| &run.arm).collect();
            (!names.is_empty()).then(|| figures::names(&names))
        };
        let passed = winners(&|run| run.passed() > on.passed())
            .map(|names| format!("it failed, and {names} passed"));
        let beaten = |primary: &Primary| {
            let own = on.metric(&primary.metric).filter(|_| primary.metric != metric::PASS)?;
            let is_compared = |run: &Run| {
                primary.among == Among::All || [run, on].iter().all(|it| it.passed() == Some(true))
            };
            let is_better = |value: f64| {
                if primary.direction == Direction::Increase { value > own } else { value < own }
            };
            let names = winners(&|run| {
                is_compared(run) && run.metric(&primary.metric).is_some_and(is_better)
            })?;
            Some(format!("{names} did better on `{}`", primary.metric))
        };
        passed.or_else(|| self.lock.terms.rule.primary.iter().find_map(beaten))
    }

    /// Each block's file name and content, made only as it is wanted.
    pub fn pages(&self) -> impl ParallelIterator<Item = (String, Value)> {
        let blocks: Vec<&Block> = self.attempts.keys().collect();
        (0..blocks.len()).into_par_iter().map(move |index| {
            let page = |index: Option<usize>| Some(self.page(blocks.get(index?)?));
            let mut content = self.block(blocks[index]);
            content["previous"] = page(index.checked_sub(1)).into();
            content["next"] = page(Some(index + 1)).into();
            (self.page(blocks[index]), content)
        })
    }

    /// Named as its runs are, with `html` for the arm.
    fn page(&self, block: &Block) -> String {
        log::run_id(self.lock, block, "html", 1)
    }

    fn attempts_at(&self, block: &Block, arm: &str) -> Vec<&Run> {
        let runs = self.attempts[block].iter().map(|index| &self.logs.runs[*index]);
        runs.filter(|run| run.arm == arm).collect()
    }

    fn block(&self, block: &Block) -> Value {
        let arm = |arm: &LockedArm| self.arm(arm.role, self.attempts_at(block, &arm.name));
        let mut arms: Vec<Value> = arms::in_order(self.lock).into_iter().filter_map(arm).collect();
        let is_shared = arms.iter().all(|arm| arm["prompt"] == arms[0]["prompt"]);
        let prompt = arms
            .iter_mut()
            .filter(|_| is_shared)
            .map(|arm| arm["prompt"].take())
            .reduce(|first, _| first);
        json!({"task": block.task, "trial": block.trial, "model": block.model, "prompt": prompt, "arms": arms, "loss": self.loss(block)})
    }

    /// Only the published folder is read, so a private suite's files never reach the site.
    fn arm(&self, role: Role, mut attempts: Vec<&Run>) -> Option<Value> {
        let run = attempts.pop()?;
        let source = Source {
            collection: self.collection,
            folder: self.collection.path(self.lock.study.logs_folder()).join(&run.id),
            suite_is_private: self.lock.is_private(),
            withdrawal: self.study.receipt.withdrawal.as_ref(),
        };
        let logged =
            Logged { rankings: rankings_of(&self.logs, run), ..Logged::read(run.clone(), &source) };
        let mut notices = account::notices(&logged);
        if !self.counts(run) {
            notices.push("The study had already stopped, so this run does not count.".into());
        }
        notices.extend(attempts.iter().map(|earlier| {
            format!("An earlier attempt, {}, was {}.", earlier.id, Mark::of(earlier))
        }));
        Some(card(&logged, role, notices))
    }
}

/// One run, as the macro `run_card` shows it.
pub(super) fn card(logged: &Logged, role: Role, notices: Vec<String>) -> Value {
    let run = &logged.run;
    let steps = logged.transcript.as_ref().map(|transcript| {
        let mut steps = account::steps(transcript);
        steps.iter_mut().for_each(|step| step.text = shortened(&step.text));
        steps
    });
    let patch = logged.patch.as_deref().map(shortened);
    json!({
        "name": run.arm,
    "anchor": run.arm,
        "role": role_in_words(role),
        "id": run.id,
        "mark": Mark::of(run),
        "notices": notices,
        "metrics": account::metrics(run),
        "checks": account::checks(run),
        "prompt": logged.transcript.as_ref().map(|transcript| shortened(&transcript.prompt)),
        "steps": steps,
        "diff": patch.as_deref().map(|patch| diff(patch)),
        "grade_log": logged.grading.as_ref().map(|grading| shortened(&grading.output)),
        "judgements": account::judgements(logged),
    })
}

/// Without the headings that only git needs.
fn diff(patch: &str) -> Vec<(DiffLine, &str)> {
    let is_for_git =
        |line: &str| ["index ", "--- ", "+++ "].iter().any(|start| line.starts_with(start));
    let lines = account::diff_lines(patch)
        .filter(|(kind, line)| *kind != DiffLine::File || !is_for_git(line));
    lines.map(|(kind, line)| (kind, file_name(line).unwrap_or(line))).collect()
}

/// The path in `diff --git a/PATH b/PATH`, whose halves are alike.
fn file_name(heading: &str) -> Option<&str> {
    let both = heading.strip_prefix("diff --git a/")?;
    both.get(..both.len().checked_sub(" b/".len())? / 2)
}
