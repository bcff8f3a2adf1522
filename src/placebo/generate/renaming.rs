//! Neutral names for the bundled files, since a name such as `test-first.md` is advice.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::base::files::Tree;
use crate::placebo::bundle::{
    Bundled, bundled, file_name, folders, paths_in, steers_loading, stem_and_extension,
};
use crate::placebo::leaks::LeakDetector;
use crate::placebo::passage::Passage;

/// The old and new path of each text file, by its old file name.
#[derive(Default)]
pub struct Renaming(BTreeMap<String, Vec<(String, String)>>);

impl Renaming {
    /// Picks a new name for each text file. Folders and extensions stay, unless a folder's name is itself forbidden.
    pub fn new(files: &Tree, detector: &LeakDetector, mut draw: impl FnMut() -> String) -> Self {
        let mut taken: BTreeSet<String> =
            files.iter().flat_map(|(path, _)| path.split('/')).map(str::to_lowercase).collect();
        let mut fresh = |ending: &str| {
            let stem = draw();
            let (mut name, mut number) = (format!("{stem}{ending}"), 1);
            while !taken.insert(name.to_lowercase()) {
                number += 1;
                name = format!("{stem}-{number}{ending}");
            }
            name
        };
        let is_forbidden = |name: &str| {
            let name = Passage::of_clause(name);
            !detector.forbidden_words(&name, &name.sentences[0]).is_empty()
        };
        let (mut new_folders, mut renamed) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for (path, _) in bundled(files)
            .filter(|(path, _)| !steers_loading(path))
            .filter(|(path, entry)| matches!(Bundled::of(path, entry), Bundled::Text { .. }))
        {
            let mut new = String::new();
            for folder in folders(path) {
                new += new_folders.entry(folder).or_insert_with(|| {
                    if is_forbidden(folder) { fresh("") } else { folder.to_owned() }
                });
                new.push('/');
            }
            let (stem, _) = stem_and_extension(path);
            new += &fresh(&file_name(path)[stem.len()..]);
            renamed.entry(file_name(path).to_owned()).or_default().push((path.to_owned(), new));
        }
        Self(renamed)
    }

    pub fn new_path(&self, old: &str) -> Option<&str> {
        self.0
            .get(file_name(old))?
            .iter()
            .find(|(path, _)| path == old)
            .map(|(_, new)| new.as_str())
    }

    pub fn new_paths(&self) -> impl Iterator<Item = &str> {
        self.0.values().flatten().map(|(_, new)| new.as_str())
    }

    /// Each word of `text`, from the file `from`, that names a bundled file, and the path to write for it.
    pub fn links_in(&self, text: &str, from: &str) -> Vec<(Range<usize>, String)> {
        let mut links: Vec<(Range<usize>, String)> = Vec::new();
        for span in paths_in(text) {
            if let Some(path) = self
                .follow(&text[span.clone()], from)
                .filter(|_| links.last().is_none_or(|(last, _)| last.end <= span.start))
            {
                let start = text[..span.start].trim_end_matches(|c: char| !c.is_whitespace()).len();
                let end = text[span.end..]
                    .find(char::is_whitespace)
                    .map_or(text.len(), |length| span.end + length);
                links.extend((!text[start..end].contains("://")).then_some((start..end, path)));
            }
        }
        links
    }

    /// The new path, with as many of its folders as the old one was written with.
    fn follow(&self, written: &str, from: &str) -> Option<String> {
        let parts: Vec<&str> = written.split('/').collect();
        let shared = |old: &str| {
            old.rsplit('/').zip(parts.iter().rev()).take_while(|(a, b)| a == *b).count()
        };
        let nearness =
            |old: &str| folders(old).zip(folders(from)).take_while(|(a, b)| a == b).count();
        let (old, new) = self
            .0
            .get(file_name(written))?
            .iter()
            .max_by_key(|(old, _)| (shared(old), nearness(old)))?;
        let new: Vec<&str> = new.split('/').collect();
        let climbs = parts.iter().take_while(|part| matches!(**part, "." | ".."));
        let path: Vec<&str> = climbs.chain(&new[new.len() - shared(old)..]).copied().collect();
        Some(path.join("/"))
    }
}
