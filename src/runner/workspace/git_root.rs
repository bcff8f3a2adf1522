//! A workspace's own repository, which stops agents from looking above it for rules and skills.
//!
//! It holds one commit of the starting files, the same in every arm, so `git diff` shows an agent its work.

use std::fmt::Write as _;
use std::fs;
use std::path::{Path, PathBuf};

use git2::{Config, Index, IndexEntryFlag, Odb, Oid, Repository, Signature, Time};

use super::arm::Installed;
use super::disk;
use super::history::{self, Refs};
use crate::base::files::{self, Entry, Tree};
use crate::base::git::stage;
use crate::error::{Error, IoContext, Result};
use crate::format::patch::name;
use crate::format::versions::GraderInput;

pub const GIT: &str = ".git";

const AUTHOR: (&str, &str) = ("Developer", "developer@example.com");
const COMMITTED_AT: i64 = 1_700_000_000;
const PACKS: &str = "objects/pack";

/// The repository that each of a task's workspaces starts with.
pub struct StartingRepository {
    /// A `.git` folder of ours and the files in it. `None` if the task made its own.
    built: Option<(PathBuf, Vec<PathBuf>)>,
    /// `None` if the agent's commits are not recorded.
    pub refs: Option<Refs>,
}

impl StartingRepository {
    /// The repository that setup.sh or the image left in `root`, which is copied with the dependencies.
    pub fn adopt(root: &Path, grader_input: GraderInput) -> Result<Self> {
        let git = root.join(GIT);
        let is_recorded = grader_input == GraderInput::WholeWork
            && git.symlink_metadata().is_ok_and(|git| git.is_dir());
        let refs = is_recorded.then(|| Refs::of(&history::open_left(&git)?)).transpose().map_err(
            |fault| {
                Error::new(format!("the task's own repository cannot be read: {}", fault.message))
                    .help("make it with `git init --object-format=sha1 --ref-format=files`")
            },
        )?;
        Ok(Self { built: None, refs })
    }

    /// Makes a repository of `baseline` in `scratch`. One pack keeps its files few, whatever the task's size.
    pub fn build(baseline: &Tree, scratch: &Path, grader_input: GraderInput) -> Result<Self> {
        let git = scratch.join("git");
        files::create_folder(&git.join(PACKS))?;
        let commit = write_commit(baseline, &git)?;
        let (name, email) = AUTHOR;
        let texts = [
            (
                "config",
                format!(
                    "[core]\n\trepositoryformatversion = 0\n[user]\n\tname = {name}\n\temail = {email}\n"
                ),
            ),
            ("HEAD", "ref: refs/heads/main\n".into()),
            ("refs/heads/main", format!("{commit}\n")),
        ];
        disk::write_into(
            &texts.iter().map(|(path, text)| (*path, Entry::file(text))).collect(),
            &git,
            None,
        )?;
        let packs =
            files::names_in(&git.join(PACKS))?.into_iter().map(|name| Path::new(PACKS).join(name));
        let names = texts
            .iter()
            .map(|(path, _)| *path)
            .chain(["index"])
            .map(PathBuf::from)
            .chain(packs)
            .collect();
        let refs = (grader_input == GraderInput::WholeWork)
            .then(|| Refs::of(&Repository::open_bare(&git)?))
            .transpose()?;
        Ok(Self { built: Some((git, names)), refs })
    }

    /// Writes `.git` into a workspace, unless it came with the dependencies.
    pub fn write(&self, workspace: &Path) -> Result<()> {
        let Some((from, names)) = &self.built else { return Ok(()) };
        let git = workspace.join(GIT);
        for folder in ["", "objects", PACKS, "refs", "refs/heads"] {
            fs::create_dir(git.join(folder)).cannot("create the folder", &git)?;
        }
        names.iter().try_for_each(|name| {
            fs::copy(from.join(name), git.join(name)).map(drop).cannot("write", &git)
        })
    }
}

/// Keeps git from listing the arm's files in a workspace.
pub fn hide_arm(arm: &Installed, baseline: &Tree, workspace: &Path) -> Result<()> {
    let (git, mut excluded) = (workspace.join(GIT), String::new());
    for path in arm.paths() {
        let escaped: String = path
            .chars()
            .flat_map(|c| "\\*?[ ".contains(c).then_some('\\').into_iter().chain([c]))
            .collect();
        let _ = writeln!(excluded, "/{escaped}");
    }
    if git.symlink_metadata().is_ok_and(|git| git.is_dir()) && !git.join("info").is_symlink() {
        let path = git.join("info/exclude");
        let own = disk::read_left_file(&path, 1 << 20).map(|own| [&own, &b"\n"[..]].concat());
        let _ = fs::remove_file(&path);
        files::create_folder(&git.join("info"))?;
        fs::write(&path, [&own.unwrap_or_default(), excluded.as_bytes()].concat())
            .cannot("write", &path)?;
    }
    // Otherwise the arm's text would show as an uncommitted change, which `git restore .` removes.
    for path in arm.rules_files().filter(|path| baseline.get(path).is_some()) {
        let Ok(mut index) = Index::open(&git.join("index")) else { continue };
        if let Some(mut entry) = index.get_path(Path::new(path), 0) {
            entry.flags |= IndexEntryFlag::EXTENDED.bits();
            entry.flags_extended |= git2::IndexEntryExtendedFlag::SKIP_WORKTREE.bits();
            index.add(&entry).and_then(|()| index.write())?;
        }
    }
    Ok(())
}

/// Writes the index and the pack of a commit of `baseline`.
fn write_commit(baseline: &Tree, git: &Path) -> Result<Oid> {
    let objects = Odb::new()?;
    objects.add_new_mempack_backend(1)?;
    let repository = Repository::from_odb(objects)?;
    let mut index = Index::open(&git.join("index"))?;
    for (path, entry) in baseline.iter() {
        // A name that git refuses is left untracked.
        let _ = index.add(&stage(&repository, name::to_bytes(path), entry)?);
    }
    let tree = repository.find_tree(index.write_tree_to(&repository)?)?;
    index.write()?;
    let author = Signature::new(AUTHOR.0, AUTHOR.1, &Time::new(COMMITTED_AT, 0))?;
    let commit = repository.commit(None, &author, &author, "Initial commit\n", &tree, &[])?;
    // The search for deltas would take most of the time, and one commit has few to find.
    let settings = git.with_file_name("packing");
    fs::write(&settings, "[pack]\nwindowMemory = 1\n").cannot("write", &settings)?;
    repository.set_config(&Config::open(&settings)?)?;
    let mut pack = repository.packbuilder()?;
    pack.insert_commit(commit)?;
    pack.write(&git.join(PACKS), 0o644)?;
    Ok(commit)
}
