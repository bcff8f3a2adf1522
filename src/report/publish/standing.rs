//! How a label is shown: its words, its colour and its caveats.

use serde::Serialize;

use super::document::{Cell, Part, Table, Tone, small, strong};
use crate::base::text::count;
use crate::receipt::standing::{Label, Lapse, SkillStanding, StudyStanding, Survey};
use crate::receipt::verdict::figures;
use crate::receipt::verify::Promise;

/// A label as a row, a badge or the top of a page shows it.
#[derive(Clone, Serialize)]
pub struct Caption {
    pub headline: String,
    pub tone: Tone,
    pub meaning: &'static str,
    pub detail: Option<String>,
    /// What a reader should know of the rule that admitted it.
    pub caution: Option<&'static str>,
}

impl Caption {
    pub fn of_study(study: &StudyStanding) -> Self {
        Self::new(study.label, study.is_audit(), study.detail(), Some(study))
    }

    pub fn of_skill(skill: &SkillStanding) -> Self {
        let detail = Some(skill.detail.clone()).filter(|detail| !detail.is_empty());
        Self::new(skill.label, skill.is_audit, detail, skill.study.as_deref())
    }

    pub fn new(
        label: Label,
        is_audit: bool,
        detail: Option<String>,
        study: Option<&StudyStanding>,
    ) -> Self {
        Self {
            headline: format!("{}{}", if is_audit { "audit: " } else { "" }, label.words()),
            tone: Tone::of(label),
            meaning: meaning(label),
            detail,
            caution: study.filter(|_| label.is_evidence()).and_then(StudyStanding::caution),
        }
    }

    pub fn cell(&self) -> Cell {
        let mut lines = vec![strong(&self.headline).toned(self.tone)];
        lines.extend(self.detail.as_ref().map(small));
        lines.extend(self.caution.map(small));
        lines
    }
}

/// What a label tells a reader who has never seen it.
pub fn meaning(label: Label) -> &'static str {
    match label {
        Label::Admitted => {
            "The claim held on independent tasks, in runs that a trusted machine signed."
        }
        Label::Followed => "The agent does what the skill says, which need not be better.",
        Label::SelfReported => {
            "The claim held, but no trusted machine signed the runs, so they could be invented."
        }
        Label::Upheld => {
            "The claim held for someone else's skill, which is not in this collection."
        }
        Label::Rejected => "The runs speak against the claim.",
        Label::NotShown => {
            "The claim is neither accepted nor ruled out. The effect may still be there."
        }
        Label::Stale => "It was tested, but the result no longer applies.",
        Label::Unfinished => "Runs are still due.",
        Label::Untested => "Nothing is known of whether it works.",
        Label::Withdrawn => "The study was taken back, and counts for nothing.",
        Label::Invalid => "Its evidence fails the checks, so none of its numbers is shown.",
    }
}

impl Tone {
    /// The colour of a label, wherever it is shown. Only an admission is green.
    pub fn of(label: Label) -> Self {
        match label {
            Label::Admitted => Self::Good,
            Label::Rejected | Label::Invalid => Self::Bad,
            Label::Followed | Label::SelfReported | Label::Upheld | Label::Stale => Self::Caution,
            Label::NotShown | Label::Unfinished | Label::Untested | Label::Withdrawn => {
                Self::Neutral
            }
        }
    }
}

/// `3 skills: 2 admitted, 1 rejected.`
pub fn tally_of_skills(labels: impl Iterator<Item = Label>) -> String {
    tally("skill", "skills", labels)
}

fn tally(one: &str, several: &str, labels: impl Iterator<Item = Label>) -> String {
    let mut labels: Vec<Label> = labels.collect();
    labels.sort();
    let groups = labels.chunk_by(|a, b| a == b);
    let groups: Vec<String> =
        groups.map(|alike| format!("{} {}", alike.len(), alike[0].words())).collect();
    let noun = if labels.len() == 1 { one } else { several };
    format!("{} {noun}: {}.", labels.len(), groups.join(", "))
}

