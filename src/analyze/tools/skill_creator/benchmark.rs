//! `benchmark.json`. A model often writes it by hand, so the same facts come nested in many orders.
//!
//! One rule reads them all: a grade below a task and an arm is a run, and below an arm alone it is
//! a summary.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{grade, is_arm};
use crate::analyze::batch::{Batch, Summary};
use crate::analyze::json::{self, TaskNames};
use crate::analyze::names::Name;
use crate::analyze::record::{Grade, Record};
use crate::analyze::tools::Tool;
use crate::base::json::Loose;
use crate::error::Result;
use crate::format::trial::metric;

/// skill-creator's own key for the list of runs.
const RUNS: &str = "runs";
/// The keys under which runs or tasks are listed.
const LISTS: [&str; 13] = [
    RUNS,
    "evals",
    "eval_results",
    "results",
    "per_eval",
    "per_case",
    "per_eval_results",
    "evaluations",
    "test_cases",
    "cases",
    "scenarios",
    "configurations",
    "configs",
];
const UNNAMED_ARM: &str = "unnamed";
const SUMMARIES: [&str; 5] = ["run_summary", "summary", "aggregate", "aggregates", "overall"];
const MEANS: [&str; 5] =
    ["pass_rate", "mean_pass_rate", "pass_rate_mean", "avg_pass_rate", "overall_pass_rate"];

/// What the objects around a value have said about it.
#[derive(Clone, Default)]
struct Enclosing {
    /// The keys that lead here, for messages.
    place: String,
    arm: Option<String>,
    id: Option<String>,
    title: Option<String>,
    trial: Option<u32>,
    model: Option<String>,
    in_summary: bool,
}

#[derive(Default)]
pub struct Benchmark {
    pub study: Option<String>,
    pub model: Option<String>,
    /// Each run, with its eval's id and name.
    pub runs: Vec<(Vec<String>, Record)>,
    pub summaries: Vec<Summary>,
}

impl Benchmark {
    pub fn read(document: &Value) -> Result<Self> {
        // What nobody filled in stays as a placeholder such as `<model-name>`.
        let filled = |key: &str| {
            let given = document["metadata"][key].label().or_else(|| document[key].label());
            given.filter(|text| !text.starts_with('<'))
        };
        let study = filled("skill_name");
        let model = filled("executor_model");
        let mut benchmark = Self { study, model, ..Self::default() };
        benchmark.descend(document, &Enclosing::default())?;
        if benchmark.runs.is_empty() && benchmark.summaries.is_empty() {
            // It names no arm. If it has one grade for each task, they are one arm's.
            let one_arm = Enclosing { arm: Some(UNNAMED_ARM.to_owned()), ..Enclosing::default() };
            if benchmark.descend(document, &one_arm).is_err()
                || benchmark.runs.is_empty()
                || !benchmark.has_one_trial()
            {
                return Ok(Self {
                    study: benchmark.study,
                    model: benchmark.model,
                    ..Self::default()
                });
            }
        }
        let mut names = TaskNames::default();
        for (keys, run) in &mut benchmark.runs {
            run.block.task = Name::new(names.of(keys[0].clone(), keys[1].clone()));
        }
        // Some put the iteration's number in `run_number`, which would leave the arms unpaired.
        if benchmark.has_one_trial() {
            for (_, run) in &mut benchmark.runs {
                (run.block.trial, run.is_numbered) = (1, true);
            }
        }
        Ok(benchmark)
    }

    fn has_one_trial(&self) -> bool {
        let mut seen = HashSet::new();
        self.runs.iter().all(|(_, run)| seen.insert((&run.block.model, &run.block.task, &run.arm)))
    }

    pub fn into_batch(self) -> Batch {
        let records = self.runs.into_iter().map(|(_, record)| record).collect();
        Batch { summaries: self.summaries, ..Batch::of(Tool::SkillCreator, records) }
    }

    fn visit(&mut self, value: &Value, outer: &Enclosing) -> Result<()> {
        for (index, item) in value.items().iter().enumerate() {
            let place = format!("{}[{index}].", outer.place.trim_end_matches('.'));
            self.visit_object(
                item,
                &Enclosing { place, ..outer.clone() }.described_by(item, true),
            )?;
        }
        self.visit_object(value, &outer.clone().described_by(value, false))
    }

    fn visit_object(&mut self, object: &Value, enclosing: &Enclosing) -> Result<()> {
        if !object.is_object() {
            return Ok(());
        }
        let before = self.runs.len();
        self.descend(object, enclosing)?;
        let Some(arm) = enclosing.arm.as_deref().filter(|_| self.runs.len() == before) else {
            return Ok(());
        };
        match enclosing.id.as_ref().or(enclosing.title.as_ref()) {
            Some(_) if enclosing.in_summary => {}
            // A mean over a task's trials is not a run.
            Some(_) if object["pass_rate"].is_object() => {}
            Some(id) if grade::is_in(object) || object.get("configuration").is_some() => {
                self.add_run(object, id, arm, enclosing)?;
            }
            Some(_) => {}
            None => self.add_summary(object, arm),
        }
        Ok(())
    }

