//! A study's runs on the site: the task-by-arm grid, and a page for each block.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::analysis::verdict::{ArmResult, TaskResult, Verdict};
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::log::{self, Logs, Run};
use crate::format::log::{Logged, Source, rankings_of};
use crate::format::study::Lock;
use crate::format::trial::Block;
use crate::report::publish::results::Results;
use crate::report::run::account::{self, DiffLine, Mark};
use crate::workflow::survey::SurveyedStudy;

/// A longer message, diff or log is cut short, so that a page stays quick to open.
const LONGEST_TEXT: usize = 100_000;

pub struct Blocks<'a> {
    collection: &'a Collection,
    study: &'a SurveyedStudy,
    lock: &'a Lock,
    verdict: &'a Verdict,
    logs: Logs,
    /// Indices of `logs.runs`, with each arm's last attempt last.
    attempts: BTreeMap<Block, Vec<usize>>,
}

impl<'a> Blocks<'a> {
    /// `None` for a study whose numbers are not published.
    pub fn read(collection: &'a Collection, study: &'a SurveyedStudy) -> Result<Option<Self>> {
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

    pub fn grid(&self, results: &Results) -> Value {
        let row = |task: &TaskResult| {
            let block = |trial| Block { model: task.model.clone(), task: task.task.clone(), trial };
            let blocks: Vec<&Block> =
                self.attempts.range(block(0)..=block(u32::MAX)).map(|(block, _)| block).collect();
            let cell = |ArmResult { arm, .. }: &&ArmResult| {
                let run = |block: &&Block| {
                    let run = self.attempts_at(block, arm).pop()?;
                    let counts = !self.verdict.runs.past_stop.contains(&run.id);
                    Some(
                        json!({"page": self.page(block), "trial": block.trial, "mark": Mark::of(run), "counts": counts}),
                    )
                };
                let runs: Vec<Value> = blocks.iter().filter_map(run).collect();
                json!({"arm": arm, "runs": runs, "means": results.means(task, arm)})
            };
            let page = blocks.first().map(|block| self.page(block));
            json!({"task": task.task, "page": page, "cells": results.arms.iter().map(cell).collect::<Vec<_>>()})
        };
        let arms: Vec<&str> = results.arms.iter().map(|arm| arm.arm.as_str()).collect();
        json!({"arms": arms, "rows": results.tasks().into_iter().map(row).collect::<Vec<_>>()})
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
        let mut arms: Vec<Value> = self
            .lock
            .arms
            .iter()
            .filter_map(|arm| self.arm(self.attempts_at(block, &arm.name)))
            .collect();
        let is_shared = arms.iter().all(|arm| arm["prompt"] == arms[0]["prompt"]);
        let prompt = arms
            .iter_mut()
            .filter(|_| is_shared)
            .map(|arm| arm["prompt"].take())
            .reduce(|first, _| first);
        json!({"task": block.task, "trial": block.trial, "model": block.model, "prompt": prompt, "arms": arms})
    }

    /// Only the published folder is read, so a private suite's files never reach the site.
    fn arm(&self, mut attempts: Vec<&Run>) -> Option<Value> {
        let run = attempts.pop()?;
        let source = Source {
            folder: self.collection.path(self.lock.study.logs_folder()).join(&run.id),
            suite_is_private: self.lock.is_private(),
            withdrawal: self.study.receipt.withdrawal.as_ref(),
        };
        let logged =
            Logged { rankings: rankings_of(&self.logs, run), ..Logged::read(run.clone(), &source) };
        let mut notices = account::notices(&logged);
        if self.verdict.runs.past_stop.contains(&run.id) {
            notices.push("The study had already stopped, so this run does not count.".into());
        }
        notices.extend(attempts.iter().map(|earlier| {
            format!("An earlier attempt, {}, was {}.", earlier.id, Mark::of(earlier))
        }));
        let steps = logged.transcript.as_ref().map(|transcript| {
            let mut steps = account::steps(transcript);
            steps.iter_mut().for_each(|step| step.text = shortened(&step.text));
            steps
        });
        let patch = logged.patch.as_deref().map(shortened);
        Some(json!({
            "name": run.arm,
            "id": run.id,
            "mark": Mark::of(run),
            "notices": notices,
            "metrics": account::metrics(run),
            "checks": account::checks(run),
            "prompt": logged.transcript.as_ref().map(|transcript| shortened(&transcript.prompt)),
            "steps": steps,
            "diff": patch.as_deref().map(|patch| diff(patch)),
            "grade_log": logged.grading.as_ref().map(|grading| shortened(&grading.output)),
            "judgements": account::judgements(&logged),
        }))
    }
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

fn shortened(text: &str) -> String {
    match text.char_indices().nth(LONGEST_TEXT) {
        None => text.trim_end().to_owned(),
        Some((end, _)) => format!(
            "{}\n[{} more bytes, which `sugarpill show` prints]",
            &text[..end],
            text.len() - end
        ),
    }
}
