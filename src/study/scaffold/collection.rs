//! `init`: what a repository needs to be a collection. Nothing that is there is overwritten.

use std::path::{Path, PathBuf};

use crate::base::files;
use crate::error::{Error, Result};
use crate::format::collection::{Collection, EVIDENCE, POLICY, SKILLS, guards_of};
use crate::format::policy::{self, Mode};
use crate::history::gated_skills::Adoption;

/// How a collection starts.
#[derive(Clone, Copy, Default)]
pub struct InitOptions {
    /// The policy demands more than a receipt.
    pub strict: bool,
    /// Adopts a repository that has skills already, with as few files as can be.
    pub mode: Option<Mode>,
    pub without_workflows: bool,
}

/// Makes a folder a collection, or gives one the workflows that it lacks. Returns it, and the files
/// that were written.
pub fn init(folder: &Path, options: InitOptions) -> Result<(Collection, Vec<PathBuf>)> {
    files::create_folder(folder)?;
    let collection = Collection::at(folder)?;
    let repo = collection.repo()?;
    let adopts = options.mode.is_some();
    let fixtures = if adopts { Adoption::of(repo)?.fixture_globs() } else { Vec::new() };
    let policy = policy::template(options.strict, options.mode, &fixtures);
    let mut wanted: Vec<(PathBuf, String)> = Vec::new();
    if (options.strict || adopts)
        && collection.path(POLICY).exists()
        && files::read_text(&collection.path(POLICY))? != policy
    {
        return Err(Error::new("there is a policy already")
            .at(collection.path(POLICY))
            .help("edit it, or remove it and repeat the command"));
    }
    let is_from_scratch = !adopts && !collection.path(POLICY).exists();
    // `register` and `run` guard each folder as they first use it.
    let guarded = if is_from_scratch { &EVIDENCE[..] } else { &[] };
    for evidence in guarded {
        wanted.extend(
            guards_of(evidence).iter().map(|(name, content)| {
                (collection.path(evidence).join(name), (*content).to_owned())
            }),
        );
    }
    if is_from_scratch && !collection.path(SKILLS).exists() {
        wanted.push((collection.path(SKILLS).join(".gitkeep"), String::new()));
    }
    if !options.without_workflows {
        wanted.extend(super::workflows::wanted(repo, is_from_scratch));
    }
    // The policy marks the collection, so it goes last.
    wanted.push((collection.path(POLICY), policy));
    wanted.retain(|(path, _)| !path.exists());
    wanted.iter().try_for_each(|(path, content)| files::write_atomically(path, content))?;
    Ok((collection, wanted.into_iter().map(|(path, _)| path).collect()))
}
