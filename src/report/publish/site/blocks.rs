//! A study's runs on the site: the task-by-arm grid, and a page for each block.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::arms;
use super::card::card;
use super::given::Given;
use crate::base::text;
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::log::{self, Logs, Run};
use crate::format::log::{Logged, Source, rankings_of};
use crate::format::study::Lock;
use crate::format::study::lock::LockedArm;
use crate::format::study::rule::{Among, Direction, Primary};
use crate::format::study::wordings::wording_name;
use crate::format::trial::{Block, ON, Role, metric};
use crate::receipt::failures::Failures;
use crate::receipt::standing::StudyStanding;
use crate::receipt::verdict::{Verdict, figures};
use crate::report::failures;
use crate::report::publish::results::{Results, control_in_words};
use crate::report::run::account::{self, Mark};
use crate::rule::decision::Decision;

pub struct Blocks<'a> {
    collection: &'a Collection,
    study: &'a StudyStanding,
    lock: &'a Lock,
    verdict: &'a Verdict,
    given: &'a [Given],
    logs: Logs,
    /// Indices of `logs.runs`, with each arm's last attempt last.
    attempts: BTreeMap<Block, Vec<usize>>,
}

impl<'a> Blocks<'a> {
    /// `None` for a study whose numbers are not published.
    pub fn read(
        collection: &'a Collection,
        study: &'a StudyStanding,
        given: &'a [Given],
    ) -> Result<Option<Self>> {
        let Some((lock, verdict)) = study.lock().zip(study.results()) else { return Ok(None) };
        let logs = Logs::read(collection, lock)?;
        let mut attempts: BTreeMap<Block, Vec<usize>> = BTreeMap::new();
        for (index, run) in logs.runs.iter().enumerate() {
            attempts.entry(run.block.clone()).or_default().push(index);
        }
        attempts
            .values_mut()
            .for_each(|runs| runs.sort_by_key(|index| logs.runs[*index].try_number));
        Ok(Some(Self { collection, study, lock, verdict, given, logs, attempts }))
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
        tasks.sort_by_cached_key(|task| text::natural(task));
        let blocks: Vec<&Block> = tasks.iter().flat_map(|task| of_task(task)).collect();
        let (run, not_run): (Vec<&str>, Vec<&str>) =
            tasks.iter().partition(|task| !of_task(task).is_empty());
        let loss = |block: &&Block| {
            Some(
                json!({"task": block.task, "trial": block.trial, "page": self.page(block), "how": self.loss(block)?}),
            )
        };
        let heading = |(name, arms): &(&str, Vec<&LockedArm>)| match arms.len() {
            1 => arms::title(self.lock, arms[0], name),
            _ => "A placebo".to_owned(),
        };
        json!({
            "grid": {
                "arms": columns.iter().map(heading).collect::<Vec<_>>(),
                "is_over": self.verdict.decision != Decision::Incomplete,
                "rows": run.iter().map(|task| row(task)).collect::<Vec<_>>(),
                "not_run": not_run,
            },
            "blocks": blocks.len(),
            "losses": blocks.iter().filter_map(loss).collect::<Vec<_>>(),
        })
    }

    /// Short of an admission, what the skill's failed runs share, as the terminal's verdict says it.
    pub fn failures(&self) -> Option<Value> {
        if self.verdict.decision == Decision::Admit {
            return None;
        }
        let found = Failures::in_runs(&self.logs.runs, |run| self.open(run).grading)?;
        let first = self.logs.runs.iter().find(|run| run.id == found.read_first)?;
        let causes = found.causes.iter().map(|it| (it.runs, failures::in_words(&it.cause)));
        Some(json!({
            "heading": failures::heading(&found),
            "causes": causes.collect::<Vec<_>>(),
            "page": format!("{}#{ON}", self.page(&first.block)),
            "task": first.block.task,
            "trial": first.block.trial,
        }))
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
            let names: Vec<String> = controls
                .iter()
                .filter(|run| wins(run))
                .map(|run| control_in_words(&run.arm))
                .collect();
            (!names.is_empty()).then(|| figures::list(&names))
        };
        let passed = winners(&|run| run.passed() > on.passed())
            .map(|names| format!("the agent failed with it, and passed with {names}"));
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
            Some(format!("`{}` was better with {names}", primary.metric))
        };
        passed.or_else(|| self.lock.terms.rule.primary.iter().find_map(beaten))
    }

    /// Each block's file name and content, made only as it is wanted.
    pub fn pages(&self) -> impl ParallelIterator<Item = (String, Value)> {
        let mut blocks: Vec<&Block> = self.attempts.keys().collect();
        blocks.sort_by_cached_key(|block| (&block.model, text::natural(&block.task), block.trial));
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
        let arm = |arm: &LockedArm| self.arm(arm, self.attempts_at(block, &arm.name));
        let mut arms: Vec<Value> = arms::in_order(self.lock).into_iter().filter_map(arm).collect();
        let is_shared = arms.iter().all(|arm| arm["prompt"] == arms[0]["prompt"]);
        let prompt = arms
            .iter_mut()
            .filter(|_| is_shared)
            .map(|arm| arm["prompt"].take())
            .reduce(|first, _| first);
        json!({"task": block.task, "trial": block.trial, "model": self.study.model_in_words(&block.model), "prompt": prompt, "arms": arms, "loss": self.loss(block)})
    }

    /// Only the published folder is read, so a private suite's files never reach the site.
    fn open(&self, run: &Run) -> Logged {
        let source = Source {
            collection: self.collection,
            folder: self.collection.path(self.lock.study.logs_folder()).join(&run.id),
            suite_is_private: self.lock.is_private(),
            withdrawal: self.study.receipt.withdrawal.as_ref(),
        };
        Logged { rankings: rankings_of(&self.logs, run), ..Logged::read(run.clone(), &source) }
    }

    fn arm(&self, arm: &LockedArm, mut attempts: Vec<&Run>) -> Option<Value> {
        let run = attempts.pop()?;
        let logged = self.open(run);
        let mut notices = account::notices(&logged);
        if !self.counts(run) {
            notices.push("The study had already stopped, so this run does not count.".into());
        }
        notices.extend(attempts.iter().map(|earlier| {
            format!("An earlier attempt, {}, was {}.", earlier.id, Mark::of(earlier))
        }));
        let number = self.lock.wording(&arm.name, &run.block.task).unwrap_or(1);
        let wording = wording_name(&arm.name, number);
        let given = self.given.iter().find(|it| it.name == wording && !it.files.is_empty());
        let mut card = card(&logged, &arms::title(self.lock, arm, &wording), &notices);
        card["given"] = given.map(|given| given.page.as_str()).into();
        Some(card)
    }
}
