//! What `test --all` shows before and after its studies.

use serde_json::{Value, json};

use crate::base::text::one_line;
use crate::error::{Exit, Result};
use crate::receipt::standing::{ModelStanding, ModelState};
use crate::receipt::verdict::Verdict;
use crate::receipt::verdict::figures::dollars;
use crate::report::terminal::{self, BAD, CAUTION, GOOD, STRONG, Table, paint};
use crate::rule::decision::Decision;
use crate::study::test::batch::Batch;

pub fn proposal(batch: &Batch, models: &[String], spent_usd: f64) -> String {
    let mut table = Table::new(["skill", "study", ""]);
    for entry in &batch.entries {
        let (study, note) = match &entry.test {
            Ok(test) if test.is_decided => (test.study.to_string(), "done".to_owned()),
            Ok(test) => {
                let full =
                    test.full_because.as_ref().map(|why| format!("a full study, since {why}"));
                (test.study.to_string(), full.unwrap_or_default())
            }
            Err(error) => (String::new(), format!("cannot be retested: {error}")),
        };
        table.row([one_line(&entry.skill), study, one_line(&note)]);
    }
    let spends = match batch.budget_usd {
        Some(usd) if spent_usd > 0.0 => {
            format!(
                "{} at most in all, of which {} is spent",
                dollars(Some(usd)),
                dollars(Some(spent_usd))
            )
        }
        Some(usd) => format!("{} at most in all", dollars(Some(usd))),
        None => "up to each claim's own budget, if it has one: `--budget USD` caps them all".into(),
    };
    let title = match models {
        [] => "To retest on the changed tasks".to_owned(),
        _ => format!("To retest on {}", one_line(&models.join(", "))),
    };
    format!("{}\n{table}\nThis spends {spends}.", paint(STRONG, title))
}

/// One line for each skill and model. `outcomes` has one item for each of the batch's entries.
pub fn results(batch: &Batch, outcomes: &[Result<Verdict>]) -> String {
    let mut lines = Vec::new();
    for (entry, outcome) in batch.entries.iter().zip(outcomes) {
        let label = format!("  {}: ", paint(STRONG, one_line(&entry.skill)));
        match outcome {
            Ok(verdict) => lines.extend(ModelStanding::all(verdict).iter().map(|standing| {
                let style = match standing.state {
                    ModelState::Works => GOOD,
                    ModelState::NotShown => CAUTION,
                    ModelState::RuledOut | ModelState::NeedsNoHelp => BAD,
                };
                format!("{label}{}", paint(style, one_line(&standing.to_string())))
            })),
            Err(error) if error.exit == Exit::Incomplete => {
                lines.push(format!("{label}not finished"))
            }
            Err(error) => lines.push(terminal::wrap(&label, &one_line(&error.to_string()))),
        }
    }
    lines.join("\n")
}

pub fn to_json(batch: &Batch, outcomes: &[Result<Verdict>], spent_usd: f64) -> Value {
    let skills = batch.entries.iter().zip(outcomes).map(|(entry, outcome)| {
        json!({
            "skill": entry.skill,
            "study": entry.test.as_ref().ok().map(|test| &test.study),
            "verdict": outcome.as_ref().map_or(Decision::Incomplete, |verdict| verdict.decision),
            "models": outcome.as_ref().map(ModelStanding::all).unwrap_or_default(),
            "error": outcome.as_ref().err().map(ToString::to_string),
        })
    });
    json!({"skills": skills.collect::<Vec<_>>(), "budget_usd": batch.budget_usd, "spent_usd": spent_usd})
}
