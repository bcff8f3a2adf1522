//! `init`: what a repository needs to be a collection. Nothing that is there is overwritten.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use crate::base::files;
use crate::base::git::Repo;
use crate::error::{Error, Result};
use crate::format::collection::{Collection, EVIDENCE, EVIDENCE_GUARDS, POLICY, SKILLS};
use crate::format::policy;

static WORKFLOWS: Dir = include_dir!("$CARGO_MANIFEST_DIR/ci");
const INSTALLED: &str = ".github/workflows";
const GATE: &str = "sugarpill-gate.yml";
const AT_TOP: &str = "working-directory: .";

/// Returns the collection and the files that were written.
pub fn init(folder: &Path, strict: bool) -> Result<(Collection, Vec<PathBuf>)> {
    let collection = Collection::at(folder)?;
    let repo = Repo::open(collection.root())?;
    let policy = if strict { policy::STRICT_TEXT } else { policy::DEFAULT_TEXT };
    let mut wanted: Vec<(PathBuf, String)> = Vec::new();
    if strict
        && collection.path(POLICY).exists()
        && files::read_text(&collection.path(POLICY))? != policy
    {
        return Err(Error::new("there is a policy already")
            .at(collection.path(POLICY))
            .help("edit it, or remove it and repeat the command"));
    }
    for evidence in EVIDENCE {
        wanted.extend(
            EVIDENCE_GUARDS
                .map(|(name, content)| (collection.path(evidence).join(name), content.to_owned())),
        );
    }
    if !collection.path(SKILLS).exists() {
        wanted.push((collection.path(SKILLS).join(".gitkeep"), String::new()));
    }
    let top = repo.git.workdir().unwrap_or(collection.root());
    for workflow in
        WORKFLOWS.files().filter(|file| file.path().extension().is_some_and(|end| end == "yml"))
    {
        let text =
            workflow.contents_utf8().unwrap_or_default().replace(AT_TOP, &working_directory(&repo));
        wanted.push((collection.path("ci").join(workflow.path()), text.clone()));
        wanted.push((top.join(INSTALLED).join(workflow.path()), text));
    }
    // The policy marks the collection, so it goes last.
    wanted.push((collection.path(POLICY), policy.to_owned()));
    wanted.retain(|(path, _)| !path.exists());
    EVIDENCE.iter().try_for_each(|folder| collection.unignore(folder))?;
    wanted.iter().try_for_each(|(path, content)| files::write_atomically(path, content))?;
    Ok((collection, wanted.into_iter().map(|(path, _)| path).collect()))
}

/// The repository's gate, if it works in another folder and so leaves this collection ungated.
pub fn foreign_gate(collection: &Collection) -> Result<Option<PathBuf>> {
    let repo = Repo::open(collection.root())?;
    let gate = repo.git.workdir().unwrap_or(collection.root()).join(INSTALLED).join(GATE);
    let is_own =
        files::read_text(&gate)?.lines().any(|line| line.trim() == working_directory(&repo));
    Ok((!is_own).then_some(gate))
}

fn working_directory(repo: &Repo) -> String {
    match repo.prefix.strip_suffix('/') {
        Some(subfolder) => format!("working-directory: {}", serde_json::Value::from(subfolder)),
        None => AT_TOP.to_owned(),
    }
}
