//! Each skill's standing.

mod assess;

pub use assess::{Standing, assess};

use std::collections::BTreeMap;

use anstyle::Style;
use serde_json::{Value, json};

use self::assess::State;
use super::terminal::{BAD, CAUTION, FAINT, GOOD, STRONG, paint};
use crate::text::{count, one_line};

/// Longer groups are cut short, unless all is asked for.
const SKILLS_SHOWN: usize = 10;

/// `standings` are sorted by state.
pub fn render(standings: &[Standing], all: bool) -> String {
    if standings.is_empty() {
        return "There is no skill in skills/ yet. `sugarpill new STUDY --skill PATH` starts a study of one.".into();
    }
    let groups: Vec<&[Standing]> = standings.chunk_by(|a, b| a.state == b.state).collect();
    let mut parts: Vec<String> = groups.iter().map(|skills| group(skills, all)).collect();
    let counts =
        groups.iter().map(|skills| format!("{} {}", skills.len(), words(skills[0].state).2));
    parts.push(format!(
        "{}: {}.",
        count(standings.len(), "skill"),
        counts.collect::<Vec<_>>().join(", ")
    ));
    parts.join("\n\n")
}

pub fn to_json(standings: &[Standing]) -> Value {
    let mut counts: BTreeMap<State, usize> = BTreeMap::new();
    for standing in standings {
        *counts.entry(standing.state).or_default() += 1;
    }
    json!({"counts": counts, "skills": standings})
}

fn group(skills: &[Standing], all: bool) -> String {
    let (style, title, _) = words(skills[0].state);
    let shown = if all { skills } else { &skills[..skills.len().min(SKILLS_SHOWN)] };
    let mut lines = vec![paint(style, format!("{title} ({})", skills.len()))];
    for Standing { skill, study, detail, next, .. } in shown {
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
fn words(state: State) -> (Style, &'static str, &'static str) {
    match state {
        State::Invalid => (BAD, "Invalid", "invalid"),
        State::Retire => (BAD, "Can be retired", "to retire"),
        State::Rejected => (BAD, "Rejected", "rejected"),
        State::NoReceipt => (BAD, "No receipt", "with no receipt"),
        State::Stale => (CAUTION, "Stale receipt", "stale"),
        State::OtherModels => (CAUTION, "Not tested on the policy's models", "on other models"),
        State::Unfinished => (CAUTION, "Being studied", "being studied"),
        State::Waived => (CAUTION, "Waived", "waived"),
        State::Untested => (CAUTION, "Untested", "untested"),
        State::Ready => (GOOD, "Admitted, and not yet in skills/", "ready to add"),
        State::Admitted => (GOOD, "Admitted", "admitted"),
    }
}
