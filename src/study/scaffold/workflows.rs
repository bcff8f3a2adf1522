//! The GitHub workflows that `init` writes, and the step in them that installs sugarpill.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::LazyLock;

use include_dir::{Dir, File, include_dir};
use regex::{NoExpand, Regex};

use crate::base::files::{self, Digest};
use crate::base::git::Repo;
use crate::error::Result;
use crate::format::collection::Collection;

static WORKFLOWS: Dir = include_dir!("$CARGO_MANIFEST_DIR/ci");
const INSTALLED: &str = ".github/workflows";
const GATE: &str = "sugarpill-gate.yml";
/// What a collection needs to be gated, to test a contributor's skill and to publish its results.
const ESSENTIAL: [&str; 4] =
    [GATE, "sugarpill-approve.yml", "sugarpill-run.yml", "sugarpill-report.yml"];
const AT_TOP: &str = "working-directory: .";

/// What `init` says without `--source`. The workflows then fail with the same words.
pub const NO_SOURCE: &str = "The workflows cannot install sugarpill until its source is set. Run \
    `sugarpill init --source OWNER/REPO@REF --checksum SHA256` with the values in the notes of its \
    release, and commit the change.";

/// The first line of the step that installs sugarpill, and the lines that are indented below it.
static INSTALL_STEP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^ {6}- name: Install sugarpill\n(?: {8}.*\n)*").expect("the pattern is valid")
});

/// A GitHub repository with sugarpill's Action and releases, at a commit or a tag.
#[derive(Clone, Debug, PartialEq)]
pub struct Release {
    repository: String,
    reference: String,
}

impl FromStr for Release {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let form = r"^(?:(?:https://)?github\.com/)?([\w-]+/[\w.-]+?)(?:\.git)?/?(?:@([\w.+-]+))?$";
        let found = Regex::new(form).expect("the pattern is valid").captures(typed.trim());
        let found = found.ok_or("write OWNER/REPO@REF, as in the notes of a release")?;
        let reference = found.get(2).map_or_else(this_release, |given| given.as_str().to_owned());
        Ok(Self { repository: found[1].to_owned(), reference })
    }
}

impl Release {
    fn install_step(&self, checksum: Digest) -> String {
        let Self { repository, reference } = self;
        let is_tag = reference.starts_with('v') && reference.contains('.');
        let version = if is_tag { reference.clone() } else { this_release() };
        [
            "      - name: Install sugarpill\n".to_owned(),
            format!("        uses: {repository}@{reference}\n"),
            "        with:\n".to_owned(),
            format!("          version: {version}\n"),
            format!("          checksum: \"{checksum}\"\n"),
        ]
        .concat()
    }
}

fn this_release() -> String {
    format!("v{}", env!("CARGO_PKG_VERSION"))
}

/// The files to write, by path: every workflow, or else the essential ones alone.
pub fn wanted(repo: &Repo, all: bool) -> Vec<(PathBuf, String)> {
    let is_essential = |file: &File| ESSENTIAL.iter().any(|name| Path::new(name) == file.path());
    let installed = |file: &File| {
        let text = file.contents_utf8().unwrap_or_default();
        (
            repo.top().join(INSTALLED).join(file.path()),
            text.replace(AT_TOP, &working_directory(repo)),
        )
    };
    WORKFLOWS.files().filter(|file| all || is_essential(file)).map(installed).collect()
}

/// Makes the collection's workflows install this release, and returns those that it changed.
/// The rest of each file stays as the maintainers have it.
pub fn pin(collection: &Collection, source: &Release, checksum: Digest) -> Result<Vec<PathBuf>> {
    let step = source.install_step(checksum);
    let mut changed = Vec::new();
    for path in present(collection)? {
        let text = files::read_text(&path)?;
        let pinned = INSTALL_STEP.replace_all(&text, NoExpand(&step));
        if pinned != text {
            files::write_atomically(&path, pinned.as_bytes())?;
            changed.push(path);
        }
    }
    Ok(changed)
}

/// Whether a workflow of the collection still fails for want of a source.
pub fn lack_source(collection: &Collection) -> Result<bool> {
    let sentence = NO_SOURCE.replace('`', r"\`");
    let texts: Result<Vec<_>> =
        present(collection)?.iter().map(|path| files::read_text(path)).collect();
    Ok(texts?.iter().any(|text| text.contains(&sentence)))
}

/// The repository's gate, if it works in another folder and so leaves this collection ungated.
pub fn foreign_gate(collection: &Collection) -> Result<Option<PathBuf>> {
    let repo = collection.repo()?;
    let gate = repo.top().join(INSTALLED).join(GATE);
    let is_own =
        files::read_text(&gate)?.lines().any(|line| line.trim() == working_directory(repo));
    Ok((!is_own).then_some(gate))
}

/// The workflows that the collection has.
pub fn present(collection: &Collection) -> Result<Vec<PathBuf>> {
    let wanted = wanted(collection.repo()?, true);
    Ok(wanted.into_iter().map(|(path, _)| path).filter(|path| path.exists()).collect())
}

fn working_directory(repo: &Repo) -> String {
    match repo.prefix.strip_suffix('/') {
        Some(subfolder) => {
            // GitHub evaluates an expression even within quotes, and this one gives back its own start.
            let inert = subfolder.replace("${{", "${{ '${{' }}");
            format!("working-directory: {}", serde_json::Value::from(inert))
        }
        None => AT_TOP.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_is_read_as_people_write_it() {
        let source = |typed: &str| typed.parse::<Release>();
        for typed in ["https://github.com/o/r.js.git@v1.2.0", " github.com/o/r.js/@v1.2.0"] {
            assert_eq!(source(typed), source("o/r.js@v1.2.0"));
        }
        assert_eq!(source("o/r").unwrap().reference, this_release());
        for typed in ["sugarpill", "o/r@", "o/r@v1\n  run: x", "o/r@${{ x }}", "https://a.b/o/r"] {
            assert!(source(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn every_install_step_fails_with_the_words_of_init_until_it_is_pinned() {
        let steps = WORKFLOWS
            .files()
            .flat_map(|file| INSTALL_STEP.find_iter(file.contents_utf8().unwrap()))
            .map(|step| step.as_str().replace('\\', ""));
        let steps: Vec<String> = steps.collect();
        assert!(steps.len() >= ESSENTIAL.len());
        assert!(steps.iter().all(|step| step.contains(NO_SOURCE) && step.ends_with("exit 1\n")));
    }
}
