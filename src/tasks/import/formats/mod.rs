//! A reader for each tool's evals.

mod assertions;
mod evals_json;
mod plugin_eval;
mod promptfoo;
mod promptfoo_assertions;
mod scenarios;
mod tessl;
mod vally;
mod waza;

use super::case::{Case, Reading, notes_on_unread};
use super::find;
use super::node::{Node, Parsed};
use super::origin::Origin;
use crate::error::{Error, Result, shown};
use crate::format::skill::evals::{EvalFile, EvalFolder};
use crate::tasks::task_name;

const MAX_EVALS: usize = 2000;
/// The keys of a whole file that only label it.
const LABELS: [&str; 4] = ["$schema", "name", "description", "version"];

/// What one file or folder of evals gave.
#[derive(Default)]
pub struct Read {
    pub cases: Vec<Case>,
    /// What was left out of the whole file.
    pub notes: Vec<String>,
}

pub fn read(origin: &Origin) -> Result<Read> {
    let read_case = match find::case_in(&origin.path) {
        Some(EvalFolder::Tessl) => tessl::read,
        Some(EvalFolder::PluginEval) => plugin_eval::read,
        None => return read_file(origin).map_err(|error| error.at(&origin.path)),
    };
    let mut case = origin.case(task_name(&find::name_of(&origin.path), "case"));
    case.obstacle = read_case(origin, &mut case).err();
    Ok(Read { cases: vec![case], notes: Vec::new() })
}

fn read_file(origin: &Origin) -> Result<Read> {
    let document = Parsed::read(&origin.path)?;
    let root = document.root();
    let skill_names = root.any(&["skill_name", "skill"]).texts();
    let mut file = File { origin, root, skill_names, read: Read::default() };
    match EvalFile::of(root.peek()) {
        Some(EvalFile::EvalsJson) | None => evals_json::read(&mut file),
        Some(EvalFile::Scenarios) => scenarios::read(&mut file),
        Some(EvalFile::Vally) => vally::read(&mut file),
        Some(EvalFile::Waza) => waza::read(&mut file),
        Some(EvalFile::Promptfoo) => promptfoo::read(&mut file),
        Some(EvalFile::Triggers) => {
            return Err(Error::new("is a trigger set")
                .help("list its queries under `triggers` in the pre-registration"));
        }
        Some(EvalFile::Included) => {
            return Err(Error::new("is only a part of some evals")
                .help("name the eval.yaml or promptfooconfig.yaml that lists it"));
        }
        Some(EvalFile::Results) => {
            return Err(
                Error::new("holds results, not evals").help("`sugarpill analyze` reads results")
            );
        }
    }
    let mut read = file.read;
    if read.cases.len() > MAX_EVALS {
        return Err(Error::new("holds more than the limit of 2,000 evals").help("split it"));
    }
    LABELS.iter().for_each(|key| _ = root.get(key).take());
    read.notes.extend(notes_on_unread(root));
    let name = shown(&origin.path).display();
    read.notes.iter_mut().for_each(|note| *note = format!("{name}: {note}"));
    Ok(read)
}

/// A file of evals, while it is being read.
struct File<'a> {
    origin: &'a Origin,
    root: Node<'a>,
    /// The names that the file gives its skill.
    skill_names: Vec<String>,
    read: Read,
}

impl File<'_> {
    /// Adds one eval, which `fill` reads from `entry`. One without a title gets its number.
    fn add(&mut self, title: Option<String>, entry: Node, fill: impl FnOnce(&mut Case) -> Reading) {
        let number = self.read.cases.len() + 1;
        if number > MAX_EVALS + 1 {
            return;
        }
        let name = task_name(&title.unwrap_or_default(), &format!("eval-{number}"));
        let mut case = self.origin.case(name);
        case.skill_names.extend(self.skill_names.iter().cloned());
        let reading = fill(&mut case);
        self.read.cases.push(case.finish(reading, entry));
    }

    /// Adds the evals of each file that a glob covers. One that cannot be read is a skipped eval.
    fn add_included(&mut self, glob: &str, mut add_all: impl FnMut(&mut Self, Node)) {
        let paths = self.origin.glob(glob).unwrap_or_else(|fault| {
            self.add_unreadable(glob, fault);
            Vec::new()
        });
        for path in paths {
            match Parsed::read(&path) {
                Ok(document) => add_all(self, document.root()),
                Err(fault) => self.add_unreadable(&find::name_of(&path), fault.to_string()),
            }
        }
    }

    fn add_unreadable(&mut self, name: &str, fault: String) {
        let case = self.origin.case(task_name(name, "unreadable"));
        self.read.cases.push(Case { obstacle: Some(fault), ..case });
    }
}
