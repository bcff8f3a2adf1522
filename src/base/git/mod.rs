//! The repository that a collection lives in.

mod commit;
pub mod ignores;
mod recovery;
mod remote;
pub mod trees;

pub use commit::stage;
pub use remote::Remote;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use git2::{ErrorCode, Oid, Repository};

use crate::base::files::{self, Entry, Tree};
use crate::error::{Error, Exit, IoContext, Result};

pub struct Repo {
    pub git: Repository,
    /// The collection's folder from the top of the repository: empty, or ending in `/`.
    pub prefix: String,
    root: PathBuf,
    /// The tree that [`Repo::file_in`] was last asked about, and the id of each file below it.
    last_listed: RefCell<Option<(Oid, HashMap<PathBuf, Oid>)>>,
}

impl Repo {
    /// Opens the repository that holds `root`. Every path given later is relative to `root`.
    pub fn open(root: &Path) -> Result<Self> {
        let git = Repository::discover(root).map_err(|cause| cannot_open(&cause).at(root))?;
        let top = git.workdir().ok_or_else(|| {
            Error::new("is a bare repository").at(root).help("work in a clone of it")
        })?;
        let (top, root) =
            (top.canonicalize().cannot("open", top)?, root.canonicalize().cannot("open", root)?);
        let parts = root.strip_prefix(&top).map_err(|_| {
            Error::new("lies outside its repository's work tree")
                .at(&root)
                .help("work in a plain clone")
        })?;
        let prefix = parts.iter().map(|part| format!("{}/", part.to_string_lossy())).collect();
        Ok(Self { git, prefix, root, last_listed: RefCell::default() })
    }

    /// Makes `root` a new repository.
    pub fn create(root: &Path) -> Result<Self> {
        Repository::init_opts(root, git2::RepositoryInitOptions::new().initial_head("main"))?;
        Self::open(root)
    }

    /// The top folder of the working tree, with no link in its path.
    pub fn top(&self) -> &Path {
        self.root.ancestors().nth(self.prefix.matches('/').count()).unwrap_or(&self.root)
    }

    /// A path that is relative to the collection, as one from the top of the repository.
    pub fn path_from_top(&self, path: &str) -> String {
        files::normalise(&Path::new(&self.prefix).join(path)).to_string_lossy().into_owned()
    }

    /// A path from the top of the repository, as one that is relative to the collection.
    pub fn path_from_collection(&self, path: &str) -> String {
        let (mut own, mut rest) =
            (self.prefix.split_terminator('/').peekable(), path.split_terminator('/').peekable());
        while own.next_if(|part| rest.next_if_eq(part).is_some()).is_some() {}
        let parts: Vec<&str> = own.map(|_| "..").chain(rest).collect();
        if parts.is_empty() { ".".to_owned() } else { parts.join("/") }
    }

    /// The index as it is on the disk now. libgit2 would otherwise keep the one that it first read.
    pub fn index(&self) -> Result<git2::Index> {
        let mut index = self.git.index()?;
        index.read(false)?;
        Ok(index)
    }

    /// The commit that is checked out, or `None` before the first.
    pub fn head(&self) -> Result<Option<git2::Commit<'_>>> {
        match self.git.head() {
            Err(cause) if cause.code() == ErrorCode::UnbornBranch => Ok(None),
            head => Ok(Some(head?.peel_to_commit()?)),
        }
    }

    /// The file or folder at `path` in a commit.
    pub fn entry(
        &self,
        commit: &git2::Commit,
        path: &str,
    ) -> Result<Option<git2::TreeEntry<'static>>> {
        match commit.tree()?.get_path(Path::new(&self.path_from_top(path))) {
            Err(cause) if cause.code() == ErrorCode::NotFound => Ok(None),
            entry => Ok(Some(entry?)),
        }
    }

    /// The bytes of the file at `path` in a commit.
    pub fn file(&self, commit: &git2::Commit, path: &str) -> Result<Option<Vec<u8>>> {
        let entry =
            self.entry(commit, path)?.filter(|entry| entry.kind() == Some(git2::ObjectType::Blob));
        entry.map(|entry| Ok(self.git.find_blob(entry.id())?.content().to_vec())).transpose()
    }

    /// The bytes of the file at `path` below a git tree object. The tree is listed once for all the
    /// files that are asked for in a row, since git would otherwise unpack it again for each.
    pub fn file_in(&self, tree: Oid, path: &Path) -> Result<Option<Vec<u8>>> {
        let mut last = self.last_listed.borrow_mut();
        if last.as_ref().is_none_or(|(listed, _)| *listed != tree) {
            let blobs = trees::blobs(&self.git, tree)?.into_iter();
            *last = Some((tree, blobs.map(|(name, _, id)| (name.into(), id)).collect()));
        }
        let Some(id) = last.as_ref().and_then(|(_, files)| files.get(path)) else {
            return Ok(None);
        };
        Ok(Some(self.git.odb()?.read(*id)?.data().to_vec()))
    }

    /// The folder at `path` in a commit, as [`Tree::read`] would read it from a checkout.
    pub fn folder(&self, commit: &git2::Commit, path: &str) -> Result<Option<Tree>> {
        let entry =
            self.entry(commit, path)?.filter(|entry| entry.kind() == Some(git2::ObjectType::Tree));
        entry.map(|entry| self.tree(entry.id())).transpose()
    }

    /// The files of a git tree object.
    pub fn tree(&self, id: Oid) -> Result<Tree> {
        read_tree(&self.git, id)
    }

    /// The folders that hold the repository's files and history, which no agent may read.
    pub fn folders(&self) -> Vec<PathBuf> {
        folders(&self.git)
    }
}

