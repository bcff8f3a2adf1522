//! The skills that a policy gates, in a commit or in the working tree.

mod adoption;
mod find;
mod listing;
mod paperwork;
mod parts;
mod plugins;
mod scope;
mod walk;

pub use adoption::Adoption;
pub use parts::UngatedPart;
pub use plugins::GatedPlugin;
pub use scope::{Scope, is_within};

use std::collections::BTreeSet;
use std::path::Path;

use git2::Oid;

use self::find::{Form, Found};
use self::listing::{Listing, Node};
use self::walk::{Contents, Walker};
use crate::base::files::{Digest, Mode, Tree};
use crate::base::git::Repo;
use crate::base::git::trees::Kind;
use crate::base::text;
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::skill::{MAIN_FILE, Skill};

/// Knows where each skill is, and reads one only when it is asked for.
/// All its paths are from the top of the repository.
pub struct GatedSkills<'a> {
    walker: Walker<'a>,
    scope: Scope,
    listing: Listing,
    found: Found,
}

#[derive(Clone)]
pub struct GatedSkill {
    /// Its path from the top of the repository.
    pub path: String,
    /// Its path below the collection's `skills/`, or else `path`.
    pub name: String,
    pub skill: Result<Skill>,
    /// The skill's identity, mixed with each entry that could not be read.
    pub digest: Digest,
    /// What no receipt can cover, by path from the top of the repository, each with a sentence on it.
    pub unreadable: Vec<(String, String)>,
}

impl<'a> GatedSkills<'a> {
    /// The skills in the working tree, with the ids by which they are compared with a commit's.
    pub fn on_disk(repo: &'a Repo, scope: &Scope) -> Result<Self> {
        let mut gated = Self::new(Walker::on_disk(repo), scope)?;
        gated.listing.add_ids(repo)?;
        Ok(gated)
    }

    /// The skills in a commit's tree.
    pub fn in_commit(repo: &'a Repo, scope: &Scope, top: Oid) -> Result<Self> {
        Self::new(Walker::in_commit(repo, top), scope)
    }

    fn new(walker: Walker<'a>, scope: &Scope) -> Result<Self> {
        let listing = walker.list(scope, &walker.top())?;
        let found = find::find(&walker, scope, &listing)?;
        Ok(Self { walker, scope: scope.clone(), listing, found })
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.found.gated.keys().map(String::as_str)
    }

    pub fn has(&self, path: &str) -> bool {
        self.found.gated.contains_key(path)
    }

    /// The skills' folders that the policy neither gates nor excludes.
    pub fn ungated(&self) -> &BTreeSet<String> {
        &self.found.ungated
    }

    /// The files in `skills/` that belong to no skill.
    pub fn loose(&self) -> &BTreeSet<String> {
        &self.found.loose
    }

    /// Whether git's ids alone show that a file or folder is the same in both. They cannot for a link.
    pub fn is_surely_same(&self, other: &Self, path: &str) -> bool {
        let id = |node: Node| node.id.filter(|_| node.kind != Kind::Blob(Mode::Link));
        let ids = |gated: &Self| -> Option<Vec<(String, Oid)>> {
            let nodes = gated
                .listing
                .get(path)
                .map(|node| ("", node))
                .into_iter()
                .chain(gated.listing.below(path));
            nodes.map(|(name, node)| Some((name.to_owned(), id(node)?))).collect()
        };
        ids(self).is_some_and(|ours| !ours.is_empty() && Some(ours) == ids(other))
    }

    /// Whether a file or folder has the same git ids in both, wherever its links lead.
    pub fn has_same_ids(&self, other: &Self, path: &str) -> bool {
        self.listing.get(path) == other.listing.get(path)
            && self.listing.below(path).eq(other.listing.below(path))
    }

    /// The gated skill at a path, if there is one.
    pub fn read(&self, path: &str) -> Result<Option<GatedSkill>> {
        self.found
            .gated
            .get(path)
            .map(|form| read(&self.walker, &self.scope, path, *form))
            .transpose()
    }

    pub fn read_all(&self) -> Result<Vec<GatedSkill>> {
        self.found
            .gated
            .iter()
            .map(|(path, form)| read(&self.walker, &self.scope, path, *form))
            .collect()
    }
}

/// The skills in the working tree that its own policy gates. They have no ids, which spares reading
/// git's index.
pub fn of_working_tree<'a>(collection: &Collection, repo: &'a Repo) -> Result<GatedSkills<'a>> {
    GatedSkills::new(Walker::on_disk(repo), &Scope::new(collection.policy()?, &[&repo.prefix]))
}

/// Reads every one of them.
pub fn all(collection: &Collection, repo: &Repo) -> Result<Vec<GatedSkill>> {
    of_working_tree(collection, repo)?.read_all()
}

/// The skill at a path in a commit's tree, or else in the working tree, without looking for any other.
pub fn one(repo: &Repo, scope: &Scope, top: Option<Oid>, path: &str) -> Result<Option<GatedSkill>> {
    let walker = top.map_or(Walker::on_disk(repo), |top| Walker::in_commit(repo, top));
    let form = |kind| if kind == Kind::Folder { Form::Folder } else { Form::RulesFile };
    walker.follow(path)?.map(|place| read(&walker, scope, path, form(place.kind))).transpose()
}

fn read(walker: &Walker, scope: &Scope, path: &str, form: Form) -> Result<GatedSkill> {
    let name = scope.below_skills(path).unwrap_or(if path.is_empty() { "." } else { path });
    let mut contents =
        walker.read(path, &|inside| path.is_empty() && scope.is_collections_own(inside))?;
    let fallback_name;
    (contents.files, fallback_name) = match form {
        Form::Folder => (contents.files, name.rsplit('/').next().unwrap_or(name).to_owned()),
        Form::RulesFile => (
            contents.files.iter().map(|(_, entry)| (MAIN_FILE, entry.clone())).collect(),
            text::slug(&stem(path)),
        ),
        Form::Unreadable => (Tree::default(), name.to_owned()),
    };
    Ok(GatedSkill::new(path, name, contents, &fallback_name))
}

/// A file's name without its extension, in lower case.
fn stem(path: &str) -> String {
    Path::new(path).file_stem().unwrap_or_default().to_string_lossy().to_lowercase()
}

impl GatedSkill {
    fn new(
        path: &str,
        name: &str,
        Contents { files, unreadable }: Contents,
        fallback_name: &str,
    ) -> Self {
        let skill = Skill::from_tree(files.clone(), fallback_name);
        let known =
            skill.as_ref().map_or_else(|_| files.with_unix_line_ends().digest(), Skill::identity);
        let below =
            |folder: &str, inside: &str| [folder, inside].join("/").trim_matches('/').to_owned();
        let digest = unreadable.iter().fold(known, |digest, (inside, why)| {
            Digest::of(format!("{digest}\n{}\n{why}", below(name, inside)))
        });
        let unreadable =
            unreadable.into_iter().map(|(inside, why)| (below(path, &inside), why)).collect();
        Self { path: path.to_owned(), name: name.to_owned(), skill, digest, unreadable }
    }

    /// The skill, if all of it could be read.
    pub fn whole(&self) -> Option<&Skill> {
        self.skill.as_ref().ok().filter(|_| self.unreadable.is_empty())
    }

    /// The name of its folder.
    pub fn folder_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}
