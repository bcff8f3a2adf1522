//! `gate` in a terminal, and the sentences that its GitHub summary shares.

use super::{paragraphs, verify};
use crate::base::text::{count, one_line};
use crate::format::collection::POLICY;
use crate::format::study::StudyName;
use crate::format::trial::PREVIOUS;
use crate::receipt::gate::{ChangeKind, Gate, Ruling, SkillCheck, StudyCheck};
use crate::receipt::standing::TaskOwner;
use crate::receipt::verdict::{ArmResult, Purpose, figures};
use crate::report::status;
use crate::report::terminal::{self, BAD, CAUTION, FAINT, GOOD, STRONG, paint};

pub fn render(gate: &Gate) -> String {
    let mut sections: Vec<Vec<String>> =
        gate.studies.iter().map(study).chain(gate.skills.iter().map(skill)).collect();
    if let Some(block) = waivers(gate) {
        let advice = terminal::wrap("", &format!("{WAIVER_ADVICE} {POLICY}:"));
        let lines = block.iter().map(|line| paint(FAINT, line));
        sections.push([paint(FAINT, advice)].into_iter().chain(lines).collect());
    }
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
    let mut lines = vec![verify::headline(&check.receipt, &outcome(check))];
    if let Some(lock) = &check.receipt.lock {
        lines.push(fact("claim:", &lock.terms.claim));
        lines.extend(facts(check).iter().map(|(label, text)| fact(&format!("{label}:"), text)));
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

/// What a study came to, in the words of its label.
pub fn outcome(check: &StudyCheck) -> String {
    verify::outcome(&check.receipt, check.label)
}

fn skill(check: &SkillCheck) -> Vec<String> {
    let (word, grounds) = ruling(check);
    let style = match check.ruling {
        Ruling::Refused { .. } => BAD,
        Ruling::Waived { .. } => CAUTION,
        _ => status::style(check.label),
    };
    let name = paint(STRONG, one_line(place(check)));
    let mut lines =
        vec![format!("{} {name}  {}", paint(style, format!("{word:<10}")), one_line(&grounds))];
    match &check.ruling {
        Ruling::Refused { reasons } => lines.extend(paragraphs("fault", BAD, reasons)),
        Ruling::Advised { reasons } => lines.extend(paragraphs("advice", CAUTION, reasons)),
        Ruling::Edited { edit, .. } => lines.extend(edit.diff.lines().map(|line| {
            let style = if line.starts_with('+') {
                GOOD
            } else if line.starts_with('-') {
                BAD
            } else {
                FAINT
            };
            format!("  {}", paint(style, one_line(line)))
        })),
        _ => {}
    }
    lines
}

/// A skill's path from the top of the repository.
pub fn place(check: &SkillCheck) -> &str {
    if check.path.is_empty() { "." } else { &check.path }
}

pub const WAIVER_ADVICE: &str = "To let a skill in untested, a maintainer adds `--waive PATH --reason TEXT` \
                                 to this check, or first merges its entry, with a reason, into";

/// The lines of a `waivers` block for the policy, with an entry for each refused skill.
pub fn waivers(gate: &Gate) -> Option<Vec<String>> {
    let refused = gate.skills.iter().filter(|skill| matches!(skill.ruling, Ruling::Refused { .. }));
    let entry = |skill: &SkillCheck| {
        let name = one_line(&serde_json::json!(skill.name).to_string());
        [
            format!("  - skill: {name}"),
            format!("    digest: {}", skill.digest),
            "    reason:".into(),
        ]
    };
    let lines: Vec<String> =
        ["waivers:".to_owned()].into_iter().chain(refused.flat_map(entry)).collect();
    (lines.len() > 1).then_some(lines)
}

/// A word or two, and what they rest on.
pub fn ruling(check: &SkillCheck) -> (String, String) {
    let mut change = match (&check.moved_from, check.change) {
        (Some(from), ChangeKind::Moved) => format!("moved from {from}"),
        (Some(from), _) => format!("moved from {from} and changed"),
        (None, ChangeKind::Replaced) => "mostly replaced".to_owned(),
        (None, kind) => kind.to_string(),
    };
    change += if check.is_committed { "" } else { " in the working tree" };
    let label = check.label.words();
    let (word, grounds) = match &check.ruling {
        Ruling::Admitted { study } => (label, format!("{change}, with the receipt of {study}")),
        Ruling::Edited { study, edit } => {
            let words = count(edit.words, "word");
            let grounds = format!("{change}, and is {words} from what {study} tested");
            return (format!("{label}, edited since"), grounds);
        }
        Ruling::Moved => (label, change),
        Ruling::Waived { reason } => ("waived", format!("{change}, with no receipt: {reason}")),
        Ruling::Untested { is_listed: true } => {
            (label, format!("{change}, and listed as older than the gate"))
        }
        Ruling::Untested { .. } => (label, format!("{change}, and has no admission to lose")),
        Ruling::Advised { .. } => {
            (label, format!("{change}, and passes since the policy only advises"))
        }
        Ruling::Refused { .. } => ("refused", change),
    };
    (word.to_owned(), grounds)
}

/// What a reviewer needs to judge a study, each with its label.
pub fn facts(check: &StudyCheck) -> Vec<(&'static str, String)> {
    let Some(lock) = &check.receipt.lock else { return Vec::new() };
    let (terms, verdict) = (&lock.terms, check.judged.as_ref().filter(|it| it.runs.graded > 0));
    let (tasks, trials) =
        (count(lock.suite.tasks.len(), "task"), count(terms.trials as usize, "trial"));
    let (kind, models) = (terms.agent.kind(), terms.agent.models.join(", "));
    let agent = match kind.is_shell_line() {
        true => format!("a shell command, which its claim calls {models}"),
        false => format!("{kind}, with {models}"),
    };
    let whose = match check.tasks {
        TaskOwner::Collection => "the collection's",
        TaskOwner::Described => "the collection's, with drafts from the description alone",
        TaskOwner::Author => "the author's",
        TaskOwner::Drafted => "drafted, perhaps with the skill in view",
    };
    let mut facts = vec![
        ("agent", format!("{agent}, in up to {trials}")),
        ("tasks", format!("{tasks} of {}, {whose}", terms.tasks)),
    ];
    let on_model = |model: &str| {
        if terms.agent.models.len() > 1 { format!(" on {model}") } else { String::new() }
    };
    for primary in &terms.rule.primary {
        facts.push((
            "metric",
            format!(
                "`{}` must {} by {}",
                primary.metric, primary.direction, primary.minimum_effect
            ),
        ));
        let comparisons =
            verdict.into_iter().flat_map(|verdict| &verdict.comparisons).filter(|it| {
                it.role == Purpose::Primary || (it.role == Purpose::Guard && it.control == PREVIOUS)
            });
        facts.extend(comparisons.filter(|it| it.metric == primary.metric).map(|it| {
            let (effect, level) =
                (figures::estimate(it.scale, &it.effect), figures::confidence(it.level));
            let interval = figures::interval(it.scale, &it.effect);
            (
                "effect",
                format!(
                    "{effect} against {}{}, {level} interval {interval}",
                    it.control,
                    on_model(&it.model)
                ),
            )
        }));
    }
    if let Some(verdict) = verdict {
        let by_arm = |figure: &dyn Fn(&ArmResult) -> Option<String>| {
            let arm =
                |it: &ArmResult| Some(format!("{}{} {}", it.arm, on_model(&it.model), figure(it)?));
            verdict.arms.iter().filter_map(arm).collect::<Vec<_>>().join(", ")
        };
        facts.push((
            "loaded",
            by_arm(&|arm| arm.activation.as_ref().map(|it| format!("{}/{}", it.loaded, it.of))),
        ));
        facts.push(("void", by_arm(&|arm| Some(arm.voids.attempts.to_string()))));
    }
    facts.push(("terms", check.terms.join("; ")));
    facts.push(("attempt", attempts(check)));
    facts.retain(|(_, text)| !text.is_empty());
    facts
}

pub fn attempts(check: &StudyCheck) -> String {
    let names = |studies: &[StudyName]| {
        studies.iter().map(StudyName::as_str).collect::<Vec<_>>().join(", ")
    };
    let mut sentence = match check.attempts.earlier.as_slice() {
        [] => format!("{}, with no earlier attempts", check.attempts.number),
        earlier => {
            format!("{}, after the earlier attempts {}", check.attempts.number, names(earlier))
        }
    };
    if let Some(lock) =
        check.receipt.lock.as_ref().filter(|lock| lock.attempt != check.attempts.number)
    {
        sentence += &format!(
            ". Its lock says {}, so it was judged again at the stricter level",
            lock.attempt
        );
    }
    if !check.attempts.others.is_empty() {
        sentence += &format!(". Other studies of this skill: {}", names(&check.attempts.others));
    }
    sentence
}

pub fn conclusion(gate: &Gate) -> String {
    let refused =
        gate.skills.iter().filter(|skill| matches!(skill.ruling, Ruling::Refused { .. })).count();
    let advised =
        gate.skills.iter().filter(|it| matches!(it.ruling, Ruling::Advised { .. })).count();
    match (gate.passed, gate.skills.len(), refused) {
        (true, 0, _) => {
            format!("The gate passes: no skill was added or changed since {}.", gate.base)
        }
        (true, ..) if advised > 0 => {
            format!(
                "The gate passes, since the policy only advises: {} would need a study.",
                count(advised, "skill")
            )
        }
        (true, ..) => format!("The gate passes: {}.", grounds_of_entry(&gate.skills)),
        (false, _, 0) => {
            "The gate fails: this change has faults that may not be merged.".to_owned()
        }
        (false, _, refused) => {
            format!("The gate fails: {} may not enter.", count(refused, "skill"))
        }
    }
}

/// How many skills enter on each kind of ground.
fn grounds_of_entry(skills: &[SkillCheck]) -> String {
    let mut tally: Vec<(String, usize)> = Vec::new();
    for skill in skills {
        let label = skill.label.words();
        let ground = match skill.ruling {
            Ruling::Admitted { .. } => format!("with a receipt ({label})"),
            Ruling::Edited { .. } => format!("edited since it was tested ({label})"),
            Ruling::Moved => "moved".to_owned(),
            Ruling::Waived { .. } => "waived, with no receipt".to_owned(),
            _ => "changed, with no receipt".to_owned(),
        };
        match tally.iter_mut().find(|(known, _)| *known == ground) {
            Some((_, number)) => *number += 1,
            None => tally.push((ground, 1)),
        }
    }
    let parts =
        tally.iter().map(|(ground, number)| format!("{} {ground}", count(*number, "skill")));
    parts.collect::<Vec<_>>().join("; ")
}
