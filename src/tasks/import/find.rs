//! Finds a skill's evals, and the skill of some evals. No path here has a link in it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::node::Parsed;
use crate::base::files;
use crate::format::collection::EVIDENCE;
use crate::format::skill::evals::{self, BUNDLED_FOLDERS, EvalFile, EvalFolder};
use crate::format::skill::plugin::MANIFEST;
use crate::format::skill::{MAIN_FILE, is_main_file};

/// How far below a folder evals or skills are looked for.
const MAX_DEPTH: usize = 6;
/// How far above evals the top of an unpacked archive is looked for.
const MAX_ARCHIVE_DEPTH: usize = 5;
/// The folders of an eval's inputs and outputs, which hold no evals themselves.
const DATA_FOLDERS: [&str; 9] = [
    "files",
    "fixture",
    "fixtures",
    "inputs",
    "mocks",
    "outputs",
    "results",
    "node_modules",
    ".git",
];

/// The evals at a path that the user named.
pub fn at(source: &Path) -> Vec<PathBuf> {
    let folder = folder_of(source);
    let name = name_of(source);
    let is_part_of_case = ["case.yaml", "prompt.md", "task.md", "criteria.json"].contains(&&*name);
    if source.is_dir() || is_main_file(&name) || is_part_of_case {
        in_or_for(folder)
    } else {
        vec![source.to_owned()]
    }
}

/// The evals in a folder. For a skill with none, those that its repository keeps for it.
pub fn in_or_for(folder: &Path) -> Vec<PathBuf> {
    let found = inside(folder);
    if found.is_empty() && is_skill(folder) { kept_for(folder) } else { found }
}

/// The files of evals, and the folders that are one eval, in and below `start`.
fn inside(start: &Path) -> Vec<PathBuf> {
    let is_owner = is_skill(start) || start.join(MANIFEST).is_file();
    let is_all_evals = !is_owner && evals::is_named_for_evals(&name_of(start));
    let mut found = Vec::new();
    let mut walk = WalkDir::new(start).max_depth(MAX_DEPTH).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let Ok(entry) = entry else { continue };
        let (path, name) = (entry.path(), name_of(entry.path()));
        let mut parts = path.strip_prefix(start).unwrap_or(path).iter();
        let is_likely = is_all_evals
            || !is_owner && entry.depth() == usize::from(entry.file_type().is_file())
            || parts.any(|part| evals::is_named_for_evals(&part.to_string_lossy()));
        if entry.file_type().is_file() {
            found.extend((is_likely && holds_evals(path)).then(|| path.to_owned()));
        } else if entry.file_type().is_dir() {
            if entry.depth() > 0 && holds_no_evals(&name, is_all_evals) {
                walk.skip_current_dir();
            } else if is_likely && case_in(path).is_some() {
                found.push(path.to_owned());
                walk.skip_current_dir();
            }
        }
    }
    // Of two files with the same evals, the one with the usual name counts.
    found.sort_by_cached_key(|path| {
        (
            !evals::has_usual_name(&name_of(path)),
            crate::base::text::natural(&path.to_string_lossy()),
        )
    });
    found
}

fn holds_no_evals(folder: &str, is_among_evals: bool) -> bool {
    DATA_FOLDERS.contains(&folder)
        || !is_among_evals && (BUNDLED_FOLDERS.contains(&folder) || EVIDENCE.contains(&folder))
        || ["workspace", "workflows"].contains(&folder)
        || folder.ends_with("-workspace")
        || folder.starts_with("iteration-")
}

/// A file with a usual name counts even if it is broken, so that its fault is reported.
fn holds_evals(file: &Path) -> bool {
    let kind = || EvalFile::of(Parsed::read(file).ok()?.root().peek());
    let is_main =
        |kind| ![EvalFile::Included, EvalFile::Triggers, EvalFile::Results].contains(&kind);
    evals::is_json_or_yaml(file)
        && !evals::has_name_of_results(&name_of(file))
        && kind().map_or(evals::has_usual_name(&name_of(file)), is_main)
}

pub fn case_in(folder: &Path) -> Option<EvalFolder> {
    EvalFolder::of(|name| folder.join(name).is_file())
}

