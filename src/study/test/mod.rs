//! `test`: which study a skill needs next, and that study's claim.
//!
//! It is a study that has begun, one that is only drafted, the last claim again (as an update where
//! that is allowed), or a first claim.

pub mod batch;
mod first;
mod offer;
mod pages;
mod revision;

pub use offer::{Offer, OfferedTasks};
pub use pages::commit_pages;

use crate::base::files;
use crate::error::{Error, Exit, Result};
use crate::format::collection::Collection;
use crate::format::skill::Skill;
use crate::format::study::{Lock, Preregistration, StudyName};
use crate::format::task::DraftFrom;
use crate::format::withdrawal::Withdrawal;
use crate::history::order;
use crate::receipt::standing::Survey;
use crate::receipt::update;
use crate::receipt::verify::{self, Receipt, Standing};
use crate::study::prepare::{Notes, Preparation};
use crate::study::register::{IfChanged, LoadedStudy, UNWRITTEN};
use crate::study::scaffold::{Claim, Home, Placed};
use crate::study::sequence::{Purpose, User};

/// Who asks for a test.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Asker {
    Author,
    /// Of a contributor's skill. Other pull requests may be under test, and the runs are made elsewhere.
    Maintainer,
}

/// The study that tests a skill.
pub struct Test {
    pub study: StudyName,
    /// Whether it has its verdict already.
    pub is_decided: bool,
    /// Whether another study has admitted exactly these bytes.
    is_retest: bool,
    /// Whether an earlier study admitted some version of the skill.
    follows_admission: bool,
    /// Why an admitted skill gets a full study and not an update.
    pub full_because: Option<String>,
    /// The claim to write. `None` for a study that has its claim.
    claim: Option<Claim>,
    /// Whether the user wrote that claim's file, so that it is changed and never replaced.
    is_the_users: bool,
    /// What the user has chosen for a first study, in this command or before.
    chosen: Option<Claim>,
    needs_more_tasks: bool,
    fits_trials: bool,
}

/// The study that a skill needs next.
enum Next {
    Known(Box<Test>),
    /// Its first, under this name.
    First(StudyName),
}

impl Test {
    fn new(study: StudyName) -> Self {
        Self {
            study,
            is_decided: false,
            is_retest: false,
            follows_admission: false,
            full_because: None,
            claim: None,
            is_the_users: false,
            chosen: None,
            needs_more_tasks: false,
            fits_trials: false,
        }
    }

    /// Finds or drafts the study of the skill that the user named. `named` is their name for the study.
    pub fn of(
        placed: &Placed,
        named: Option<&StudyName>,
        chosen: &Claim,
        asker: Asker,
        user: &dyn User,
    ) -> Result<Self> {
        let home = &placed.home;
        let survey = Survey::of(&home.collection)?;
        let subject = Subject { asker, ..Subject::open(home, &survey, placed.path.clone())? };
        match subject.next_study(named, &home.collection.studies()?, chosen)? {
            Next::Known(test) => Ok(*test),
            Next::First(study) => first::test(placed, &subject.skill, study, chosen, user),
        }
    }

    pub fn purpose(&self, asker: Asker) -> Purpose {
        match asker {
            Asker::Maintainer => Purpose::Contribution { stops_at_ceiling: !self.is_retest },
            Asker::Author if self.is_retest => Purpose::Retest,
            Asker::Author => Purpose::Admission,
        }
    }

    pub fn write_claim(&self, home: &Home) -> Result<()> {
        match &self.claim {
            None => Ok(()),
            Some(claim) if self.is_the_users => home.write(&self.study, claim).map(drop),
            Some(claim) => home.write_replaceable(&self.study, claim),
        }
    }

    /// Writes the claim, and gives the steps that complete it. Any drafting is `from` this.
    pub fn prepare<'a>(&'a self, home: &'a Home, from: DraftFrom) -> Result<Preparation<'a>> {
        let (collection, study) = (&home.collection, &self.study);
        self.write_claim(home)?;
        if let Some(chosen) = &self.chosen {
            Notes::update(collection, study, |notes| notes.chosen = chosen.clone().into_keys())?;
        }
        let preparation = Preparation { home, study, fits_trials: self.fits_trials };
        if self.needs_more_tasks || preparation.lacks_tasks()? {
            preparation.plan_drafting(from)?;
        }
        Ok(preparation)
    }
}

/// A skill in the working tree, and its studies.
struct Subject<'a> {
    home: &'a Home,
    /// As a claim names it.
    path: String,
    skill: Skill,
    /// Those that have runs, oldest first.
    studies: Vec<(&'a Receipt, &'a Lock)>,
    asker: Asker,
}