    /// Visits what an object holds under an arm's name, in a list or in a summary.
    fn descend(&mut self, object: &Value, enclosing: &Enclosing) -> Result<()> {
        let below = |key: &str| Enclosing {
            place: format!("{}{key}.", enclosing.place),
            ..enclosing.clone()
        };
        for key in SUMMARIES.iter().filter(|key| object.get(key).is_some()) {
            self.visit(&object[key], &Enclosing { in_summary: true, ..below(key) })?;
        }
        let before = self.runs.len();
        for (key, value) in object.fields().filter(|_| enclosing.arm.is_none()) {
            let in_arm = |arm: &str| Enclosing { arm: Some(arm.to_owned()), ..below(key) };
            let rated = key.strip_suffix("_pass_rate").or(key.strip_prefix("pass_rate_"));
            if is_arm(key) {
                self.visit(value, &in_arm(key))?;
            } else if let Some(arm) = rated.filter(|arm| is_arm(arm) && object.get(arm).is_none()) {
                self.visit(&json!({"pass_rate": value}), &in_arm(arm))?;
            }
        }
        for key in LISTS.into_iter().filter(|key| object.get(key).is_some()) {
            let kept = self.runs.len();
            self.visit_list(&object[key], key, &below(key))?;
            // Two lists are two views of the same runs, so only the longer one stays.
            if self.runs.len() - kept > kept - before {
                self.runs.drain(before..kept);
            } else {
                self.runs.truncate(kept);
            }
            if key == RUNS && self.runs.len() > before {
                break;
            }
        }
        Ok(())
    }

    /// Visits a list, or an object whose keys are arms or else tasks.
    fn visit_list(&mut self, list: &Value, key: &str, enclosing: &Enclosing) -> Result<()> {
        if list.is_array() || list.fields().any(|(key, _)| is_arm(key)) {
            return self.visit(list, enclosing);
        }
        for (task, value) in list.fields().filter(|_| !key.starts_with("config")) {
            let place = format!("{}{task}.", enclosing.place);
            self.visit(
                value,
                &Enclosing { id: Some(task.to_owned()), place, ..enclosing.clone() },
            )?;
        }
        Ok(())
    }

    fn add_run(&mut self, run: &Value, id: &str, arm: &str, enclosing: &Enclosing) -> Result<()> {
        let title = enclosing.title.clone().unwrap_or_else(|| match id.parse::<u64>() {
            Ok(_) => format!("eval-{id}"),
            Err(_) => id.to_owned(),
        });

        let model = enclosing.model.as_deref().or(self.model.as_deref());
        let record = Record::new(model, id, enclosing.trial, arm, Grade::Ungraded);
        let record = grade::apply(record, run, &enclosing.place)?;
        self.runs.push((vec![id.to_owned(), title], record.of_study(self.study.clone())));
        Ok(())
    }

    /// Keeps the first figure that is given for an arm.
    fn add_summary(&mut self, object: &Value, arm: &str) {
        let mean = |key: &&str| grade::rate(&object[key]).or(grade::rate(&object[key]["mean"]));
        let is_new = self.summaries.iter().all(|summary| summary.arm != arm);
        if let Some(value) = MEANS.iter().find_map(mean).filter(|_| is_new) {
            let value = if value > 1.0 { value / 100.0 } else { value };
            self.summaries.push(Summary { arm: arm.into(), metric: metric::SCORE.into(), value });
        }
    }
}

impl Enclosing {
    /// Adds what an object's own fields say. A plain `id` or `name` counts only in a list.
    fn described_by(mut self, object: &Value, is_listed: bool) -> Self {
        let field = |keys: &[&str]| keys.iter().find_map(|key| object[key].label());
        let name = field(&["name"]).filter(|_| is_listed);
        let names_arm = name.as_deref().is_some_and(is_arm);
        let stated = field(&["config", "variant", "condition", "run_type", "mode"]);
        self.arm = (self.arm.or(field(&["configuration"])))
            .or(stated.filter(|arm| is_arm(arm)))
            .or(name.clone().filter(|_| names_arm));
        if self.id.is_none() && self.title.is_none() {
            // The items of `configurations` are arms, whatever their names, and tasks lie below them.
            let is_configuration =
                self.place.starts_with("config") && self.place.matches('[').count() == 1;
            let is_task = is_listed && !names_arm && !is_configuration;
            self.id = field(&["eval_id", "case_id", "task_id", "scenario_id"])
                .or(field(&["id"]).filter(|_| is_task));
            self.title = field(&["eval_name", "eval", "case"]).or(name.filter(|_| is_task));
        }
        let trial = ["run_number", "run_index"].iter().find_map(|key| json::trial(&object[key]));
        self.trial = trial.or(self.trial);
        self.model = field(&["model"]).or(self.model);
        self
    }
}
