//! Where a policy looks for skills.

use crate::format::collection::{CANDIDATES, EVIDENCE, POLICY, RECEIPTS, SKILLS};
use crate::format::policy::{Allowed, Mode, Policy, SkillGlob};

/// Tells which paths are gated. All its paths are from the top of the repository.
#[derive(Clone)]
pub struct Scope {
    mode: Mode,
    globs: Vec<SkillGlob>,
    /// The collection's folder, as `Repo::prefix`. A change that moves the collection has two.
    prefixes: Vec<String>,
    /// Candidates, suites and evidence, which hold copies of skills.
    exempt: Vec<String>,
}

impl Scope {
    pub fn new(policy: &Policy, prefixes: &[&str]) -> Self {
        let mut folders: Vec<&str> =
            [CANDIDATES, ".sugarpill"].into_iter().chain(EVIDENCE).collect();
        folders.extend(policy.study.tasks.as_deref());
        if let Allowed::Only(suites) = &policy.require.suites {
            folders.extend(suites.iter().map(String::as_str));
        }
        // Moving the collection to where agents look for skills must not hide any.
        let exempting = prefixes
            .iter()
            .enumerate()
            .filter(|(index, prefix)| *index == 0 || !is_below_skills(prefix));
        let exempt = exempting.flat_map(|(_, prefix)| {
            folders.iter().map(move |it| {
                format!("{prefix}{}", it.trim_start_matches("./").trim_end_matches('/'))
            })
        });
        let mut globs: Vec<SkillGlob> = (policy.skills.iter())
            .flat_map(|glob| prefixes.iter().map(|prefix| glob.for_collection(prefix)))
            .collect();
        globs.dedup();
        Self {
            mode: policy.mode,
            globs,
            prefixes: prefixes.iter().map(|prefix| (*prefix).to_owned()).collect(),
            exempt: exempt.collect(),
        }
    }

    /// Whether a skill at this path is gated.
    pub fn covers(&self, path: &str) -> bool {
        !self.excludes(path)
            && (self.wanted().next().is_none() || self.wanted().any(|glob| glob.covers(path)))
    }

    /// Whether the policy leaves this path out on purpose.
    pub fn excludes(&self, path: &str) -> bool {
        self.exempt.iter().any(|folder| is_within(path, folder))
            || self.globs.iter().any(|glob| glob.excludes() && glob.covers(path))
    }

    /// The globs that do not exclude.
    pub fn wanted(&self) -> impl Iterator<Item = &SkillGlob> {
        self.globs.iter().filter(|glob| !glob.excludes())
    }

    pub(super) fn is_exempt_folder(&self, path: &str) -> bool {
        self.exempt.iter().any(|folder| folder == path)
    }

    /// Whether a Markdown file here, outside any skill, is gated as a rules file.
    pub fn takes_rules_file(&self, path: &str) -> bool {
        let is_asked_for = self.wanted().any(|glob| glob.names_file(path));
        self.covers(path)
            && (is_asked_for || (self.mode == Mode::All && self.below_skills(path).is_some()))
    }

    /// Whether a broken link or a submodule here could hide a gated skill.
    pub(super) fn could_hide_skill(&self, path: &str) -> bool {
        let is_file = std::path::Path::new(path).extension().is_some();
        let is_listed = self.wanted().next().is_some() || is_below_skills(path);
        self.takes_rules_file(path) || (self.covers(path) && is_listed && !is_file)
    }

    /// The rest of a path that lies in the collection's own `skills/`.
    pub(super) fn below_skills<'a>(&self, path: &'a str) -> Option<&'a str> {
        self.prefixes.iter().find_map(|prefix| {
            match path.strip_prefix(prefix.as_str())?.strip_prefix(SKILLS)? {
                "" => Some("."),
                rest => rest.strip_prefix('/'),
            }
        })
    }

    /// What a skill at the top of the repository does not take in: the collection around it.
    pub(super) fn is_collections_own(&self, path: &str) -> bool {
        let own = [POLICY, RECEIPTS, "ci", "README.md"];
        let is_own = |prefix: &String| {
            own.iter().any(|name| path.strip_prefix(prefix.as_str()) == Some(name))
        };
        path == ".github" || self.is_exempt_folder(path) || self.prefixes.iter().any(is_own)
    }
}

/// Whether a path is a folder or lies in it. The top of the repository is the empty path.
pub fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty()
        || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether any part of a path is named `skills`, which is where agents look.
pub(super) fn is_below_skills(path: &str) -> bool {
    path.split('/').any(|part| part.eq_ignore_ascii_case(SKILLS))
}