/// See [`Repo::tree`].
pub fn read_tree(git: &Repository, id: Oid) -> Result<Tree> {
    let read =
        |(path, mode, id)| Ok((path, Entry { bytes: git.find_blob(id)?.content().into(), mode }));
    trees::blobs(git, id)?.into_iter().map(read).collect()
}

/// See [`Repo::folders`].
pub fn folders(git: &Repository) -> Vec<PathBuf> {
    let folders = [git.workdir(), Some(git.path()), Some(git.commondir())];
    folders.into_iter().flatten().filter_map(|folder| folder.canonicalize().ok()).collect()
}

fn cannot_open(cause: &git2::Error) -> Error {
    let message = cause.message().to_lowercase();
    let (fault, fix) = if message.contains("refstorage") {
        (
            "this repository keeps its refs in a reftable, which libgit2 cannot read",
            "run `git refs migrate --ref-format=files`",
        )
    } else if message.contains("objectformat") || message.contains("object format") {
        (
            "this repository uses SHA-256 object ids, which libgit2 cannot read",
            "keep the collection in a repository made with `git init --object-format=sha1`",
        )
    } else if cause.code() == ErrorCode::Owner {
        (
            "this repository belongs to another user",
            "run `git config --global --add safe.directory \"$(git rev-parse --show-toplevel)\"`",
        )
    } else if cause.code() == ErrorCode::NotFound {
        (
            "is not a git repository, and the order of commits is what proves that a claim came before its runs",
            "run `git init` there",
        )
    } else {
        return Error::from_git(cause);
    };
    Error::new(fault).help(fix)
}

impl Error {
    fn from_git(cause: &git2::Error) -> Self {
        let error = Self::new(format!("git: {}", cause.message()));
        let says = |words: &str| cause.message().to_lowercase().contains(words);
        match (cause.code(), cause.class()) {
            _ if says("no space left") || says("quota exceeded") => {
                error.help("free some disk space, then repeat the command").exit(Exit::Incomplete)
            }
            _ if says("mandatory extension: 'link'") => error.help(
                "libgit2 cannot read a split index: run `git config core.splitIndex false` and \
                `git update-index --no-split-index`",
            ),
            _ if says("mandatory extension: 'sdir'") => error.help(
                "libgit2 cannot read a sparse index: run \
                `git sparse-checkout reapply --no-sparse-index`",
            ),
            (ErrorCode::Locked, _) => error.help(
                "wait for the other git command; if there is none, remove the `.lock` file that \
                it left in .git",
            ),
            (ErrorCode::NotFound, git2::ErrorClass::Odb) => error.help(
                "if this is a partial clone, run `git fetch --refetch --no-filter`, or clone \
                again without `--filter`",
            ),
            _ => error,
        }
    }
}

impl From<git2::Error> for Error {
    fn from(cause: git2::Error) -> Self {
        Self::from_git(&cause)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    /// Every write to this device fails as it would on a full disk.
    const FULL: &str = "/dev/full";

    #[test]
    fn a_full_disk_gets_the_same_way_out_in_a_commit_as_in_a_file() {
        let folder = tempfile::tempdir().unwrap();
        let repo = Repo::create(folder.path()).unwrap();
        let mut config = repo.git.config().unwrap();
        config.set_str("user.name", "Tester").unwrap();
        config.set_str("user.email", "tester@example.com").unwrap();
        files::create_folder(&repo.git.path().join("logs")).unwrap();
        std::os::unix::fs::symlink(FULL, repo.git.path().join("logs/HEAD")).unwrap();

        let in_commit = repo.commit(&Tree::from_iter([("a", Entry::file("1"))]), &[], "Add a");
        let in_file = std::fs::write(FULL, "1").cannot("write", FULL);

        for error in [in_commit.unwrap_err(), in_file.unwrap_err()] {
            assert!(error.message.contains("No space left on device"), "{error}");
            assert_eq!(error.help.unwrap(), "free some disk space, then repeat the command");
            assert_eq!(error.exit, Exit::Incomplete);
        }
    }
}
