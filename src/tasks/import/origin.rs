//! Where evals lie, which decides what their paths mean and which files they may read.

use std::path::{Path, PathBuf};

use super::case::Case;
use super::find;
use crate::base::files::{self, Entry, Tree};
use crate::base::git::Repo;
use crate::error::Error;
use crate::format::collection::EVIDENCE;
use crate::format::skill::{MAIN_FILE, evals, ignored};

const MAX_GLOB_DEPTH: usize = 6;

pub struct Origin {
    /// The file of evals, or the folder that is one eval.
    pub path: PathBuf,
    /// That folder, or the folder of that file.
    pub folder: PathBuf,
    /// The folder of the skill that the evals belong to, if there is one.
    pub skill: Option<PathBuf>,
    /// The top of the repository.
    pub top: PathBuf,
}

impl Origin {
    /// The origin of the evals at `path`, which were found from `source`. Neither has a link in it.
    pub fn of(path: &Path, source: &Path) -> Self {
        let folder = find::folder_of(path);
        let named = Some(source.to_owned()).filter(|source| find::is_skill(source));
        let skill = named.or_else(|| find::skill_of(folder));
        let top = find::top_of(folder).to_owned();
        Self { path: path.to_owned(), folder: folder.to_owned(), skill, top }
    }

    /// An empty case. It records its source by the path from the skill, or else from the repository.
    pub fn case(&self, name: String) -> Case {
        let mut roots = self.skill.iter().chain([&self.top]);
        let inside = roots.find_map(|root| self.path.strip_prefix(root).ok());
        let source = inside.filter(|inside| *inside != "").map_or_else(
            || find::name_of(&self.path),
            |inside| inside.to_string_lossy().into_owned(),
        );
        let skill_names = self.skill.as_deref().map(find::name_of).into_iter().collect();
        let mut case = Case { name, skill_names, ..Case::default() };
        case.settings.metadata.imported_from = Some(source);
        case
    }

    /// Where a path that an eval wrote really leads, from the first of `starts` that has it.
    pub fn resolve(&self, written: &str, starts: &[&Path]) -> Result<PathBuf, String> {
        let path = written.trim().replace('\\', "/");
        let real = starts.iter().find_map(|start| start.join(&path).canonicalize().ok());
        match real {
            None => Err(format!("there is no `{written}`")),
            Some(real) if self.may_read(&real) => Ok(real),
            Some(_) => Err(format!(
                "`{written}` leads outside the skill, its evals and its repository's test data"
            )),
        }
    }

    /// The evals may be a stranger's, and their inputs are sent to a model and published.
    fn may_read(&self, real: &Path) -> bool {
        let below = |root: &Path| real.strip_prefix(root).ok().and_then(Path::to_str);
        let is_own = |path: &str| path.is_empty() || files::stays_inside(path);
        let is_test_data = |path: &str| {
            let is_private = |part: &str| part.starts_with('.') || EVIDENCE.contains(&part);
            let mut above = path.split('/').take_while(|part| !is_private(part));
            files::stays_inside(path) && above.any(evals::is_named_for_evals)
        };
        let beside = self.folder.parent().filter(|_| self.folder.ends_with(evals::FOLDER));
        let beside = beside.filter(|above| *above != self.top);
        let own = [Some(self.folder.as_path()), self.skill.as_deref(), beside];
        own.into_iter().flatten().filter_map(below).any(is_own)
            || below(&self.top).is_some_and(is_test_data)
    }

    /// Whether a resolved file is the skill's own SKILL.md, or one of its reference pages.
    pub fn is_text_of_skill(&self, real: &Path) -> bool {
        let inside = self.skill.as_ref().and_then(|skill| real.strip_prefix(skill).ok());
        inside.is_some_and(|path| path == MAIN_FILE || path.starts_with("references"))
    }

    /// The files that a glob covers, from the evals' folder, in order.
    pub fn glob(&self, pattern: &str) -> Result<Vec<PathBuf>, String> {
        let Some(wild) = pattern.find(['*', '?', '[', '{']) else {
            return Ok(vec![self.resolve(pattern, &[&self.folder])?]);
        };
        let (fixed, rest) = pattern.split_at(pattern[..wild].rfind('/').map_or(0, |end| end + 1));
        let start = self.resolve(fixed, &[&self.folder])?;
        let glob = globset::GlobBuilder::new(rest).literal_separator(true).build();
        let glob = glob.map_err(|cause| cause.to_string())?.compile_matcher();
        let walk = walkdir::WalkDir::new(&start).max_depth(MAX_GLOB_DEPTH).sort_by_file_name();
        let all = walk.into_iter().flatten().filter(|found| found.file_type().is_file());
        let found: Vec<PathBuf> = all
            .map(walkdir::DirEntry::into_path)
            .filter(|path| path.strip_prefix(&start).is_ok_and(|inside| glob.is_match(inside)))
            .collect();
        if found.is_empty() { Err(format!("no file matches `{pattern}`")) } else { Ok(found) }
    }

    /// Reads a resolved file or folder into a tree, at `place`. An empty place is the tree's top.
    /// Also gives the names in a folder that git ignores, which are left out.
    pub fn load(&self, real: &Path, place: &str) -> Result<(Tree, Vec<String>), String> {
        let fault = |error: Error| error.to_string();
        if real == self.path {
            return Err("its input is the file of evals, which has the answers".to_owned());
        }
        if real.is_file() {
            let place = if place.is_empty() { find::name_of(real) } else { place.to_owned() };
            let file = Entry::file(files::read(real).map_err(fault)?);
            return Ok((Tree::from_iter([(place, file)]), Vec::new()));
        }
        let (mut inside, ignored) = match Repo::open(real) {
            Ok(repo) => ignored::read_folder(&repo, real),
            Err(_) => Tree::read(real).map(|files| (files, Vec::new())),
        }
        .map_err(fault)?;
        inside.retain(|path, _| real.join(path) != self.path);
        if place.is_empty() {
            return Ok((inside, ignored));
        }
        let mut placed = Tree::default();
        placed.graft(place, &inside);
        Ok((placed, ignored))
    }

    /// The text of a file that an eval names, from the evals' folder.
    pub fn text(&self, written: &str) -> Result<String, String> {
        let real = self.resolve(written, &[&self.folder])?;
        files::read_text(&real).map_err(|error| error.to_string())
    }
}
