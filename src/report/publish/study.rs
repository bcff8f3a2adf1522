//! Each study as it is published: its receipt, and the word that it goes by.

use std::collections::BTreeMap;

use super::document::Tone;
use super::exempt::Exempt;
use super::{RECEIPTS, page_path};
use crate::collection::Collection;
use crate::error::Result;
use crate::files;
use crate::git::Repo;
use crate::history::History;
use crate::study::{Lock, StudyName};
use crate::text::{count, keywords};
use crate::verdict::{Decision, Reason, Verdict, figures};
use crate::verify::{self, Options, Promise, Receipt, Standing, Verifier};

keywords! {
    /// In the order in which studies are listed.
    pub enum Label {
        Admitted = "admitted",
        /// An audit whose claim held, which admits nothing.
        Upheld = "upheld",
        Rejected = "rejected",
        Stale = "stale",
        Unfinished = "unfinished",
        Withdrawn = "withdrawn",
        Invalid = "invalid",
    }
}

impl Label {
    pub fn tone(self) -> Tone {
        match self {
            Self::Admitted | Self::Upheld => Tone::Good,
            Self::Rejected | Self::Invalid => Tone::Bad,
            Self::Stale => Tone::Caution,
            Self::Unfinished | Self::Withdrawn => Tone::Neutral,
        }
    }
}

/// What a receipt page's first line records, since a shallow clone may be unable to find it again.
const UNSOUND: &str = "<!-- Written by `sugarpill report`, for a study that fails `verify`. -->";
const STALE_SKILL: &str = "<!-- Written by `sugarpill report`, for a skill that has changed. -->";
const OUTCOUNTED: &str =
    "<!-- Written by `sugarpill report`, for a study that fails at its true attempt number. -->";
const SOUND: &str = "<!-- Written by `sugarpill report` from the raw logs. -->";
pub const PAGE_HEADERS: [&str; 4] = [SOUND, STALE_SKILL, OUTCOUNTED, UNSOUND];

pub struct Survey {
    /// By label, then by name.
    pub studies: Vec<Study>,
    pub(super) exempt: Exempt,
    /// The history is cut off, so what only it can show was taken from the receipt pages.
    pub is_shallow: bool,
}

impl Survey {
    pub fn of(collection: &Collection) -> Result<Self> {
        let repo = Repo::open(collection.root())?;
        let (history, options) = (History::read(&repo)?, Options::default());
        let verifier = Verifier::new(collection, &history, &options);
        let is_shallow = repo.git.is_shallow();
        let published = if is_shallow { page_headers(collection)? } else { BTreeMap::new() };
        let mut names = verifier.studies()?;
        // A deleted study leaves no other trace in a shallow clone.
        let unsound = published.iter().filter(|(_, header)| **header == UNSOUND);
        names.extend(unsound.map(|(name, _)| name.clone()));
        names.sort();
        names.dedup();
        let mut receipts = verifier.receipts(&names)?;
        if !is_shallow {
            verify::recount(&mut receipts, collection, &history)?;
        }
        let mut studies: Vec<Study> = (receipts.into_iter())
            .map(|receipt| Study::new(published.get(&receipt.study).copied(), receipt))
            .collect();
        studies.sort_by_key(|study| study.label);
        let exempt = Exempt::of(collection, &repo, &studies)?;
        Ok(Self { studies, exempt, is_shallow })
    }

    /// `3 studies: 1 admitted, 2 rejected.`
    pub fn tally(&self) -> String {
        let groups = self.studies.chunk_by(|a, b| a.label == b.label);
        let groups: Vec<String> =
            groups.map(|group| format!("{} {}", group.len(), group[0].label)).collect();
        match self.studies.len() {
            0 => "No study is registered yet.".into(),
            1 => format!("1 study: {}.", groups[0]),
            studies => format!("{studies} studies: {}.", groups.join(", ")),
        }
    }
}

/// The first line of each receipt page that `report` wrote.
pub fn page_headers(collection: &Collection) -> Result<BTreeMap<StudyName, &'static str>> {
    let names = files::names_in(&collection.path_inside(RECEIPTS)?)?;
    let studies = names.iter().filter_map(|name| name.strip_suffix(".md")?.parse().ok());
    let header = |study: StudyName| {
        let path = collection.path(page_path(&study));
        let page = path.is_file().then(|| files::read(&path).ok())??;
        Some((study, PAGE_HEADERS.into_iter().find(|line| page.starts_with(line.as_bytes()))?))
    };
    Ok(studies.filter_map(header).collect())
}

pub struct Study {
    /// Without a verdict unless its numbers may be published.
    pub receipt: Receipt,
    pub label: Label,
    pub skill_changed: bool,
    /// It passed at its lock's attempt number, and fails at its true one.
    pub is_outcounted: bool,
    is_unsound: bool,
}

