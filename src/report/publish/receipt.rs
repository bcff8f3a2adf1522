//! What a study's receipt page says before and after its numbers.

use super::claim;
use super::document::{Line, Part, plain};
use super::standing::Caption;
use crate::base::text::count;
use crate::format::log::Archive;
use crate::format::study::Lock;
use crate::format::study::terms::SkillSource;
use crate::format::trial::ON;
use crate::receipt::standing::SkillStanding;
use crate::receipt::standing::StudyStanding;
use crate::receipt::verdict::{Verdict, figures};

/// The verdict in sentences, with its plot.
pub fn opening(study: &StudyStanding, skill: &SkillStanding) -> Vec<Part> {
    let mut parts = warnings(study, skill);
    parts.extend(
        claim::sentence(study)
            .map(|it| Part::Paragraph(format!("What had to hold: the agent {it}."))),
    );
    parts.extend(study.caution().map(|caution| Part::Warning(caution.into())));
    parts.extend(explanations(study));
    parts.extend(study.results().map(|_| Part::Plot));
    parts.extend(readings(study));
    parts
}

/// Why its verdict cannot be taken as it reads.
pub fn warnings(study: &StudyStanding, skill: &SkillStanding) -> Vec<Part> {
    let mut parts: Vec<Part> = study.caveats().into_iter().map(Part::Warning).collect();
    if study.label.lets_in() && !skill.label.lets_in() {
        let today = Caption::of_skill(skill).headline;
        parts.push(Part::Warning(format!("The skill as the collection has it today is {today}.")));
    }
    parts
}

pub fn explanations(study: &StudyStanding) -> Vec<Part> {
    let sentences = study.results().into_iter().flat_map(|verdict| &verdict.explanations);
    sentences.cloned().map(Part::Paragraph).collect()
}

/// What the claim said, before any run, that this outcome would mean.
pub fn readings(study: &StudyStanding) -> Vec<Part> {
    let registration = study.results().and_then(|verdict| verdict.registration.as_ref());
    let readings = registration.into_iter().flat_map(|study| &study.readings);
    readings
        .map(|it| Part::Paragraph(format!("Registered reading of `{}`: {}", it.outcome, it.text)))
        .collect()
}

/// What else a reader should know, and how to check it all.
pub fn closing(study: &StudyStanding) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut remarks = study.results().map(|verdict| verdict.remarks.clone()).unwrap_or_default();
    let blanked = study.receipt.withdrawal.iter().flat_map(|withdrawal| &withdrawal.blanked);
    remarks
        .extend(blanked.map(|(path, blanked)| format!("`{path}` was blanked: {}", blanked.reason)));
    if !remarks.is_empty() {
        parts.extend([Part::Heading("Worth knowing".into()), Part::List(remarks)]);
    }
    if let Some(lock) = study.lock() {
        parts.extend([Part::Heading("The study".into()), Part::Facts(facts(lock, study))]);
    }
    parts.push(Part::Paragraph(format!(
        "To check this receipt, run `sugarpill verify {}` in a clone. It needs no key and no network.",
        study.name()
    )));
    parts
}

fn facts(lock: &Lock, study: &StudyStanding) -> Vec<(&'static str, Line)> {
    let (terms, name) = (&lock.terms, &lock.study);
    let copy = lock.arm(ON).and_then(|arm| arm.folder.as_ref()).filter(|folder| !folder.withheld);
    let skill = plain(format!("{}, SHA-256 `{}`", lock.skill.name, lock.skill.identity.short()));
    let size = format!(
        "{}, {}",
        count(lock.suite.tasks.len(), "task"),
        count(terms.trials as usize, "trial")
    );
    let mut facts = vec![
        ("Claim", plain(name.claim_file()).linked(name.claim_file())),
        ("Lock", plain(format!("SHA-256 `{}`", lock.digest.short())).linked(name.lock_file())),
        ("Skill", Line { link: copy.map(|folder| folder.path.clone()), ..skill }),
    ];
    if let SkillSource::Audit(upstream) = &terms.skill {
        facts.push(("Licence", plain(upstream.licence.as_deref().unwrap_or("none recognised"))));
    }
    facts.extend([
        ("Placebos", plain(name.placebos_folder()).linked(name.placebos_folder())),
        (
            "Tasks",
            match &lock.suite.path {
                Some(suite) => plain(format!("{suite} ({size})")).linked(suite),
                None => plain(format!("a private suite ({size})")),
            },
        ),
        ("Agent", plain(format!("`{}`, with `{}` delivery", terms.agent.kind(), terms.delivery))),
        ("Ran on", plain(study.ran_on().unwrap_or_default())),
        (
            "Test",
            plain(format!(
                "alpha {}, attempt {}, each {} one unit",
                terms.rule.alpha, lock.attempt, terms.rule.unit
            )),
        ),
    ]);
    facts.extend(study.kind().map(|kind| ("Kind", plain(kind))));
    facts.extend(study.runners().map(|runners| ("Run by", plain(runners))));
    facts.retain(|(fact, _)| *fact != "Placebos" || copy.is_some());
    if let Some(Verdict { runs, look, registration, .. }) = study.results() {
        let mut counts = format!("{} of {} graded, {} void", runs.graded, runs.planned, runs.void);
        if look.stopped_early {
            counts += &format!(", stopped at look {} of {}", look.number, look.of);
        }
        let logs = if study.receipt.is_archived { Archive::file(name) } else { name.logs_folder() };
        let spent = figures::dollars(registration.as_ref().and_then(|study| study.spent_usd));
        facts.extend([("Runs", plain(counts).linked(logs)), ("Total cost", plain(spent))]);
    }
    facts
}
