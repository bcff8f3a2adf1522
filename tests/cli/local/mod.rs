//! The `local` agent through the binary, on a tiny model with random weights.

#![cfg(feature = "local")]

mod download;
mod hub;
mod real;
mod running;

use std::path::{Path, PathBuf};

use crate::support::Collection;

const STUDY: &str = "signing";

fn tiny_model() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/local/reference/llama")
}

/// A study of this model on 8 tasks, with a copy of the tiny one at `models/tiny`.
fn study_of(model: &str, more: &str) -> Collection {
    let collection = Collection::with_study(STUDY, "true");
    let agent = format!("agent: {{kind: local, models: [\"{model}\"], max_tokens: 12}}\n{more}");
    collection.write_claim(STUDY, "", &agent);
    for file in tiny_model().read_dir().unwrap().flatten() {
        let copy = Path::new("models/tiny").join(file.file_name());
        collection.write(copy, std::fs::read(file.path()).unwrap());
    }
    collection
}
