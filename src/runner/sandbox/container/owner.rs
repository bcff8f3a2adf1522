//! Finding and removing the containers of one sugarpill, also after it has died.
//!
//! It labels its containers and snapshots with the name of its folder, and leaves a note there that
//! names the engine.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Engine;
use crate::base::files;
use crate::error::Result;
use crate::runner::sandbox::scratch;

const LABEL: &str = "sugarpill.owner";
const NOTE: &str = "containers.json";

#[derive(Serialize, Deserialize)]
struct Note {
    engine: PathBuf,
    /// An image to run `chown` in.
    image: String,
}

/// Notes that this process will have containers, and returns the label for them.
pub fn announce(engine: &Engine, image: &str) -> Result<String> {
    let folder = scratch::own_folder()?;
    let note = Note { engine: engine.program.clone(), image: image.to_owned() };
    files::write_atomically(&folder.join(NOTE), serde_json::to_vec(&note).unwrap_or_default())?;
    Ok(label(folder))
}

fn label(folder: &Path) -> String {
    format!("{LABEL}={}", folder.file_name().unwrap_or_default().display())
}

/// Removes the containers and snapshots of the sugarpill whose folder this is.
pub fn remove_all(folder: &Path) -> Result<()> {
    let note = fs::read(folder.join(NOTE)).unwrap_or_default();
    let Ok(Note { engine, image }) = serde_json::from_slice(&note) else { return Ok(()) };
    let engine = Engine::at(engine);
    let filter = format!("--filter=label={}", label(folder));
    let remove = |list: &str, remove: &[&str]| {
        let found = engine.ask([list, "--all", "--quiet", &filter])?;
        if !found.is_empty() {
            engine.ask(remove.iter().copied().chain(found.lines()))?;
        }
        Result::Ok(!found.is_empty())
    };
    if remove("ps", &["rm", "--force", "--volumes"])? {
        // A container that was cut off leaves files of its own users, which we could not remove.
        let volume = format!("--volume={}:/left", folder.display());
        let run = ["run", "--rm", "--network=none", "--user=0", "--security-opt=label=disable"];
        let chown = [
            "--entrypoint=/bin/sh",
            &volume,
            &image,
            "-c",
            "chown -hR $(stat -c %u:%g /left) /left",
        ];
        let _ = engine.ask(run.into_iter().chain(chown));
    }
    remove("images", &["rmi", "--force", "--no-prune"]).map(drop)
}
