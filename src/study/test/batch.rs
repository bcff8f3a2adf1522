//! `test --all`: a retest of the admitted skills, under one budget.

use std::collections::HashSet;

use super::{Next, Subject, Test};
use crate::base::files::{self, Digest};
use crate::base::text::shell_word;
use crate::error::{Error, Exit, Result};
use crate::format::collection::{Collection, LocalState};
use crate::format::skill::Skill;
use crate::format::study::StudyName;
use crate::receipt::standing::{SkillStanding, SkillState, StudyStanding, Survey};
use crate::receipt::verdict::Verdict;
use crate::receipt::verdict::figures::dollars;
use crate::receipt::verify;
use crate::runner::budget::{Caps, Spending, StudyLock};
use crate::study::evidence;
use crate::study::run::Options;
use crate::study::scaffold::{Claim, Home};
use crate::study::sequence::{Ending, Purpose, Sequence, User};

pub struct Batch<'a> {
    pub home: &'a Home,
    pub entries: Vec<Entry>,
    /// The cap on all the retests together, across repeats of the command.
    pub budget_usd: Option<f64>,
    /// Remembers it for the retests on these models.
    budget_file: String,
}

pub struct Entry {
    /// The skill's path.
    pub skill: String,
    pub test: Result<Test>,
}

/// Which admissions are tested again.
#[derive(Clone, Copy, PartialEq)]
enum Retest {
    Everything,
    ChangedTasks,
}

impl<'a> Batch<'a> {
    /// Finds or drafts a study for each admitted skill, or with no model chosen, for each whose tasks
    /// have changed. Nothing is written.
    pub fn of(home: &'a Home, chosen: &Claim) -> Result<Self> {
        let survey = &Survey::of(&home.collection)?;
        let mut taken = home.collection.studies()?;
        let begun = survey.studies.iter().filter(|study| study.receipt.runs.logged > 0);
        let begun: HashSet<&StudyName> = begun.map(|study| study.name()).collect();
        let drafts: Vec<StudyName> =
            taken.iter().filter(|study| !begun.contains(study)).cloned().collect();
        let scope = match chosen.agent().contains_key("models") {
            true => Retest::Everything,
            false => Retest::ChangedTasks,
        };
        let skills = admitted_skills(&home.collection, survey, scope)?;
        let mut entries = Vec::new();
        let mut seen = HashSet::new();
        for skill in skills {
            let subject = Subject::open(home, survey, skill.clone());
            // Copies of one skill share its receipts.
            if subject.as_ref().is_ok_and(|subject| !seen.insert(subject.skill.identity())) {
                continue;
            }
            let test = subject.and_then(|subject| {
                let relevant = relevant_studies(subject.skill.name(), &drafts, &taken);
                match subject.next_study(None, &relevant, chosen)? {
                    Next::Known(test) => Ok(*test),
                    Next::First(_) => Err(Error::new("it has no study of its own to repeat").help(
                        format!("test it alone, with `sugarpill test {}`", shell_word(&skill)),
                    )),
                }
            });
            taken.extend(test.iter().map(|test| test.study.clone()));
            entries.push(Entry { skill, test });
        }
        if entries.is_empty() {
            return Err(nothing_to_retest(scope));
        }
        let models = Digest::of(files::json::pretty(&chosen.agent().get("models"))).short();
        let budget_file = format!("retests-{models}.budget");
        let remembered = || {
            let path = home.collection.local_path(LocalState::Journals).join(&budget_file);
            files::read_text(&path).ok()?.parse().ok()
        };
        let budget_usd = chosen.get("budget_usd").and_then(|usd| usd.as_f64()).or_else(remembered);
        Ok(Self { home, entries, budget_usd, budget_file })
    }

    /// The studies that have no verdict yet.
    pub fn undecided(&self) -> impl Iterator<Item = &Test> {
        self.entries.iter().flat_map(|entry| &entry.test).filter(|test| !test.is_decided)
    }

    /// Runs each study in turn, and gives one outcome for each entry. A fault in one skill does not stop
    /// the others, while the budget, an outage or Ctrl-C stops all that is left.
    pub fn complete(&self, options: &Options, user: &dyn User) -> Vec<Result<Verdict>> {
        let mut stop: Option<Error> = None;
        let mut outcome = |entry: &Entry| {
            let test = entry.test.as_ref().map_err(Error::clone)?;
            if let Some(stop) = stop.clone().filter(|_| !test.is_decided) {
                return Err(stop);
            }
            match self.complete_one(test, options, user) {
                Ok(Ending::Decided(verdict)) => Ok(*verdict),
                Ok(_) => Err(Error::new("a placebo or a task fails its checks").exit(Exit::Failed)),
                Err(error) if error.exit == Exit::Incomplete => Err(stop.insert(error).clone()),
                Err(error) => Err(error),
            }
        };
        self.entries.iter().map(&mut outcome).collect()
    }