impl<'a> Subject<'a> {
    /// Reads the skill at a path as a claim names it.
    fn open(home: &'a Home, survey: &'a Survey, path: String) -> Result<Self> {
        let collection = &home.collection;
        let (skill, _) =
            Skill::read_in(collection.repo()?, &collection.path_in_repository(&path)?)?;
        let identity = skill.identity();
        let top_path = collection.repo()?.path_from_top(&path);
        let standing = survey.skill_at(&top_path);
        let before_rename = standing.map_or(&[][..], |standing| &standing.current);
        // Two plugins may each have a skill of one name, so the name alone is not enough.
        let is_own = |lock: &Lock| {
            let is_alike = || {
                verify::tested_skill(lock, collection).is_some_and(|copy| copy.resembles(&skill))
            };
            lock.terms.skill.folder().is_some_and(|folder| {
                folder == path
                    || lock.skill.identity == identity
                    || before_rename.iter().any(|study| *study.name() == lock.study)
                    || (lock.skill.name == skill.name() && is_alike())
            })
        };
        let studies = survey.oldest_first().into_iter();
        let studies = studies.map(|(study, lock)| (&study.receipt, lock));
        let studies =
            studies.filter(|(receipt, lock)| receipt.runs.logged > 0 && is_own(lock)).collect();
        Ok(Self { home, path, skill, studies, asker: Asker::Author })
    }

    /// Finds or drafts the study. `named` is the user's name for it, and `taken` the names in use.
    fn next_study(
        &self,
        named: Option<&StudyName>,
        taken: &[StudyName],
        chosen: &Claim,
    ) -> Result<Next> {
        let is_wanted = |study: &StudyName| named.is_none_or(|named| named == study);
        let test = |study: &StudyName| Test {
            is_retest: self
                .admissions()
                .any(|lock| lock.study != *study && self.has_bytes_of(lock)),
            follows_admission: (self.studies.iter())
                .take_while(|(_, lock)| lock.study != *study)
                .any(|(receipt, _)| receipt.was_admitted()),
            ..Test::new(study.clone())
        };
        let known = |test| Ok(Next::Known(Box::new(test)));
        let mut latest_first = self.studies.iter().rev().filter(|(_, lock)| is_wanted(&lock.study));
        if let Some((receipt, lock)) = latest_first.find(|study| self.is_current(study, chosen)) {
            return match receipt.standing {
                Standing::Invalid => Err(invalid(&lock.study)),
                standing => known(Test {
                    is_decided: standing != Standing::Unfinished,
                    ..test(&lock.study)
                }),
            };
        }
        for study in taken.iter().filter(|study| is_wanted(study)) {
            self.refuse_if_unreadable(study)?;
        }
        let draft =
            taken.iter().filter(|study| is_wanted(study)).find_map(|study| self.draft(study));
        let (study, earlier) = match (draft, named) {
            (Some((study, _)), _) if self.is_unregistered_first(study) => (study.clone(), None),
            (Some((study, claim)), _) if self.home.is_replaceable(study) => {
                (study.clone(), Some(claim))
            }
            (Some((study, claim)), _) if claim.terms.claim.starts_with(UNWRITTEN) => {
                let claim =
                    (!chosen.agrees_with(&claim)).then(|| chosen.over(&claim)).transpose()?;
                return known(Test { claim, is_the_users: true, ..test(study) });
            }
            (Some((study, claim)), _) if chosen.agrees_with(&claim) => return known(test(study)),
            (_, Some(named)) if taken.iter().any(|other| other.is_like(named)) => {
                return Err(in_use(&self.home.collection, named));
            }
            _ => (named.cloned().unwrap_or_else(|| self.free_name(taken)), self.last_claim()?),
        };
        let Some(earlier) = earlier else { return Ok(Next::First(study)) };
        let (claim, full_because) = revision::of(self, &study, &earlier, chosen)?;
        // A draft that says the same is left as it is, since it may be registered already.
        let terms = claim.parse()?.terms;
        let is_new = !Preregistration::read(&self.home.collection, &study)
            .is_ok_and(|draft| draft.terms == terms);
        known(Test { claim: is_new.then_some(claim), full_because, ..test(&study) })
    }

