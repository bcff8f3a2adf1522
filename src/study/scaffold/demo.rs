//! The demo's collection: two candidate skills, their tasks and their claims.

use std::path::Path;

use include_dir::{Dir, include_dir};

use crate::base::files::Tree;
use crate::base::git::Repo;
use crate::error::{Error, Result};
use crate::format::collection::{Collection, LOCAL_STATE, POLICY};
use crate::format::study::StudyName;
use crate::tasks::starter;

static DEMO: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/demo");

/// Makes the collection, or opens the one that an earlier demo left, and returns its studies.
pub fn collection(folder: &Path) -> Result<(Collection, Vec<StudyName>)> {
    let content = starter::embedded(&DEMO);
    let claims = content.below("preregistrations");
    let studies: Vec<StudyName> =
        claims.iter().filter_map(|(name, _)| name.strip_suffix(".yaml")?.parse().ok()).collect();
    let is_demo = studies.iter().any(|study| folder.join(study.claim_file()).exists());
    if !is_demo
        && folder.exists()
        && !folder.read_dir().is_ok_and(|mut entries| entries.next().is_none())
    {
        return Err(Error::new("is in use, and holds no demo")
            .at(folder)
            .help("name a new folder: `sugarpill demo DIR`"));
    }
    if folder.join(POLICY).exists() {
        return Ok((Collection::at(folder)?, studies));
    }
    content.write(folder)?;
    let repo = Repo::create(folder)?;
    if !repo.has_identity() {
        let mut config = repo.git.config()?;
        config.set_str("user.name", "sugarpill demo")?;
        config.set_str("user.email", "demo@sugarpill.invalid")?;
    }
    let (collection, _) = super::init(folder, super::InitOptions::default())?;
    commit(&collection, "Add two candidate skills and their tasks")?;
    Ok((collection, studies))
}

/// Commits the whole demo collection as it stands.
pub fn commit(collection: &Collection, message: &str) -> Result<()> {
    let mut files = Tree::read(collection.root())?;
    files.retain(|name, _| !Path::new(name).starts_with(LOCAL_STATE));
    collection.repo()?.commit(&files, &[], message).map(drop)
}
