//! `gate` in a terminal, and the sentences that its GitHub summary shares.

use std::collections::BTreeMap;

use super::{paragraphs, verify};
use crate::base::files::Digest;
use crate::base::text::{count, one_line};
use crate::format::collection::{POLICY, SKILLS};
use crate::format::study::StudyName;
use crate::report::terminal::{self, BAD, CAUTION, FAINT, GOOD, STRONG, paint};
use crate::workflow::gate::{Gate, Ruling, SkillCheck, StudyCheck};

pub fn render(gate: &Gate) -> String {
    let mut sections: Vec<Vec<String>> =
        gate.studies.iter().map(study).chain(gate.skills.iter().map(skill)).collect();
    sections.push(
        [paragraphs("fault", BAD, &gate.faults), paragraphs("warning", CAUTION, &gate.warnings)]
            .concat(),
    );
    sections.push(vec![paint(if gate.passed { GOOD } else { BAD }, one_line(&conclusion(gate)))]);
    sections
        .iter()
        .filter(|lines| !lines.is_empty())
        .map(|lines| lines.join("\n"))
        .collect::<Vec<_>>()
        .join("\n\n")
}

fn study(check: &StudyCheck) -> Vec<String> {
    let fact = |label: &str, text: &str| {
        terminal::wrap(&format!("  {} ", paint(STRONG, label)), &one_line(text))
    };
    let mut lines = vec![verify::headline(&check.receipt)];
    if let Some(lock) = &check.receipt.lock {
        lines.push(fact("claim:", &lock.terms.claim));
        lines.push(fact("attempt:", &attempts(check)));
    }
    if !check.controlled.is_empty() {
        lines.push(format!("  {}", paint(STRONG, "the contributor controlled:")));
        lines.extend(check.controlled.iter().map(|item| terminal::wrap("    - ", &one_line(item))));
    }
    lines.extend(paragraphs("fault", BAD, &check.blocking));
    lines.extend(paragraphs("cannot admit", CAUTION, &check.unmet));
    lines.extend(verify::remarks(&check.receipt));
    lines
}

fn skill(check: &SkillCheck) -> Vec<String> {
    let (word, grounds) = ruling(check);
    let style = match check.ruling {
        Ruling::Admitted { .. } => GOOD,
        Ruling::Waived { .. } | Ruling::Untested => CAUTION,
        Ruling::Refused { .. } => BAD,
    };
    let name = paint(STRONG, one_line(&format!("{SKILLS}/{}", check.name)));
    let mut lines =
        vec![format!("{} {name}  {}", paint(style, format!("{word:<10}")), one_line(&grounds))];
    if let Ruling::Refused { reasons } = &check.ruling {
        lines.extend(paragraphs("fault", BAD, reasons));
        lines.push(paint(FAINT, format!("  {WAIVER_ADVICE} {POLICY}:")));
        lines.extend(
            waiver(check).lines().map(|line| paint(FAINT, format!("    {}", one_line(line)))),
        );
    }
    lines
}

pub const WAIVER_ADVICE: &str =
    "To let it in untested, a maintainer first merges this, with a reason, into";

/// An entry for the policy's `waivers`.
pub fn waiver(check: &SkillCheck) -> String {
    format!(
        "waivers:\n  - skill: {}\n    digest: {}\n    reason:",
        serde_json::Value::from(check.name.as_str()),
        check.digest
    )
}

/// One word, and what it rests on.
pub fn ruling(check: &SkillCheck) -> (&'static str, String) {
    let change = format!(
        "{}{}",
        if check.is_new { "added" } else { "changed" },
        if check.is_committed { "" } else { " in the working tree" }
    );
    match &check.ruling {
        Ruling::Admitted { study } => {
            ("admitted", format!("{change}, with the receipt of {study}"))
        }
        Ruling::Waived { reason } => ("waived", format!("{change}, with no receipt: {reason}")),
        Ruling::Untested => ("untested", format!("{change}, and listed as older than the gate")),
        Ruling::Refused { .. } => ("refused", change),
    }
}

pub fn attempts(check: &StudyCheck) -> String {
    let names = |studies: &[StudyName]| {
        studies.iter().map(StudyName::as_str).collect::<Vec<_>>().join(", ")
    };
    let mut sentence = match check.earlier_attempts.as_slice() {
        [] => format!("{}, with no earlier attempts", check.attempt),
        earlier => format!("{}, after the earlier attempts {}", check.attempt, names(earlier)),
    };
    if let Some(lock) = check.receipt.lock.as_ref().filter(|lock| lock.attempt != check.attempt) {
        sentence += &format!(
            ". Its lock says {}, so it was judged again at the stricter level",
            lock.attempt
        );
    }
    if !check.other_studies.is_empty() {
        sentence += &format!(". Other studies of this skill: {}", names(&check.other_studies));
    }
    sentence
}

pub fn conclusion(gate: &Gate) -> String {
    let refused =
        gate.skills.iter().filter(|skill| matches!(skill.ruling, Ruling::Refused { .. })).count();
    match (gate.passed, gate.skills.len(), refused) {
        (true, 0, _) => {
            format!("The gate passes: no skill was added or changed since {}.", gate.base)
        }
        (true, skills, _) => format!("The gate passes: {} may enter.", count(skills, "skill")),
        (false, _, 0) => {
            "The gate fails: this change has faults that may not be merged.".to_owned()
        }
        (false, _, refused) => {
            format!("The gate fails: {} may not enter.", count(refused, "skill"))
        }
    }
}

/// The policy's `untested:` block.
pub fn untested(skills: &BTreeMap<String, Digest>) -> String {
    serde_yaml::to_string(&BTreeMap::from([("untested", skills)]))
        .expect("names and digests are strings")
}