/// `3 studies: 1 admitted, 2 rejected.`
pub fn tally_of_studies(survey: &Survey) -> String {
    if survey.studies.is_empty() {
        return "No study is registered yet.".into();
    }
    tally("study", "studies", survey.studies.iter().map(|study| study.label))
}

impl StudyStanding {
    /// Which attempt it was, and what it updates.
    pub fn kind(&self) -> Option<String> {
        let lock = self.lock()?;
        let update =
            lock.terms.updates.as_ref().map(|admitted| format!("update of `{admitted}`, "));
        Some(format!("{}attempt {}", update.unwrap_or_default(), lock.attempt))
    }

    /// Who signed its runs.
    pub fn runners(&self) -> Option<String> {
        Some(self.receipt.signatures.summary.clone()).filter(|summary| !summary.is_empty())
    }

    /// Why this study's verdict, if it has one, cannot be taken as it reads.
    pub fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if let Some(retired) = self.receipt.retirement() {
            caveats.push(format!(
                "This study was withdrawn. It admits nothing, and the reason given is: {}",
                retired.reason
            ));
        }
        // The faults themselves name commits, which a rebase changes.
        if self.marks.fails_verify {
            caveats.push(format!(
                "This study fails verification, so it has no verdict and none of its numbers are \
                 published. `sugarpill verify {}` says why.",
                self.name()
            ));
        }
        if self.marks.fails_recount {
            caveats.push(format!(
                "This study admits nothing. The verdict below is at the attempt number in its lock, \
                 and it fails at the stricter level of its true one, \
                 which `sugarpill verify {}` gives.",
                self.name()
            ));
        }
        if let Some(refusal) = self.refusals.first() {
            caveats.push(format!("This study admits nothing, though its claim held: {refusal}."));
        }
        if let Some(lapse) = self.lapse {
            let why = match lapse {
                Lapse::Overtaken => "a later study of the same claim speaks against it",
                Lapse::Removed => "its skill was removed from the collection",
            };
            caveats.push(format!("This receipt is stale, and admits nothing: {why}."));
        } else if self.label == Label::Stale {
            let tasks = self.receipt.stale.iter().filter(|found| found.promise != Promise::Receipt);
            let tasks: Vec<&String> = tasks.filter_map(|found| found.path.as_ref()).collect();
            let mut changed =
                Vec::from_iter(self.marks.skill_changed.then(|| "the skill".to_owned()));
            changed.extend((!tasks.is_empty()).then(|| figures::names(&tasks)));
            caveats.push(format!(
                "This receipt is stale, and admits nothing: {} changed after the study was \
                 registered. Its numbers speak of the registered bytes.",
                changed.join(", ")
            ));
        }
        if self.label == Label::Unfinished && self.results().is_none() {
            caveats.push("This study is registered, and has no results yet.".into());
        }
        caveats
    }
}

/// The skills of the collection that have no study, and the waivers.
pub fn without_receipts(survey: &Survey) -> Vec<Part> {
    let mut parts = Vec::new();
    let waived: Vec<_> = survey.skills.iter().filter(|skill| skill.waiver.is_some()).collect();
    if !waived.is_empty() {
        let skills = count(waived.len(), "skill");
        let table = Table::of(&waived)
            .text("Skill", |skill| format!("`{}`", skill.name))
            .maybe("Reason for the waiver", |skill| skill.waiver.clone());
        parts.push(Part::Paragraph(format!("{skills} waived, and let in with no receipt:")));
        parts.push(Part::Table(table.done()));
    }
    let unstudied = survey.skills.iter().filter(|it| it.studies.is_empty() && it.waiver.is_none());
    let untested = unstudied.filter(|skill| skill.label == Label::Untested);
    let names: Vec<String> = untested.map(|skill| format!("`{}`", skill.name)).collect();
    if !names.is_empty() {
        let skills = count(names.len(), "skill");
        parts.push(Part::Paragraph(format!("{skills} untested: {}.", names.join(", "))));
    }
    parts
}
