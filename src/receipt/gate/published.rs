//! Results that a change brings ready-made must be the ones that the logs give.

use super::Context;
use crate::error::Result;
use crate::format::collection::RECEIPTS;
use crate::history::order::{Commit, Objects};
use crate::receipt::verify::{Finding, Promise};

impl Context<'_> {
    /// The faults in the results that the change brings.
    pub(super) fn invented_results(&self) -> Result<Vec<Finding>> {
        let mut edited = self.edited_results()?;
        if edited.is_empty() {
            return Ok(Vec::new());
        }
        let help = "run `sugarpill report` and commit; or restore the file, and let the results be written after the merge";
        let outdated = match (self.request.outdated_results)() {
            Ok(outdated) => outdated,
            Err(error) => return Ok(vec![Promise::Numbers.broken_by(error, self.collection)]),
        };
        let studies = self.verifier.studies()?;
        let is_stray = |path: &String| {
            let page = path.strip_prefix(RECEIPTS).and_then(|name| name.strip_prefix('/'));
            page.is_some_and(|name| {
                name.ends_with(".md") && !name.eq_ignore_ascii_case("README.md")
            }) && self.collection.path(path).is_file()
                && !studies.iter().any(|study| study.receipt_page() == *path)
        };
        let is_outdated = |path: &String| {
            let real = self.collection.path(path);
            outdated
                .iter()
                .any(|file| *file == real || Some(file) == real.canonicalize().ok().as_ref())
        };
        edited.retain(|path| is_stray(path) || is_outdated(path));
        let fault = Promise::Numbers
            .finding("this change brings results that are not what the logs give")
            .help(help);
        Ok(edited.iter().map(|path| fault.clone().at(path)).collect())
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
