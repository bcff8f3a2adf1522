//! The collection that an audit goes into, which may not exist yet.

use std::path::{Path, PathBuf};

use crate::base::files::{self, Tree};
use crate::base::git::Repo;
use crate::base::text;
use crate::error::{Error, IoContext, Result};
use crate::format::collection::{Collection, HOLDOUT, POLICY};
use crate::format::policy::Policy;
use crate::format::study::terms::STARTER_SUITE;
use crate::format::task::Suite;
use crate::runner::agent;
use crate::study::scaffold;

/// Where audits go when the current folder is in no collection and holds other things.
const OWN_FOLDER: &str = "sugarpill-audits";

pub struct Home {
    pub collection: Option<Collection>,
    root: PathBuf,
    /// Whether the user is working in the collection, and so knows what lies in it.
    is_current: bool,
}

/// The suite that the user named.
pub struct NamedSuite {
    /// As the claim gives it.
    pub path: String,
    copy: Option<Tree>,
}

impl Home {
    pub fn find() -> Result<Self> {
        if let Ok(collection) = Collection::find() {
            let root = collection.root().to_owned();
            return Ok(Self { collection: Some(collection), root, is_current: true });
        }
        let here = std::env::current_dir().cannot("find", ".")?;
        let root = if is_unused(&here) { here } else { here.join(OWN_FOLDER) };
        let collection = root.join(POLICY).is_file().then(|| Collection::at(&root)).transpose()?;
        if collection.is_none() && !is_unused(&root) {
            return Err(Error::new("is in use, and is not a collection")
                .at(root)
                .help("run the audit in an empty folder, or in a collection"));
        }
        Ok(Self { collection, root, is_current: false })
    }

    pub fn policy(&self) -> Result<Policy> {
        self.collection.as_ref().map_or(Ok(Policy::default()), |it| it.policy().cloned())
    }

    /// Finds the suite that the user named. From inside a collection, a suite outside it stays private.
    /// From outside, it is copied in, so that others can check the audit.
    pub fn suite(&self, typed: &Path) -> Result<NamedSuite> {
        let in_place = |path| Ok(NamedSuite::in_place(path));
        if typed == Path::new(STARTER_SUITE) {
            return in_place(STARTER_SUITE.into());
        }
        let current = self.collection.as_ref().filter(|_| self.is_current);
        let own = current.map(|collection| scaffold::tasks_path(collection, typed)).transpose()?;
        if let Some(path) = own.clone().filter(|path| files::stays_inside(path)) {
            return in_place(path);
        }
        let folder = own.as_ref().map_or(typed.to_owned(), |private| self.root.join(private));
        let folder = folder.canonicalize().cannot("read the suite", typed)?;
        let files = Suite::read(&folder)?.files;
        let name = text::slug(&folder.file_name().unwrap_or_default().to_string_lossy());
        let path = format!("{HOLDOUT}/{}", if name.is_empty() { "tasks" } else { &name });
        match (Tree::read(&self.root.join(&path)), own) {
            // The first audit in an empty folder made it a collection, and a repeat must not differ.
            (Ok(held), _) if held.digest() == files.digest() => in_place(path),
            (_, Some(private)) => in_place(private),
            (Ok(_), None) => Err(Error::new("holds another version of these tasks")
                .at(self.root.join(path))
                .help("give the new version's folder another name; or remove this one, if no study is registered on it")),
            (Err(_), None) => Ok(NamedSuite { path, copy: Some(files) }),
        }
    }

    /// Makes the path of a local model absolute, unless it also holds from the top of the collection.
    pub fn model(&self, typed: &str) -> String {
        let folder = Path::new(typed).canonicalize().ok().filter(|folder| folder.is_dir());
        match folder
            .filter(|folder| self.root.join(typed).canonicalize().ok().as_ref() != Some(folder))
        {
            Some(folder) => folder.to_string_lossy().into_owned(),
            None => typed.to_owned(),
        }
    }

    /// Makes the paths of a shell line's scripts absolute, unless the user is in the collection.
    pub fn shell_line(&self, typed: &str) -> String {
        let is_here = std::env::current_dir().is_ok_and(|here| here.starts_with(&self.root));
        if is_here { typed.to_owned() } else { agent::with_absolute_scripts(typed) }
    }

    pub fn create(self) -> Result<Collection> {
        if let Some(collection) = self.collection {
            return Ok(collection);
        }
        if !self.root.join(".git").exists() {
            Repo::create(&self.root)?;
        }
        Ok(scaffold::init(&self.root, scaffold::InitOptions::default())?.0)
    }
}

impl NamedSuite {
    pub fn in_place(path: String) -> Self {
        Self { path, copy: None }
    }

    pub fn copy_into(&self, collection: &Collection) -> Result<()> {
        self.copy.as_ref().map_or(Ok(()), |files| files.replace(&collection.path(&self.path)))
    }
}

/// Absent, empty, or a repository with no files.
fn is_unused(folder: &Path) -> bool {
    match folder.read_dir() {
        Ok(entries) => {
            entries.flatten().all(|entry| Tree::is_litter(&entry.file_name().to_string_lossy()))
        }
        Err(_) => !folder.exists(),
    }
}