    /// A contribution's name holds its digest, since two pull requests cannot see each other's.
    fn free_name(&self, taken: &[StudyName]) -> StudyName {
        let name = self.skill.name();
        match self.asker {
            Asker::Author => StudyName::free_for(name, taken),
            Asker::Maintainer => {
                let digest = self.skill.identity().short();
                StudyName::free_for(&format!("{name:.60}-{digest:.6}"), taken)
            }
        }
    }

    fn is_unregistered_first(&self, draft: &StudyName) -> bool {
        self.studies.is_empty()
            && self.home.is_replaceable(draft)
            && !self.home.collection.path(draft.lock_file()).exists()
    }

    /// Whether a study is of today's skill and tasks, and its claim is the one that the user asks for.
    fn is_current(&self, (receipt, lock): &(&Receipt, &Lock), chosen: &Claim) -> bool {
        let claim = || Preregistration::read(&self.home.collection, &lock.study);
        self.has_bytes_of(lock)
            && !receipt.had_broken_agent()
            && ![Standing::Stale, Standing::Withdrawn].contains(&receipt.standing)
            && claim().is_ok_and(|claim| chosen.agrees_with(&claim))
            && LoadedStudy::load(&self.home.collection, &lock.study, IfChanged::Refuse).is_ok()
    }

    /// A slip in the user's own claim for this skill must not start a study on other terms.
    fn refuse_if_unreadable(&self, study: &StudyName) -> Result<()> {
        let collection = &self.home.collection;
        if collection.path(study.lock_file()).exists() || self.home.is_replaceable(study) {
            return Ok(());
        }
        let text = files::read_text(&collection.path(study.claim_file())).unwrap_or_default();
        let mut words = text.split(|c: char| c.is_whitespace() || "\"',".contains(c));
        if words.any(|word| word.trim_end_matches('/') == self.path) {
            Preregistration::read(collection, study)?;
        }
        Ok(())
    }

    /// The claim of a study of this skill that has no runs.
    fn draft<'s>(&self, study: &'s StudyName) -> Option<(&'s StudyName, Preregistration)> {
        let claim = Preregistration::read(&self.home.collection, study).ok()?;
        // The runs of another version may be under way in another job.
        let is_elsewhere = self.asker == Asker::Maintainer
            && Lock::read(&self.home.collection, study).is_ok_and(|lock| !self.has_bytes_of(&lock));
        let is_draft = claim.terms.skill.folder() == Some(&self.path)
            && !is_elsewhere
            && Withdrawal::read(&self.home.collection, study).is_ok_and(|record| record.is_none())
            && order::has_runs(&self.home.collection, study) == Ok(false);
        is_draft.then_some((study, claim))
    }

    /// The studies that admitted some version of the skill, latest first.
    fn admissions(&self) -> impl Iterator<Item = &'a Lock> {
        self.studies
            .iter()
            .rev()
            .filter(|(receipt, _)| receipt.was_admitted())
            .map(|(_, lock)| *lock)
    }

    fn has_bytes_of(&self, lock: &Lock) -> bool {
        verify::is_as_tested(lock, &self.home.collection, &self.skill)
    }

    /// The claim that was last admitted, on the policy's models if there is one; or else the last that was tried.
    fn last_claim(&self) -> Result<Option<Preregistration>> {
        let covers = |lock: &&Lock| {
            self.home.policy.require.missing_models(&lock.terms.agent.models).is_empty()
        };
        let admitted = self.admissions().find(covers).or(self.admissions().next());
        let last = admitted.or(self.studies.last().map(|(_, lock)| *lock));
        last.map(|lock| Preregistration::read(&self.home.collection, &lock.study)).transpose()
    }

    /// Why the gate would not let an update rest on this study, if it would not.
    fn unfit_basis(&self, basis: &Lock) -> Option<String> {
        let study = &basis.study;
        let Some((receipt, _)) =
            self.studies.iter().find(|(it, _)| it.study == *study && it.was_admitted())
        else {
            return Some(format!("`{study}` no longer admits the skill"));
        };
        let refusal =
            update::refusals_as_basis(&self.home.policy, receipt, basis).into_iter().next()?;
        Some(format!("`{study}` does not meet today's policy: {refusal}"))
    }
}

fn invalid(study: &StudyName) -> Error {
    Error::new(format!("the study `{study}` of this skill fails verification"))
        .help(format!("see `sugarpill verify {study}`; or start a new study with `--study NAME`"))
        .exit(Exit::Failed)
}

fn in_use(collection: &Collection, study: &StudyName) -> Error {
    Error::new(format!("there is a study `{study}` already, with another claim, skill or tasks"))
        .at(collection.path(study.claim_file()))
        .help("choose another name, or leave out `--study`")
}
