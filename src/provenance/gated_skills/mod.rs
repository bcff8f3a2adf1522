//! The skills in `skills/`, as an agent would find them: at any depth, and through links.

mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use git2::Oid;

use self::walk::{Contents, Walker};
use crate::base::files::{Digest, Tree};
use crate::base::git::Repo;
use crate::base::text;
use crate::error::Result;
use crate::format::collection::{Collection, SKILLS};
use crate::format::skill::{MAIN_FILE, Skill};

/// Files for people or for git, which no agent takes for rules.
const PAPERWORK: [&str; 8] = [
    "readme",
    "changelog",
    "contributing",
    "notice",
    "code_of_conduct",
    ".gitkeep",
    ".gitignore",
    ".gitattributes",
];
const RULES_EXTENSIONS: [&str; 3] = ["md", "mdc", "markdown"];

#[derive(Default)]
pub struct GatedSkills {
    /// By path below `skills/`: each folder with a SKILL.md, each lone rules file, and each link
    /// or submodule that could hide one.
    pub skills: BTreeMap<String, GatedSkill>,
    /// The digest of each file that belongs to no skill, paperwork aside.
    pub loose: BTreeMap<String, Digest>,
}

pub struct GatedSkill {
    pub skill: Result<Skill>,
    /// The skill's identity, mixed with each entry that could not be read.
    pub digest: Digest,
    /// What no receipt can cover, by path below `skills/`, each with a sentence on it.
    pub unreadable: Vec<(String, String)>,
}

impl GatedSkills {
    pub fn on_disk(repo: &Repo, collection: &Collection) -> Result<Self> {
        Ok(Self::of(
            &Walker::on_disk(repo, collection).read(&format!("{}{SKILLS}", repo.prefix), "")?,
        ))
    }

    /// The skills in a commit's tree `top`, where the collection is at `prefix`.
    pub fn in_commit(repo: &Repo, top: Oid, prefix: &str) -> Result<Self> {
        Ok(Self::of(&Walker::in_commit(repo, top).read(&format!("{prefix}{SKILLS}"), "")?))
    }

    /// The digest of one skill of [`GatedSkills::in_commit`], without reading the others.
    pub fn digest_in_commit(
        repo: &Repo,
        top: Oid,
        prefix: &str,
        name: &str,
    ) -> Result<Option<Digest>> {
        let contents =
            Walker::in_commit(repo, top).read(&format!("{prefix}{SKILLS}/{name}"), name)?;
        Ok(Self::of(&contents).skills.get(name).map(|gated_skill| gated_skill.digest))
    }

    fn of(contents: &Contents) -> Self {
        let paths = || contents.files.iter().map(|(path, _)| path);
        let main_files = paths()
            .filter_map(|path| path.rsplit_once('/'))
            .filter(|(_, file)| file.eq_ignore_ascii_case(MAIN_FILE));
        let folders: BTreeSet<&str> = main_files.map(|(folder, _)| folder).collect();
        let is_loose =
            |path: &str| !path.match_indices('/').any(|(end, _)| folders.contains(&path[..end]));

        let mut gated = Self::default();
        for folder in &folders {
            let prefix = format!("{folder}/");
            let unreadable = contents
                .unreadable
                .range(prefix.clone()..)
                .take_while(|(path, _)| path.starts_with(&prefix));
            let name = folder.rsplit('/').next().unwrap_or(folder);
            let unreadable = unreadable.map(|(path, why)| (path.clone(), why.clone())).collect();
            gated.skills.insert(
                (*folder).to_owned(),
                GatedSkill::new(contents.files.below(folder), name, unreadable),
            );
        }
        for (path, entry) in contents.files.iter().filter(|(path, _)| is_loose(path)) {
            let file = Path::new(path);
            let part = |part: Option<&std::ffi::OsStr>| {
                part.unwrap_or_default().to_string_lossy().to_lowercase()
            };
            let (stem, extension) = (part(file.file_stem()), part(file.extension()));
            let files = Tree::from_iter([(MAIN_FILE, entry.clone())]);
            if is_paperwork(&stem) {
                continue;
            } else if RULES_EXTENSIONS.contains(&extension.as_str()) {
                gated.skills.insert(
                    path.to_owned(),
                    GatedSkill::new(files, &text::slug(&stem), Vec::new()),
                );
            } else {
                gated.loose.insert(path.to_owned(), files.with_unix_line_ends().digest());
            }
        }
        for (path, why) in contents
            .unreadable
            .iter()
            .filter(|(path, _)| is_loose(path) && !is_desktop_litter(path))
        {
            gated.skills.insert(
                path.clone(),
                GatedSkill::new(Tree::default(), path, vec![(path.clone(), why.clone())]),
            );
        }
        gated
    }
}

/// Whether a lower-case file stem is in [`PAPERWORK`], or is like `readme.fr` or `license-mit`.
fn is_paperwork(stem: &str) -> bool {
    let first = |separator| stem.split(separator).next().unwrap_or(stem);
    PAPERWORK.contains(&stem)
        || first('.') == "readme"
        || ["license", "licence"].contains(&first('-'))
}

fn is_desktop_litter(path: &str) -> bool {
    matches!(path.rsplit('/').next(), Some(".DS_Store" | "Thumbs.db"))
}

impl GatedSkill {
    fn new(files: Tree, name: &str, unreadable: Vec<(String, String)>) -> Self {
        let skill = Skill::from_tree(files.clone(), name);
        let known =
            skill.as_ref().map_or_else(|_| files.with_unix_line_ends().digest(), Skill::identity);
        let digest = unreadable
            .iter()
            .fold(known, |digest, (path, why)| Digest::of(format!("{digest}\n{path}\n{why}")));
        Self { skill, digest, unreadable }
    }
}
