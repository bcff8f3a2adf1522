//! `logs/<study>/`: a folder for each run, and the journal.

mod archive;
mod consistency;
mod derive;
mod folder;
mod gaps;
pub mod git;
mod grading;
pub mod journal;
mod judging;
pub mod lookup;
mod opened;
mod record;
pub mod storage;
mod store;

pub use archive::Archive;
pub use derive::{Evidence, check_files, derive};
pub use folder::{FileFault, RunFolder, staging_folder};
pub use gaps::SandboxGap;
pub use grading::{Grade, Grading};
pub use journal::Journal;
pub use judging::{Choice, Judged, Judgement, Ranked, Ranking};
pub use opened::{Logged, Source, rankings_of};
pub use record::{AgentStamp, Flag, Outcome, Run, SandboxKind, VERSION, common_crash, run_id};
pub use store::{Logs, Stored, pilots};

pub const RECORD: &str = "run.json";
pub const TRANSCRIPT: &str = "transcript.jsonl";
pub const PATCH: &str = "changes.patch";
/// Only if the agent changed its repository.
pub const GIT_RECORD: &str = "git.json";
/// Only if the agent called tools.
pub const ACTIONS: &str = "actions.jsonl";
pub const GRADE_LOG: &str = "grade.log";
/// Only in a study with a judge.
pub const JUDGEMENTS: &str = "judge.json";
/// The folder, beside the runs, of the workers' journals.
pub const JOURNAL: &str = "journal";
