//! How a study's status is shown: its colour, its caveats, and the skills that have no study.

use super::document::{Part, Table, Tone};
use crate::base::text::count;
use crate::receipt::survey::{Exempt, StudyStatus, SurveyedStudy};
use crate::receipt::verdict::figures;
use crate::receipt::verify::Promise;

impl StudyStatus {
    pub fn tone(self) -> Tone {
        match self {
            Self::Admitted | Self::Upheld => Tone::Good,
            Self::Rejected | Self::FailsRecount | Self::Invalid => Tone::Bad,
            Self::Stale => Tone::Caution,
            Self::Unfinished | Self::Withdrawn => Tone::Neutral,
        }
    }
}

impl SurveyedStudy {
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
        if self.fails_verify {
            caveats.push(format!(
                "This study fails verification, so it has no verdict and none of its numbers are published. `sugarpill verify {}` says why.",
                self.name()
            ));
        }
        if self.fails_recount {
            caveats.push(format!(
                "This study admits nothing. The verdict below is at the attempt number in its lock, and it fails at the stricter level of its true one, which `sugarpill verify {}` gives.",
                self.name()
            ));
        }
        if self.label == StudyStatus::Stale {
            let tasks = self.receipt.stale.iter().filter(|found| found.promise != Promise::Receipt);
            let tasks: Vec<&String> = tasks.filter_map(|found| found.path.as_ref()).collect();
            let mut changed = Vec::from_iter(self.skill_changed.then(|| "the skill".to_owned()));
            changed.extend((!tasks.is_empty()).then(|| figures::names(&tasks)));
            caveats.push(format!(
                "This receipt is stale, and admits nothing: {} changed after the study was registered. Its numbers speak of the registered bytes.",
                changed.join(", ")
            ));
        }
        if self.label == StudyStatus::Unfinished && self.results().is_none() {
            caveats.push("This study is registered, and has no results yet.".into());
        }
        caveats
    }
}

impl Exempt {
    pub fn parts(&self) -> Vec<Part> {
        let mut parts = Vec::new();
        if !self.waived.is_empty() {
            let skills = count(self.waived.len(), "skill");
            let table = Table::of(&self.waived)
                .text("Skill", |(name, _)| format!("`{name}`"))
                .text("Reason for the waiver", |(_, reason)| reason.clone());
            parts.push(Part::Paragraph(format!("{skills} waived, and let in with no receipt:")));
            parts.push(Part::Table(table.done()));
        }
        if !self.untested.is_empty() {
            let names: Vec<String> = self.untested.iter().map(|name| format!("`{name}`")).collect();
            parts.push(Part::Paragraph(format!(
                "{} untested, and older than the gate: {}.",
                count(names.len(), "skill"),
                names.join(", ")
            )));
        }
        parts
    }
}
