//! `status`: each skill's label, and what to do next.

pub mod batch;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anstyle::Style;
use serde::Serialize;
use serde_json::{Value, json};

use super::publish::{self, Tone, claim};
use super::terminal::{self, BAD, CAUTION, FAINT, GOOD, STRONG, paint};
use crate::base::files::Digest;
use crate::base::text::one_line;
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::study::StudyName;
use crate::receipt::standing::{
    Label, ModelStanding, NextSteps, SkillState, StudyStanding, Survey, TaskOwner,
};

/// Longer groups are cut short, unless all is asked for.
const SKILLS_SHOWN: usize = 10;

/// A skill as `status` lists it.
#[derive(Debug, Serialize)]
pub struct Row {
    /// Its path below `skills/`, or else `path`.
    skill: String,
    /// Its path from the top of the repository.
    path: String,
    /// The digest that a waiver for this version must give.
    digest: Digest,
    label: Label,
    state: SkillState,
    /// The study that gives the label.
    study: Option<StudyName>,
    claim: Option<String>,
    tasks: Option<TaskOwner>,
    caution: Option<&'static str>,
    detail: String,
    next: Option<String>,
    models: Vec<ModelStanding>,
}

/// Every gated skill, and each admitted one that is not there yet, most urgent first.
pub fn list(collection: &Collection, survey: &Survey) -> Result<Vec<Row>> {
    let steps = NextSteps::new(collection)?;
    let mut rows = Vec::new();
    for skill in &survey.skills {
        if let Some(gated) = &skill.gated {
            let study = skill.study.as_deref();
            rows.push(Row {
                skill: skill.name.clone(),
                path: gated.path.clone(),
                digest: gated.digest,
                label: skill.label,
                state: skill.state,
                study: study.map(|study| study.name().clone()),
                claim: study.and_then(claim::sentence),
                tasks: study.map(|study| study.tasks),
                caution: skill.evidence().and_then(StudyStanding::caution),
                detail: skill.detail.clone(),
                next: steps.of(skill),
                models: skill.models.clone(),
            });
        }
        let Some(study) = skill.waiting() else { continue };
        let Some(lock) = study.lock() else { continue };
        let next = steps.add(lock);
        let mut detail = "not yet in the collection".to_owned();
        if next.is_none() {
            detail += &format!(
                "; restore the skill as it was registered, with what the study left out: {}",
                lock.skill.left_out.join(", ")
            );
        }
        let own_models = || study.results().map(ModelStanding::all).unwrap_or_default();
        rows.push(Row {
            skill: lock.skill.name.clone(),
            path: collection.repo()?.path_from_top(&NextSteps::place_of(lock)),
            digest: lock.skill.identity,
            label: study.label,
            state: SkillState::Ready,
            study: Some(study.name().clone()),
            claim: claim::sentence(study),
            tasks: Some(study.tasks),
            caution: study.caution(),
            detail,
            next,
            models: if skill.gated.is_none() { skill.models.clone() } else { own_models() },
        });
    }
    rows.sort_by(|a, b| (a.state, &a.skill).cmp(&(b.state, &b.skill)));
    Ok(rows)
}

/// Lists the skills by label, with the admitted last.
pub fn render(rows: &[Row], all: bool) -> String {
    if rows.is_empty() {
        return "There is no skill in the collection yet. `sugarpill test PATH` tests one.".into();
    }
    let mut sorted: Vec<&Row> = rows.iter().collect();
    sorted.sort_by_key(|row| Reverse(row.label));
    let groups = sorted.chunk_by(|a, b| a.label == b.label);
    let mut parts: Vec<String> = groups.map(|rows| group(rows, all)).collect();
    parts.push(publish::tally_of_skills(rows.iter().map(|row| row.label)));
    parts.join("\n\n")
}

pub fn to_json(rows: &[Row]) -> Value {
    let mut counts: BTreeMap<SkillState, usize> = BTreeMap::new();
    for row in rows {
        *counts.entry(row.state).or_default() += 1;
    }
    json!({"counts": counts, "skills": rows})
}

/// The colour of a label in a terminal.
pub fn style(label: Label) -> Style {
    match Tone::of(label) {
        Tone::Good => GOOD,
        Tone::Bad => BAD,
        Tone::Caution => CAUTION,
        Tone::Neutral => STRONG,
    }
}

fn group(rows: &[&Row], all: bool) -> String {
    let label = rows[0].label;
    let shown = if all { rows } else { &rows[..rows.len().min(SKILLS_SHOWN)] };
    let mut lines = vec![paint(style(label), format!("{} ({})", label.words(), rows.len()))];
    let field = |name: &str| format!("    {} ", paint(FAINT, format!("{name:6}")));
    for row in shown {
        let study = row.study.as_ref().map(|it| format!(" (study {it})")).unwrap_or_default();
        lines.push(format!("  {}{study}", paint(STRONG, one_line(&row.skill))));
        let detail = Some(row.detail.as_str()).filter(|detail| !detail.is_empty());
        lines.extend(
            detail.into_iter().chain(row.caution).map(|it| terminal::wrap("    ", &one_line(it))),
        );
        lines.extend(row.claim.as_ref().map(|it| terminal::wrap(&field("claim:"), &one_line(it))));
        // A command is never wrapped, so that it can be pasted.
        lines.extend(row.next.as_ref().map(|next| field("next:") + &one_line(next)));
    }
    if shown.len() < rows.len() {
        let more = rows.len() - shown.len();
        lines.push(paint(FAINT, format!("  and {more} more, which `--all` shows")));
    }
    lines.join("\n")
}
