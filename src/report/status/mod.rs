//! Each skill's standing.

pub mod batch;

use std::collections::BTreeMap;

use anstyle::Style;
use serde_json::{Value, json};

use super::terminal::{BAD, CAUTION, FAINT, GOOD, STRONG, paint};
use crate::base::text::{count, one_line};
use crate::receipt::status::{SkillState, SkillStatus};

/// Longer groups are cut short, unless all is asked for.
const SKILLS_SHOWN: usize = 10;

/// Lists the skills in groups. `statuses` must be sorted by state.
pub fn render(statuses: &[SkillStatus], all: bool) -> String {
    if statuses.is_empty() {
        return "There is no skill in the collection yet. `sugarpill test PATH` tests one.".into();
    }
    let groups: Vec<&[SkillStatus]> = statuses.chunk_by(|a, b| a.state == b.state).collect();
    let mut parts: Vec<String> = groups.iter().map(|skills| group(skills, all)).collect();
    let counts =
        groups.iter().map(|skills| format!("{} {}", skills.len(), words(skills[0].state).2));
    parts.push(format!(
        "{}: {}.",
        count(statuses.len(), "skill"),
        counts.collect::<Vec<_>>().join(", ")
    ));
    parts.join("\n\n")
}

pub fn to_json(statuses: &[SkillStatus]) -> Value {
    let mut counts: BTreeMap<SkillState, usize> = BTreeMap::new();
    for status in statuses {
        *counts.entry(status.state).or_default() += 1;
    }
    json!({"counts": counts, "skills": statuses})
}

fn group(skills: &[SkillStatus], all: bool) -> String {
    let (style, title, _) = words(skills[0].state);
    let shown = if all { skills } else { &skills[..skills.len().min(SKILLS_SHOWN)] };
    let mut lines = vec![paint(style, format!("{title} ({})", skills.len()))];
    for SkillStatus { skill, study, detail, next, .. } in shown {
        let study = study.as_ref().map(|study| format!(" (study {study})")).unwrap_or_default();
        lines.push(format!("  {}: {}{study}", paint(STRONG, one_line(skill)), one_line(detail)));
        lines.extend(
            next.as_ref().map(|next| format!("    {} {}", paint(FAINT, "next:"), one_line(next))),
        );
    }
    if shown.len() < skills.len() {
        lines.push(paint(
            FAINT,
            format!("  and {} more, which `--all` shows", skills.len() - shown.len()),
        ));
    }
    lines.join("\n")
}

/// A state's style, its heading, and its words in the count.
fn words(state: SkillState) -> (Style, &'static str, &'static str) {
    match state {
        SkillState::Invalid => (BAD, "Invalid", "invalid"),
        SkillState::Retire => (BAD, "Can be retired", "to retire"),
        SkillState::Rejected => (BAD, "Rejected", "rejected"),
        SkillState::NoReceipt => (BAD, "No receipt", "with no receipt"),
        SkillState::Stale => (CAUTION, "Stale receipt", "stale"),
        SkillState::OtherModels => {
            (CAUTION, "Not tested on the policy's models", "on other models")
        }
        SkillState::RetireOnModel => {
            (CAUTION, "Can be retired on some models", "to retire on some models")
        }
        SkillState::NotShown => {
            (CAUTION, "Not shown to work on every model", "not shown on every model")
        }
        SkillState::Unfinished => (CAUTION, "Being studied", "being studied"),
        SkillState::Waived => (CAUTION, "Waived", "waived"),
        SkillState::Untested => (CAUTION, "Untested", "untested"),
        SkillState::Edited => (CAUTION, "Admitted, edited since", "edited since"),
        SkillState::Ready => (GOOD, "Admitted, and not yet in skills/", "ready to add"),
        SkillState::Admitted => (GOOD, "Admitted", "admitted"),
    }
}