impl Study {
    fn new(published: Option<&str>, mut receipt: Receipt) -> Self {
        let is_unsound = published == Some(UNSOUND)
            || (receipt.standing != Standing::Unfinished && receipt.verdict.is_none());
        let skill_changed = published == Some(STALE_SKILL)
            || receipt.stale.iter().any(|change| change.promise == Promise::Receipt);
        let is_outcounted = !is_unsound
            && receipt.retirement().is_none()
            && (published == Some(OUTCOUNTED) || receipt.fails_as_attempt.is_some());
        receipt.verdict.take_if(|_| is_unsound);
        let is_audit = receipt.lock.as_ref().is_some_and(|lock| lock.terms.is_audit());
        let label = match (receipt.standing, receipt.decision()) {
            (Standing::Withdrawn, _) => Label::Withdrawn,
            (Standing::Invalid, _) => Label::Invalid,
            _ if is_unsound => Label::Invalid,
            (_, None | Some(Decision::Incomplete)) => Label::Unfinished,
            _ if is_outcounted => Label::Rejected,
            (standing, _) if standing == Standing::Stale || skill_changed => Label::Stale,
            (_, Some(Decision::Reject)) => Label::Rejected,
            (_, Some(Decision::Admit)) if is_audit => Label::Upheld,
            (_, Some(Decision::Admit)) => Label::Admitted,
        };
        Self { receipt, label, skill_changed, is_outcounted, is_unsound }
    }

    pub fn name(&self) -> &StudyName {
        &self.receipt.study
    }

    pub fn lock(&self) -> Option<&Lock> {
        self.receipt.lock.as_ref()
    }

    /// The numbers, where there are any and they can be trusted.
    pub fn results(&self) -> Option<&Verdict> {
        self.receipt.verdict.as_ref().filter(|verdict| verdict.runs.graded > 0)
    }

    pub fn is_audit(&self) -> bool {
        self.lock().is_some_and(|lock| lock.terms.is_audit())
    }

    pub fn page_header(&self) -> &'static str {
        match (self.is_unsound, self.skill_changed) {
            (true, _) => UNSOUND,
            _ if self.is_outcounted => OUTCOUNTED,
            (_, true) => STALE_SKILL,
            _ => SOUND,
        }
    }

    /// `rejected`, or `audit: rejected`.
    pub fn headline(&self) -> String {
        format!("{}{}", if self.is_audit() { "audit: " } else { "" }, self.label)
    }

    /// The few words that go under the headline.
    pub fn qualifier(&self) -> Option<String> {
        let reasons = self.results().map_or(&[][..], |verdict| &verdict.reasons);
        let reasons: Vec<&str> = reasons.iter().copied().map(in_words).collect();
        let reasons = (!reasons.is_empty()).then(|| reasons.join("; "));
        let rejection = reasons.as_ref().map(|reasons| format!("was rejected: {reasons}"));
        match self.label {
            _ if self.is_outcounted => Some("fails once every earlier attempt is counted".into()),
            Label::Admitted | Label::Upheld | Label::Rejected => reasons,
            Label::Stale => Some(format!(
                "{}; {} changed since",
                rejection.as_deref().unwrap_or("its claim held"),
                if self.skill_changed { "the skill" } else { "its tasks" }
            )),
            Label::Withdrawn => rejection,
            Label::Unfinished => Some(self.results().map_or("no results yet".into(), |verdict| {
                format!("{} of {} so far", verdict.runs.graded, count(verdict.runs.planned, "run"))
            })),
            Label::Invalid => Some("fails `sugarpill verify`".into()),
        }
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
        if self.is_unsound {
            caveats.push(format!(
                "This study fails verification, so it has no verdict and none of its numbers are published. `sugarpill verify {}` says why.",
                self.name()
            ));
        }
        if self.is_outcounted {
            caveats.push(format!(
                "This study admits nothing. The verdict below is at the attempt number in its lock, and it fails at the stricter level of its true one, which `sugarpill verify {}` gives.",
                self.name()
            ));
        }
        if self.label == Label::Stale {
            let tasks = self.receipt.stale.iter().filter(|found| found.promise != Promise::Receipt);
            let tasks: Vec<&String> = tasks.filter_map(|found| found.path.as_ref()).collect();
            let mut changed = Vec::from_iter(self.skill_changed.then(|| "the skill".to_owned()));
            changed.extend((!tasks.is_empty()).then(|| figures::names(&tasks)));
            caveats.push(format!(
                "This receipt is stale, and admits nothing: {} changed after the study was registered. Its numbers speak of the registered bytes.",
                changed.join(", ")
            ));
        }
        if self.label == Label::Unfinished && self.results().is_none() {
            caveats.push("This study is registered, and has no results yet.".into());
        }
        caveats
    }
}

pub fn in_words(reason: Reason) -> &'static str {
    match reason {
        Reason::HoldoutText => "hidden tests seen",
        Reason::Harm => "makes things worse",
        Reason::AccuracyDrop => "costs accuracy",
        Reason::Regression => "worse than the previous version",
        Reason::Ceiling => "no room to improve",
        Reason::PlaceboExplains => "a placebo explains it",
        Reason::BelowMinimum => "effect too small",
        Reason::NoEffect => "no effect",
        Reason::Underpowered => "too little evidence",
    }
}
