//! What a change does to `skills/`.

use std::collections::BTreeSet;

use super::base::Base;
use crate::base::files::{Digest, Tree};
use crate::base::git::Repo;
use crate::error::Result;
use crate::format::collection::{Collection, SKILLS};
use crate::protocol::verify::{Finding, Promise};
use crate::provenance::gated_skills::{GatedSkill, GatedSkills};
use crate::provenance::history::{Commit, History, Objects};

/// One version of one skill that the base does not have.
pub struct Change {
    /// Its path below `skills/`.
    pub name: String,
    pub gated_skill: GatedSkill,
    /// Whether the base has no skill there at all.
    pub is_new: bool,
    pub is_committed: bool,
    /// The base changed it too, so a merge would give bytes that neither side has.
    pub diverged: bool,
}

pub struct Changes {
    pub skills: Vec<Change>,
    pub warnings: Vec<Finding>,
}

/// The skills that HEAD adds or changes since the base, and those that the working tree does.
pub fn since(
    collection: &Collection,
    repo: &Repo,
    history: &History,
    base: &Base,
) -> Result<Changes> {
    let gated = |commit: Commit| {
        GatedSkills::in_commit(repo, history.graph[commit].top, &history.graph[commit].prefix)
    };
    let tip = gated(base.tip)?;
    let forks = base
        .forks
        .iter()
        .filter(|fork| **fork != base.tip)
        .map(|fork| gated(*fork))
        .collect::<Result<Vec<_>>>()?;
    let head = history.head.map(gated).transpose()?.unwrap_or_default();
    let mut disk = GatedSkills::on_disk(repo, collection)?;
    disk.skills
        .retain(|name, gated_skill| is_edited(repo, name, gated_skill, head.skills.get(name)));

    // What the change did not touch is not judged, even if the base has changed it since.
    let is_inherited = |now: Digest, at: &dyn Fn(&GatedSkills) -> Option<Digest>| {
        at(&tip) == Some(now)
            || (!forks.is_empty() && forks.iter().all(|fork| at(fork) == Some(now)))
    };
    let loose = head
        .loose
        .iter()
        .filter(|(path, digest)| !is_inherited(**digest, &|gated| gated.loose.get(*path).copied()));
    let warning = |path| {
        Promise::Receipt
            .finding("this file belongs to no skill, so no receipt covers it")
            .at(format!("{SKILLS}/{path}"))
    };
    let warnings = loose.map(|(path, _)| warning(path)).collect();

    let mut skills = Vec::new();
    for (versions, is_committed) in [(head.skills, true), (disk.skills, false)] {
        for (name, gated_skill) in versions {
            let at =
                |gated: &GatedSkills| gated.skills.get(&name).map(|gated_skill| gated_skill.digest);
            if !is_inherited(gated_skill.digest, &at) {
                let (is_new, diverged) =
                    (at(&tip).is_none(), forks.iter().any(|fork| at(fork) != at(&tip)));
                skills.push(Change { name, gated_skill, is_new, is_committed, diverged });
            }
        }
    }
    Ok(Changes { skills, warnings })
}

/// Finds folders such as `Skills/`. A clone on macOS or Windows would merge them into `skills/`, ungated.
pub fn lookalike_folders(repo: &Repo, history: &History, base: &Base) -> Result<Vec<Finding>> {
    let mut objects = Objects::new(repo)?;
    let head = objects.listing(history.head.and_then(|head| history.graph[head].root))?;
    let fork = objects.listing(base.fork().and_then(|fork| history.graph[fork].root))?;
    let names = head
        .differences(&fork)
        .into_iter()
        .filter_map(|(now, _)| Some(String::from_utf8_lossy(now?.name)));
    let fault = |name: &str| {
        let fault =
            Promise::Receipt.finding(format!("this is {SKILLS}/ wherever letter case is ignored"));
        fault.at(name).help(format!("move what it holds into {SKILLS}/"))
    };
    Ok(names
        .filter(|name| name != SKILLS && name.to_uppercase().to_lowercase() == SKILLS)
        .map(|name| fault(&name))
        .collect())
}

/// Whether the working tree's version differs from HEAD's in anything that git would commit.
fn is_edited(repo: &Repo, name: &str, now: &GatedSkill, committed: Option<&GatedSkill>) -> bool {
    let is_ignored = |path: String| {
        repo.git.is_path_ignored(format!("{}{SKILLS}/{path}", repo.prefix)).unwrap_or(false)
    };
    let Some(committed) = committed else { return !is_ignored(name.to_owned()) };
    if committed.digest == now.digest {
        return false;
    }
    let (Ok(now), Ok(committed)) = (&now.skill, &committed.skill) else { return now.skill.is_ok() };
    let is_litter =
        |file: &str| committed.files().get(file).is_none() && is_ignored(format!("{name}/{file}"));
    !differing_files(now.files(), committed.files()).iter().all(|file| is_litter(file))
}

/// The paths at which two skills differ in more than their line ends.
pub fn differing_files(one: &Tree, other: &Tree) -> Vec<String> {
    let [one, other] = [one, other].map(|files| files.with_unix_line_ends().file_digests());
    let paths: BTreeSet<_> = one.keys().chain(other.keys()).collect();
    paths.into_iter().filter(|path| one.get(*path) != other.get(*path)).cloned().collect()
}
