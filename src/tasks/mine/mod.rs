//! Tasks from a repository's own fixes: the parent is the start, the tests are hidden, and the
//! change is the solution. No model is asked.

mod candidates;
mod confirm;
mod fix;
mod grader;
mod history;
mod instruction;
mod measured;
mod paths;
mod task_files;
mod wording;

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

use self::fix::Fix;
use self::history::History;
use crate::base::files::{self, Tree};
use crate::base::git;
use crate::base::interrupt;
use crate::base::text::{self, keywords};
use crate::error::{Result, shown};
use crate::format::task::INSTRUCTION;
use crate::runner::sandbox::Sandbox;

/// After this many commits in a row whose tests fail even with their fix, older ones will too.
const MAX_BROKEN_IN_A_ROW: usize = 15;
const MAX_TITLE_BYTES: usize = 40;

/// What the agent is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Fix,
    /// Tests for the fixed code, which must fail when the bug is put back.
    Tests,
}

pub struct MineRequest<'a> {
    /// A folder or a git URL.
    pub repository: &'a str,
    /// The shell line that runs the tests, from the top of the repository.
    pub test: &'a str,
    /// The shell line that installs what they need.
    pub setup: Option<&'a str>,
    pub suite: &'a Path,
    pub goal: Goal,
    pub count: usize,
}

keywords! {
    /// Why a commit gives no task.
    pub enum Reason {
        SaysTooLittle = "says_too_little",
        GivesFixAway = "gives_fix_away",
        /// Its tests cannot run, or all of them fail, even with the fix.
        FailsAfter = "fails_after",
        /// Its tests do as well without the fix.
        PassesBefore = "passes_before",
        BreaksTests = "breaks_tests",
        /// The task failed `tasks check`, as when its tests are flaky.
        FailsCheck = "fails_check",
        /// A newer commit makes the same change.
        Duplicate = "duplicate",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct LeftOut {
    pub reason: Reason,
    pub detail: String,
}

impl Reason {
    fn because(self, detail: impl Into<String>) -> LeftOut {
        LeftOut { reason: self, detail: detail.into() }
    }
}

#[derive(Debug, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    Written {
        task: String,
    },
    /// An earlier call wrote it.
    Unchanged {
        task: String,
    },
    LeftOut(LeftOut),
}

#[derive(Debug, Serialize)]
pub struct MinedCommit {
    pub commit: String,
    pub subject: String,
    #[serde(flatten)]
    pub outcome: Outcome,
}

keywords! {
    /// Why the search ended.
    pub enum End {
        History = "history",
        Count = "count",
        /// The tests of older commits do not run with today's tools.
        TooOld = "too_old",
    }
}

#[derive(Debug, Serialize)]
pub struct Mined {
    pub suite: PathBuf,
    /// Those that change both code and tests, newest first.
    pub commits: Vec<MinedCommit>,
    pub ended: End,
    /// The tasks name a folder outside the suite's own repository, which others will not have.
    pub needs_local_clone: bool,
    /// The runner named no test of some task, which is then graded by the exit status alone.
    #[serde(skip)]
    pub has_unnamed_tests: bool,
}

impl MinedCommit {
    pub fn left_out(&self) -> Option<&LeftOut> {
        if let Outcome::LeftOut(left_out) = &self.outcome { Some(left_out) } else { None }
    }
}

impl Mined {
    pub fn kept(&self) -> usize {
        self.commits.iter().filter(|commit| commit.left_out().is_none()).count()
    }

    /// How many of the last commits that were run had tests that fail even with their fix.
    fn broken_in_a_row(&self) -> usize {
        let reasons = self.commits.iter().rev().map(|commit| commit.left_out().map(|it| it.reason));
        let run =
            reasons.filter(|it| !matches!(it, Some(Reason::SaysTooLittle | Reason::GivesFixAway)));
        run.take_while(|reason| *reason == Some(Reason::FailsAfter)).count()
    }
}

/// Tries each commit from the newest back. Each task is written as it is found, so a repeated call goes on.
pub fn mine(request: &MineRequest, tried: &dyn Fn(&MinedCommit)) -> Result<Mined> {
    interrupt::listen();
    let history = History::open(request.repository)?;
    let suite = task_files::Destination::open(request, &history)?;
    let sandbox =
        &Sandbox::start(&[git::folders(&history.git), vec![suite.folder.clone()]].concat())?;
    let mut fixes = history.fixes()?;

    let mut mined = Mined {
        suite: shown(request.suite).to_owned(),
        commits: Vec::new(),
        ended: End::History,
        needs_local_clone: suite.names_local_clone(),
        has_unnamed_tests: false,
    };
    let flaky = measured::FlakyTests::default();
    let mut instructions = std::collections::HashSet::new();
    while mined.ended == End::History {
        let jobs = rayon::current_num_threads().min(request.count - mined.kept());
        let mut batch = Vec::new();
        // Wording is quick and running is slow, so each core gets one commit that must be run.
        while batch.iter().filter(|(_, _, words)| Result::is_ok(words)).count() < jobs
            && let Some(fix) = fixes.next().transpose()?
        {
            let start = || git::read_tree(&history.git, fix.start).unwrap_or_default();
            let words = instruction::of(&fix, request.goal, start).and_then(|words| {
                let duplicate = || Reason::Duplicate.because("a newer commit says the same");
                instructions.insert(words.clone()).then_some(words).ok_or_else(duplicate)
            });
            batch.push((name_of(&fix), fix, words));
        }
        if batch.is_empty() {
            break;
        }
        let try_one = |(task, fix, words): (String, Fix, Result<String, LeftOut>)| {
            let folder = request.suite.join(&task);
            let files = match words {
                _ if folder.join(INSTRUCTION).exists() => {
                    return Ok((fix, Outcome::Unchanged { task }));
                }
                Ok(words) => confirm::task(&suite, &fix, (&task, &words), &flaky, sandbox)?,
                Err(left_out) => Err(left_out),
            };
            let write = |files: Tree| {
                suite.write(&task, &files).map(|()| Outcome::Written { task: task.clone() })
            };
            Ok((fix, files.map_or_else(|left_out| Ok(Outcome::LeftOut(left_out)), write)?))
        };
        for (fix, outcome) in batch.into_par_iter().map(try_one).collect::<Result<Vec<_>>>()? {
            let commit = MinedCommit {
                commit: fix.id.to_string(),
                subject: fix.subject().to_owned(),
                outcome,
            };
            if let Outcome::Written { task } = &commit.outcome {
                mined.has_unnamed_tests |= suite.names_no_test(task)?;
            }
            tried(&commit);
            mined.commits.push(commit);
        }
        if mined.kept() >= request.count {
            mined.ended = End::Count;
        } else if mined.broken_in_a_row() >= MAX_BROKEN_IN_A_ROW {
            mined.ended = End::TooOld;
        }
    }
    if mined.kept() == 0 && files::names_in(request.suite)?.is_empty() {
        files::remove_folder(request.suite)?;
    }
    Ok(mined)
}

fn name_of(fix: &Fix) -> String {
    let slug = text::slug(fix.subject());
    let title = slug[..slug.len().min(MAX_TITLE_BYTES)].trim_end_matches('-');
    format!("{}-{}", if title.is_empty() { "fix" } else { title }, fix.short_id())
}