    /// Takes one skill's study to its verdict, within what the others have left of the budget.
    fn complete_one(&self, test: &Test, options: &Options, user: &dyn User) -> Result<Ending> {
        let collection = &self.home.collection;
        let study = &test.study;
        let mut options = options.clone();
        if let Some(budget) = self.budget_usd.filter(|_| !test.is_decided) {
            let remembered = collection.local_state(LocalState::Journals)?.join(&self.budget_file);
            files::write_atomically(&remembered, budget.to_string())?;
            let all = self.spending()?;
            let own = self.spending_of(study)?;
            // A new study cannot know what a run costs until it has paid for one.
            if all.total_usd + all.dearest_usd > budget {
                return Err(exhausted(budget, all.total_usd));
            }
            options.budget_usd = Some(budget - (all.total_usd - own.total_usd));
        }
        evidence::check_can_commit(collection, study)?;
        test.write_claim(self.home)?;
        let ending =
            Sequence { collection, study, options: &options }.complete(Purpose::Batch, user);
        // The pages will show a study that was stopped, so its runs are committed too.
        let was_stopped = ending.as_ref().is_err_and(|error| error.exit == Exit::Incomplete);
        if was_stopped && evidence::has_uncommitted_runs(collection, study)? {
            let _held = StudyLock::acquire(collection, study)?;
            evidence::commit_runs(collection, study)?;
        }
        // The study's own error would name its part of the budget, which the user never chose.
        if let Some(budget) = self.budget_usd.filter(|_| was_stopped) {
            let all = self.spending()?;
            if all.total_usd + all.dearest_usd > budget {
                return Err(exhausted(budget, all.total_usd));
            }
        }
        ending
    }

    /// What the retests have cost so far. A skill's first admission is not one, whatever its model.
    pub fn spending(&self) -> Result<Spending> {
        let tests = self.entries.iter().flat_map(|entry| &entry.test);
        let mut all = Spending::default();
        for test in tests.filter(|test| test.follows_admission) {
            let own = self.spending_of(&test.study)?;
            all.total_usd += own.total_usd;
            all.dearest_usd = all.dearest_usd.max(own.dearest_usd);
        }
        Ok(all)
    }

    fn spending_of(&self, study: &StudyName) -> Result<Spending> {
        Spending::of(&self.home.collection, study, Caps::default())
    }
}

/// The studies that bear on which one a skill gets: the drafts, and those with a name that it would
/// choose. The claim of each is read, so with all of them the time would grow with their square.
fn relevant_studies(skill: &str, drafts: &[StudyName], taken: &[StudyName]) -> Vec<StudyName> {
    let mut relevant = drafts.to_vec();
    loop {
        let wanted = StudyName::free_for(skill, &relevant);
        match taken.iter().find(|study| study.is_like(&wanted)) {
            Some(study) => relevant.push(study.clone()),
            None => return relevant,
        }
    }
}

/// The path of each admitted skill: first those in the collection, then those that wait to be added.
fn admitted_skills(collection: &Collection, survey: &Survey, scope: Retest) -> Result<Vec<String>> {
    let repo = collection.repo()?;
    // An admission on other models than the policy's, or on tasks that have changed, is just what a
    // retest is for.
    let held = |study: &StudyStanding| {
        study.held()
            && study.tested_label.is_evidence()
            && (scope == Retest::Everything || !study.has_its_tasks())
    };
    // A minor edit since a finished retest would otherwise get an update study.
    let is_settled =
        |skill: &SkillStanding| scope == Retest::ChangedTasks && skill.state == SkillState::Edited;
    let admitted = survey
        .skills
        .iter()
        .filter(|skill| !is_settled(skill) && skill.current.iter().any(|study| held(study)));
    let gated = admitted.filter_map(|skill| skill.gated.as_ref());
    let waiting = survey.oldest_first().into_iter().filter_map(|(study, lock)| {
        let is_waiting = held(study) && study.lapse.is_none() && !study.receipt.is_in_collection;
        let path = lock.terms.skill.folder().filter(|_| is_waiting)?;
        let (now, _) = Skill::read_in(repo, &collection.path_in_repository(path).ok()?).ok()?;
        verify::is_as_tested(lock, collection, &now).then(|| path.to_owned())
    });
    Ok(gated.map(|skill| repo.path_from_collection(&skill.path)).chain(waiting).collect())
}

fn nothing_to_retest(scope: Retest) -> Error {
    match scope {
        Retest::Everything => Error::new("no skill here is admitted, so there is none to retest")
            .help(
                "test one with `sugarpill test PATH`; `sugarpill status` shows where each stands",
            ),
        Retest::ChangedTasks => Error::new("no admitted skill has tasks that changed since")
            .help("to retest every admitted skill, name a model with `--model`"),
    }
}

fn exhausted(budget: f64, spent: f64) -> Error {
    let budget = dollars(Some(budget));
    let spent = dollars(Some(spent));
    Error::new(format!("the budget of {budget} cannot cover another run: up to {spent} is spent"))
        .help("nothing is lost: repeat the command with a higher `--budget`")
        .exit(Exit::Incomplete)
}
