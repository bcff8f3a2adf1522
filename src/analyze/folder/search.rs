//! Walks a folder, and tells which of its files hold results.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;
use walkdir::{DirEntry, WalkDir};

use crate::analyze::json;
use crate::analyze::tools::{Tool, harbor, skill_creator};
use crate::error::{Error, Result};

const MAX_DEPTH: usize = 12;
const MAX_ENTRIES: usize = 1_000_000;
/// How much of a file is searched for a key that shows a tool.
const HEAD_BYTES: u64 = 64 << 10;

#[derive(Default)]
pub struct Found {
    /// In the order of their paths.
    pub results: Vec<(Tool, PathBuf)>,
    /// Files that look like results, and cannot be parsed.
    pub broken: Vec<Error>,
    /// Folders that are named like skill-creator's arms or runs.
    pub run_folders: Vec<PathBuf>,
    /// CSV files and the like, which are read only if the user names them.
    pub tables: Vec<PathBuf>,
}

pub fn search(root: &Path) -> Result<Found> {
    let walk = WalkDir::new(root).min_depth(1).max_depth(MAX_DEPTH).sort_by_file_name();
    let mut walk = walk.into_iter().filter_entry(|entry| !is_skipped(entry));
    let mut found = Found::default();
    for _ in 0..MAX_ENTRIES {
        match walk.next() {
            None => return Ok(found),
            Some(Ok(entry)) if entry.file_type().is_dir() => {
                let trial = entry.path().join(harbor::RESULT);
                // What an agent left in a trial's folder is not a result, whatever its name.
                if is_trial(&trial) {
                    found.results.push((Tool::Harbor, trial));
                    walk.skip_current_dir();
                } else if is_run_folder(&entry) {
                    found.run_folders.push(entry.into_path());
                }
            }
            Some(Ok(entry)) if entry.path().is_file() => found.add(entry.path(), root),
            // What a container left deeper in a trial's folder is often not ours to read.
            Some(Err(cause)) if cause.depth() < 2 => {
                let error = Error::new(format!("cannot list: {cause}"));
                return Err(error.help("check the permissions"));
            }
            Some(_) => {}
        }
    }
    Err(Error::new("holds more than the limit of 1,000,000 files")
        .help("give the folder that holds the results"))
}

impl Found {
    fn add(&mut self, path: &Path, root: &Path) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_at_top = path.parent() == Some(root);
        let tool = match name.rsplit_once('.').map_or("", |(_, ending)| ending) {
            _ if skill_creator::is_grading(path) => Some(Tool::SkillCreator),
            _ if name == skill_creator::BENCHMARK && is_at_top => Some(Tool::SkillCreator),
            "eval" => head(path).starts_with(b"PK").then_some(Tool::Inspect),
            "json" | "jsonl" if is_at_top || name == harbor::RESULT || has_mark(path) => {
                self.tool_of(path, &name, is_at_top)
            }
            _ => None,
        };
        self.results.extend(tool.map(|tool| (tool, path.to_owned())));
        if tool.is_none() && [".csv", ".tsv", ".jsonl"].iter().any(|ending| name.ends_with(ending))
        {
            self.tables.push(path.to_owned());
        }
    }

    fn tool_of(&mut self, path: &Path, name: &str, is_at_top: bool) -> Option<Tool> {
        let document = json::read(path).map_err(|error| self.broken.push(error)).ok()?;
        let first = document.get(0).unwrap_or(&document);
        match Tool::of(first) {
            Tool::Table => {
                let row = first["runs"].get(0).unwrap_or(first);
                let is_run =
                    ["arm", "condition", "variant"].iter().any(|key| row.get(key).is_some());
                (is_at_top && is_run && name.ends_with(".json")).then_some(Tool::Table)
            }
            // A trial's config.json has its name too, and other files repeat a benchmark's figures.
            Tool::Harbor if first.get("task_name").is_none() && !harbor::is_job(first) => None,
            Tool::SkillCreator if !name.contains("benchmark") && first.get("runs").is_none() => {
                None
            }
            tool => Some(tool),
        }
    }
}

/// Hidden folders and installed packages. Agents keep skills, and their results, in two hidden ones.
fn is_skipped(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_hidden = name.starts_with('.') && ![".claude", ".agents"].contains(&&*name);
    entry.depth() > 0 && (is_hidden || ["node_modules", "site-packages"].contains(&&*name))
}

fn is_run_folder(entry: &DirEntry) -> bool {
    let is_arm = |path: &Path| {
        path.file_name().is_some_and(|name| skill_creator::is_arm(&name.to_string_lossy()))
    };
    let is_run = entry.file_name().as_encoded_bytes().starts_with(b"run-");
    is_arm(entry.path()) || is_run && entry.path().parent().is_some_and(is_arm)
}

fn is_trial(result: &Path) -> bool {
    result.is_file() && json::read(result).is_ok_and(|found| found.get("trial_name").is_some())
}

/// Whether a file starts with a key of some tool's results. It saves parsing all other JSON.
fn has_mark(path: &Path) -> bool {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        let keys = "evalId|test_id|testIdx|promptIdx|claudeVersion|arms|eval|skillId|taskId|trial_name\
                    |configuration|pass_rate|run_summary|(with|without|new|old)_skill";
        Regex::new(&format!("\"({keys})\"")).expect("a valid pattern")
    });
    MARK.is_match(&head(path))
}

/// The start of a file, or nothing if it cannot be read.
fn head(path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut bytes));
    bytes
}
