//! Results that a change brings ready-made must be the ones that the logs give.

use std::path::PathBuf;

use super::{Gate, Review};
use crate::error::Result;
use crate::format::collection::{Collection, RECEIPTS};
use crate::history::order::{Commit, Objects};
use crate::receipt::verify::{Finding, Promise};

impl Gate {
    /// Refuses each edited page that is among the `outdated` ones, which the logs do not give.
    pub fn compare_pages(&mut self, collection: &Collection, outdated: Result<Vec<PathBuf>>) {
        match outdated {
            Err(error) => self.faults.push(Promise::Numbers.broken_by(error, collection)),
            Ok(outdated) => {
                let is_outdated = |page: &&String| {
                    let path = collection.path(page);
                    outdated.contains(&path)
                        || path.canonicalize().is_ok_and(|it| outdated.contains(&it))
                };
                self.faults.extend(self.edited_pages.iter().filter(is_outdated).map(invented));
            }
        }
        self.passed &= self.faults.is_empty();
    }
}

fn invented(page: impl AsRef<str>) -> Finding {
    let help = "run `sugarpill report` and commit; or restore the file, and let the results be \
                written after the merge";
    Promise::Numbers
        .finding("this change brings results that are not what the logs give")
        .at(page.as_ref())
        .help(help)
}

impl Review<'_> {
    /// The pages of results that the change brings. One that belongs to no study is a fault.
    pub(super) fn edited_pages(&self, faults: &mut Vec<Finding>) -> Result<Vec<String>> {
        let mut edited = self.edited_results()?;
        if edited.is_empty() {
            return Ok(edited);
        }
        let studies = self.verifier.studies()?;
        let is_stray = |path: &mut String| {
            let page = path.strip_prefix(RECEIPTS).and_then(|name| name.strip_prefix('/'));
            page.is_some_and(|name| {
                name.ends_with(".md") && !name.eq_ignore_ascii_case("README.md")
            }) && self.collection.path(&path).is_file()
                && !studies.iter().any(|study| study.receipt_page() == *path)
        };
        faults.extend(edited.extract_if(.., is_stray).map(invented));
        Ok(edited)
    }

    /// The files in `receipts/` that the change adds or edits, and the README if it edits the results there.
    fn edited_results(&self) -> Result<Vec<String>> {
        let (mut objects, graph) = (Objects::new(self.repo)?, &self.history.graph);
        let Some(head) = self.history.head else { return Ok(Vec::new()) };
        let forks: Vec<Commit> = self.base.forks.iter().copied().chain([self.base.tip]).collect();
        let mut pages = |commit: Commit| objects.folder(graph[commit].root, RECEIPTS);
        let (now, before) =
            (pages(head)?, forks.iter().map(|fork| pages(*fork)).collect::<Result<Vec<_>>>()?);
        let introduced =
            objects.introduced(now, &before)?.into_iter().filter(|entry| entry.id.is_some());
        let mut edited: Vec<String> =
            introduced.map(|entry| format!("{RECEIPTS}/{}", entry.name)).collect();
        edited.sort();
        for item in objects
            .listing(graph[head].root)?
            .items()
            .filter(|it| it.name.eq_ignore_ascii_case(b"README.md"))
        {
            let name = String::from_utf8_lossy(item.name);
            let mut block = |commit| {
                Ok(results_in(&self.history.file(&mut objects, commit, &name)?.unwrap_or_default()))
            };
            let (now, before) =
                (block(head)?, forks.iter().map(|fork| block(*fork)).collect::<Result<Vec<_>>>()?);
            // The block that `init` writes holds no number, and is soon out of date.
            if now.contains(|c: char| c.is_ascii_digit() || c == '*') && !before.contains(&now) {
                edited.push(name.into_owned());
            }
        }
        Ok(edited)
    }
}

/// All from a README's first marker to its last, however many there are.
fn results_in(readme: &[u8]) -> String {
    let text = String::from_utf8_lossy(readme).replace("\r\n", "\n");
    let marker =
        regex::Regex::new(r"(?i-u)<!--\s*sugarpill:\s*(begin|end)\s*-->").expect("a valid pattern");
    let markers: Vec<_> = marker.find_iter(&text).collect();
    markers
        .first()
        .zip(markers.last())
        .map_or(String::new(), |(first, last)| text[first.start()..last.end()].to_owned())
}