/// The evals in a folder such as `evals/` or `tests/` above a skill that are for that skill.
fn kept_for(skill: &Path) -> Vec<PathBuf> {
    let (top, name) = (top_of(skill), name_of(skill));
    for above in skill.ancestors().skip(1).take_while(|above| above.starts_with(top)) {
        let names = files::names_in(above).unwrap_or_default().into_iter();
        let folders = names.filter(|name| evals::is_named_for_evals(name)).map(|it| above.join(it));
        let is_apart = |folder: &PathBuf| {
            !folder.is_symlink()
                && folder.is_dir()
                && !is_skill(folder)
                && !skill.starts_with(folder)
        };
        let all: Vec<PathBuf> = folders.filter(is_apart).flat_map(|it| inside(&it)).collect();
        let is_for_it = |path: &&PathBuf| {
            let parts = path.strip_prefix(above).unwrap_or(path).iter().skip(1);
            let mut stems = parts.filter_map(|part| part.to_str()?.split('.').next());
            stems.any(|stem| stem == name) || declared_skill(path).is_some_and(|it| it == name)
        };
        let named: Vec<PathBuf> = all.iter().filter(is_for_it).cloned().collect();
        if !named.is_empty() {
            return named;
        }
        if !all.is_empty() && is_main_skill(skill, above) {
            return all.into_iter().filter(|path| declared_skill(path).is_none()).collect();
        }
    }
    Vec::new()
}

/// The skill that a file of evals says it is for.
fn declared_skill(file: &Path) -> Option<String> {
    Parsed::read(file).ok()?.root().any(&["skill_name", "skill"]).text()
}

/// Whether a skill is the only one in a repository or plugin, or has that one's name.
fn is_main_skill(skill: &Path, owner: &Path) -> bool {
    let manifest = Parsed::read(&owner.join(MANIFEST)).ok();
    if manifest.is_none() && !owner.join(".git").exists() {
        return false;
    }
    let name = name_of(skill);
    let others = || BTreeSet::from_iter(skills_below(owner).map(|folder| name_of(&folder)));
    name_of(owner) == name
        || manifest.is_some_and(|it| it.root().get("name").text().as_ref() == Some(&name))
        || others() == BTreeSet::from([name])
}

/// The skills below a folder, apart from the copies in its evals and tests.
fn skills_below(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let walk = ignore::WalkBuilder::new(folder)
        .max_depth(Some(MAX_DEPTH))
        .hidden(false)
        .filter_entry(|entry| {
            let name = name_of(entry.path());
            let is_for_evals = evals::is_named_for_evals(&name) && !is_skill(entry.path());
            !is_for_evals && !DATA_FOLDERS.contains(&&*name)
        })
        .sort_by_file_name(Ord::cmp)
        .build();
    walk.flatten().map(ignore::DirEntry::into_path).filter(|folder| is_skill(folder))
}

/// The skill around a folder of evals, or else the one with its name: `plugins/GROUP/skills/NAME`
/// for `tests/GROUP/NAME`.
pub fn skill_of(folder: &Path) -> Option<PathBuf> {
    let top = top_of(folder);
    let mut around = folder.ancestors().take(MAX_ARCHIVE_DEPTH);
    let namesake = || {
        let named = folder.parent().filter(|_| folder.ends_with(evals::FOLDER)).unwrap_or(folder);
        let alike = skills_below(top).filter(|skill| skill.file_name() == named.file_name());
        let shared = |skill: &PathBuf| {
            skill.iter().filter(|part| folder.iter().any(|own| own == *part)).count()
        };
        alike.max_by_key(shared)
    };
    let own = around.find(|above| is_skill(above) && !holds_home(above));
    own.map(Path::to_owned).or_else(|| (top != folder).then(namesake)?)
}

/// The top of the repository, which may be an unpacked archive with `tests/` or `evals/` in it.
/// A home folder is never one, even if it is under git.
pub fn top_of(folder: &Path) -> &Path {
    let above = || folder.ancestors().take_while(|above| !holds_home(above));
    let has_evals =
        |above: &&Path| ["tests", evals::FOLDER].iter().any(|it| above.join(it).is_dir());
    let repository = above().find(|above| above.join(".git").exists());
    repository.or_else(|| above().take(MAX_ARCHIVE_DEPTH).find(has_evals)).unwrap_or(folder)
}

fn holds_home(folder: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    home.is_some_and(|home| home.starts_with(folder))
}

pub fn is_skill(folder: &Path) -> bool {
    folder.join(MAIN_FILE).is_file()
}

/// A folder itself, or the folder of a file.
pub fn folder_of(path: &Path) -> &Path {
    if path.is_dir() { path } else { path.parent().unwrap_or(path) }
}

pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
