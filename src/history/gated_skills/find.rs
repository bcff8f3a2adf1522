//! Finds the skills in a listing: at any depth, and through links.

use std::collections::{BTreeMap, BTreeSet};

use super::listing::{Listing, Node};
use super::scope::{Scope, is_below_skills, is_within};
use super::walk::{Walker, join};
use super::{paperwork, stem};
use crate::base::files::{self, Mode};
use crate::base::git::trees::Kind;
use crate::error::{Error, Result};
use crate::format::skill::MAIN_FILE;
use crate::format::task::{ENVIRONMENT, INSTRUCTION};

const RULES_EXTENSIONS: [&str; 3] = ["md", "mdc", "markdown"];
const MAX_LINKED_FOLDERS: usize = 10_000;

/// The form in which a gated skill is kept.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Folder,
    RulesFile,
    /// A broken link or a submodule, which could hide a skill.
    Unreadable,
}

/// Paths from the top of the repository.
#[derive(Default)]
pub struct Found {
    pub gated: BTreeMap<String, Form>,
    /// The skills' folders that the policy neither gates nor excludes.
    pub ungated: BTreeSet<String>,
    /// The files in `skills/` that belong to no skill.
    pub loose: BTreeSet<String>,
}

pub fn find(walker: &Walker, scope: &Scope, listing: &Listing) -> Result<Found> {
    let mut finder =
        Finder { walker, scope, listing, found: Found::default(), open: Vec::new(), linked: 0 };
    finder.search(listing, "", "")?;
    Ok(finder.found)
}

struct Finder<'a> {
    walker: &'a Walker<'a>,
    scope: &'a Scope,
    /// The whole repository.
    listing: &'a Listing,
    found: Found,
    /// The links being followed, to which another may not lead back.
    open: Vec<String>,
    linked: usize,
}

impl Finder<'_> {
    /// Searches the folder `real`, which an agent sees at `seen_at`.
    fn search(&mut self, listing: &Listing, real: &str, seen_at: &str) -> Result<()> {
        let main_files =
            listing.below(real).map(|(path, _)| path.rsplit_once('/').unwrap_or(("", path)));
        let mut gated = BTreeSet::new();
        for (folder, _) in main_files.filter(|(_, file)| file.eq_ignore_ascii_case(MAIN_FILE)) {
            let (path, real_path) = (inside(seen_at, folder), inside(real, folder));
            let is_alias = path != real_path && self.is_gated(&real_path);
            if self.is_gated(&path) && self.scope.below_skills(&path) != Some(".") {
                gated.insert(folder);
                self.found.gated.extend((!is_alias).then_some((path, Form::Folder)));
            } else if path == real_path && !self.scope.excludes(&path) && !self.is_in_task(&path) {
                self.found.ungated.insert(path);
            }
        }
        let is_in_skill = |path: &str| {
            gated.contains("")
                || path.match_indices('/').any(|(end, _)| gated.contains(&path[..end]))
        };
        for (name, node) in listing.below(real).filter(|(name, _)| !is_in_skill(name)) {
            self.stray(&join(real, name), join(seen_at, name), node)?;
        }
        Ok(())
    }

    fn is_gated(&self, path: &str) -> bool {
        self.scope.covers(path) && !self.is_in_task(path)
    }

    /// Whether a path is among a task's starting files, in a suite that the policy does not name.
    fn is_in_task(&self, path: &str) -> bool {
        path.split_once(&format!("/{ENVIRONMENT}/")).is_some_and(|(task, _)| {
            !is_below_skills(task) && self.listing.get(&join(task, INSTRUCTION)).is_some()
        })
    }

    /// Looks at an entry that lies in no gated skill.
    fn stray(&mut self, real: &str, path: String, node: Node) -> Result<()> {
        let end = match node.kind {
            Kind::Blob(Mode::Link) if self.scope.excludes(&path) => return Ok(()),
            Kind::Blob(Mode::Link) => self.walker.follow(real)?,
            Kind::Submodule => None,
            _ => return self.file(real, path),
        };
        match end {
            Some(end) if matches!(end.kind, Kind::Blob(_)) => self.file(&end.path, path)?,
            Some(end) if end.kind == Kind::Folder && !self.leads_back(real, &end.path) => {
                self.linked += 1;
                if self.linked > MAX_LINKED_FOLDERS {
                    return Err(Error::new("links lead to more than the limit of 10,000 folders")
                        .at(path)
                        .help("remove the links that lead to each other"));
                }
                self.open.push(real.to_owned());
                if self.listing.below(&end.path).next().is_some() {
                    self.search(self.listing, &end.path, &path)?;
                } else {
                    self.search(&self.walker.list(self.scope, &end)?, &end.path, &path)?;
                }
                self.open.pop();
            }
            _ if self.scope.could_hide_skill(&path) => {
                self.found.gated.insert(path, Form::Unreadable);
            }
            _ => {}
        }
        Ok(())
    }

    fn leads_back(&self, link: &str, folder: &str) -> bool {
        self.open.iter().map(String::as_str).chain([link]).any(|link| is_within(link, folder))
    }

    fn file(&mut self, real: &str, path: String) -> Result<()> {
        let takes_rules = self.scope.takes_rules_file(&path);
        if !takes_rules && (self.scope.below_skills(&path).is_none() || !self.scope.covers(&path)) {
            return Ok(());
        }
        let (stem, extension) =
            (stem(&path), path.rsplit('.').next().unwrap_or_default().to_lowercase());
        let is_markdown = RULES_EXTENSIONS.contains(&extension.as_str());
        let is_paperwork = paperwork::has_its_name(&stem);
        let text =
            || Ok::<_, Error>(files::decode(&self.walker.bytes_at(real)?).unwrap_or_default());
        if takes_rules
            && is_markdown
            && !self.is_shared(&path)
            && (!is_paperwork || paperwork::holds_rules(&stem, &text()?))
        {
            self.found.gated.insert(path, Form::RulesFile);
        } else if is_markdown
            || !(is_paperwork || path.ends_with("/.DS_Store") || path.ends_with("/Thumbs.db"))
        {
            self.found.loose.insert(path);
        }
        Ok(())
    }

    /// Whether a file lies in a folder such as `_shared`, which holds parts of skills.
    fn is_shared(&self, path: &str) -> bool {
        let folders = self.scope.below_skills(path).and_then(|rest| rest.rsplit_once('/'));
        folders.is_some_and(|(folders, _)| {
            folders.split('/').any(|it| it.starts_with('_') || it == "shared")
        })
    }
}

/// Like [`join`], where an empty name is the folder itself.
fn inside(folder: &str, name: &str) -> String {
    if name.is_empty() { folder.to_owned() } else { join(folder, name) }
}
