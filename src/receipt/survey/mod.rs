//! Each study as it is published: its receipt and its status.

mod exempt;
mod skills;

pub use exempt::Exempt;
pub use skills::{SkillStanding, SurveyedSkill};

pub use crate::receipt::verify::StudyStatus;

use std::collections::BTreeMap;

use crate::base::files;
use crate::base::text::count;
use crate::error::Result;
use crate::format::collection::{Collection, RECEIPTS};
use crate::format::study::{Lock, StudyName};
use crate::history::order::History;
use crate::receipt::verdict::Verdict;
use crate::receipt::verify::{Options, Promise, Receipt, Standing, Verifier};
use crate::rule::decision::Reason;

// A receipt page's first line records what only the history shows, for the sake of shallow clones.
const FAILS_VERIFY: &str =
    "<!-- Written by `sugarpill report`, for a study that fails `verify`. -->";
const STALE_SKILL: &str = "<!-- Written by `sugarpill report`, for a skill that has changed. -->";
const FAILS_RECOUNT: &str =
    "<!-- Written by `sugarpill report`, for a study that fails at its true attempt number. -->";
const SOUND: &str = "<!-- Written by `sugarpill report` from the raw logs. -->";
pub const PAGE_HEADERS: [&str; 4] = [SOUND, STALE_SKILL, FAILS_RECOUNT, FAILS_VERIFY];

pub struct Survey {
    /// By label, then by name.
    pub studies: Vec<SurveyedStudy>,
    /// Every gated skill, by path.
    pub skills: Vec<SurveyedSkill>,
    pub exempt: Exempt,
    /// The history is cut off, so what only it can show was taken from the receipt pages.
    pub is_shallow: bool,
}

impl Survey {
    pub fn of(collection: &Collection) -> Result<Self> {
        let repo = collection.repo()?;
        let (history, options) = (History::read(&repo)?, Options::default());
        let verifier = Verifier::new(collection, &history, &options);
        let is_shallow = repo.git.is_shallow();
        let published = if is_shallow { page_headers(collection)? } else { BTreeMap::new() };
        let mut names = verifier.studies()?;
        // A deleted study leaves no other trace in a shallow clone.
        let unsound = published.iter().filter(|(_, header)| **header == FAILS_VERIFY);
        names.extend(unsound.map(|(name, _)| name.clone()));
        names.sort();
        names.dedup();
        let mut receipts = verifier.receipts(&names)?;
        if !is_shallow {
            verifier.recount(&mut receipts)?;
        }
        let mut studies: Vec<SurveyedStudy> = (receipts.into_iter())
            .map(|receipt| SurveyedStudy::new(published.get(&receipt.study).copied(), receipt))
            .collect();
        studies.sort_by_key(|study| study.label);
        let skills = skills::survey(collection, &repo, &studies)?;
        Ok(Self { studies, exempt: Exempt::of(&skills), skills, is_shallow })
    }

    /// The studies that speak of the collection's own skills: no audit, and none that is withdrawn.
    pub fn oldest_first(&self) -> Vec<(&SurveyedStudy, &Lock)> {
        let mut studies: Vec<_> = (self.studies.iter())
            .filter(|study| !study.is_audit() && study.label != StudyStatus::Withdrawn)
            .filter_map(|study| Some((study, study.lock()?)))
            .collect();
        // In a shallow clone all share one commit, so the attempt number decides.
        studies.sort_by_key(|(study, lock)| (study.receipt.commits.registered, lock.attempt));
        studies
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

/// The first line of each receipt page that `report` wrote, or that wears its badge as if it had.
pub fn page_headers(collection: &Collection) -> Result<BTreeMap<StudyName, &'static str>> {
    let names = files::names_in(&collection.path_inside(RECEIPTS)?)?;
    let studies = names.iter().filter_map(|name| name.strip_suffix(".md")?.parse().ok());
    let header = |study: StudyName| {
        let path = collection.path(study.receipt_page());
        let page = path.is_file().then(|| files::read(&path).ok())??;
        let header = PAGE_HEADERS.into_iter().find(|line| page.starts_with(line.as_bytes()));
        let has_badge = String::from_utf8_lossy(&page).contains("![sugarpill:");
        Some((study, header.or(has_badge.then_some(SOUND))?))
    };
    Ok(studies.filter_map(header).collect())
}

pub struct SurveyedStudy {
    /// Without a verdict unless its numbers may be published.
    pub receipt: Receipt,
    /// Its status as published, where one that fails its recount is called rejected.
    pub label: StudyStatus,
    pub skill_changed: bool,
    /// It passed at its lock's attempt number, and fails at its true one.
    pub fails_recount: bool,
    pub fails_verify: bool,
}

impl SurveyedStudy {
    /// `published` is the first line of its page, which a shallow clone takes on trust.
    fn new(published: Option<&str>, mut receipt: Receipt) -> Self {
        match (published, receipt.standing) {
            (Some(FAILS_VERIFY), Standing::Withdrawn) => receipt.verdict = None,
            (Some(FAILS_VERIFY), _) => {
                (receipt.verdict, receipt.standing) = (None, Standing::Invalid)
            }
            (Some(STALE_SKILL), Standing::Valid) => receipt.standing = Standing::Stale,
            // The true number is unknown here, but higher than the lock's.
            (Some(FAILS_RECOUNT), _) => {
                receipt.fails_as_attempt = receipt.lock.as_ref().map(|lock| lock.attempt + 1);
            }
            _ => {}
        }
        let fails_verify = receipt.standing != Standing::Unfinished && receipt.verdict.is_none();
        let skill_changed = published == Some(STALE_SKILL)
            || receipt.stale.iter().any(|change| change.promise == Promise::Receipt);
        let fails_recount = receipt.status() == StudyStatus::FailsRecount;
        let label = if fails_recount { StudyStatus::Rejected } else { receipt.status() };
        Self { receipt, label, skill_changed, fails_recount, fails_verify }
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
        self.receipt.is_audit()
    }

    pub fn page_header(&self) -> &'static str {
        match (self.fails_verify, self.skill_changed) {
            (true, _) => FAILS_VERIFY,
            _ if self.fails_recount => FAILS_RECOUNT,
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
            _ if self.fails_recount => Some("fails once every earlier attempt is counted".into()),
            StudyStatus::Stale => Some(format!(
                "{}; {} changed since",
                rejection.as_deref().unwrap_or("its claim held"),
                if self.skill_changed { "the skill" } else { "its tasks" }
            )),
            StudyStatus::Withdrawn => rejection,
            StudyStatus::Unfinished => {
                Some(self.results().map_or("no results yet".into(), |verdict| {
                    format!(
                        "{} of {} so far",
                        verdict.runs.graded,
                        count(verdict.runs.planned, "run")
                    )
                }))
            }
            StudyStatus::Invalid => Some("fails `sugarpill verify`".into()),
            StudyStatus::Admitted if self.receipt.edited.is_some() => Some("edited since".into()),
            _ => reasons,
        }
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
        Reason::UnevenVoids => "rests on second tries",
        Reason::PlaceboNotLoaded => "a placebo was not loaded",
        Reason::Blowups => "too many blowups",
        Reason::Futile => "stopped as unlikely to be admitted",
        Reason::BelowMinimum => "effect too small",
        Reason::NoEffect => "no effect",
        Reason::Underpowered => "too little evidence",
    }
}
