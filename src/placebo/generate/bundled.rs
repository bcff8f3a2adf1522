//! The placebos of the files beside `SKILL.md`.

use rayon::prelude::*;

use super::Generator;
use super::renaming::Renaming;
use super::text::{Original, TextWriter};
use crate::base::files::{Entry, Tree};
use crate::format::skill;
use crate::placebo::bundle::{Bundled, steers_loading, stem_and_extension};
use crate::placebo::length::Length;
use crate::placebo::markup::Style;
use crate::placebo::passage::shebang;

/// A file of the skill, and what can be made of it once for all the texts.
pub struct BundledFile<'a> {
    path: &'a str,
    entry: &'a Entry,
    placebo: Placebo<'a>,
}

enum Placebo<'a> {
    /// The same file under the same name.
    Copy(Entry),
    /// The same text under each text's own name.
    Inert(String),
    /// Markdown, which each text writes in its own way.
    Written(Original<'a>),
    LeftOut,
}

impl<'a> BundledFile<'a> {
    pub fn all(generator: &Generator, files: &'a [(&'a str, &'a Entry, Bundled)]) -> Vec<Self> {
        let no_links = Renaming::default();
        let writer = TextWriter::new(generator, "", &no_links);
        let read = |(path, entry, kind): &'a (&'a str, &'a Entry, Bundled)| {
            let placebo = match kind {
                Bundled::Text { text, .. } if steers_loading(path) => {
                    Placebo::Copy(Entry::file(generator.settings(text)))
                }
                Bundled::Text { text, style } => {
                    let original = Original { path, text, target: Length::of(text) };
                    match style {
                        Style::Markdown => Placebo::Written(original),
                        Style::Code => {
                            Placebo::Inert(writer.inert(&original, comment(path, entry)))
                        }
                    }
                }
                Bundled::Licence => Placebo::Copy((*entry).clone()),
                Bundled::Binary => Placebo::LeftOut,
            };
            Self { path, entry, placebo }
        };
        files.par_iter().map(read).collect()
    }

    /// The paths of the files that have no placebo.
    pub fn left_out(files: &[Self]) -> Vec<&'a str> {
        files
            .iter()
            .filter(|file| matches!(file.placebo, Placebo::LeftOut))
            .map(|file| file.path)
            .collect()
    }

    /// The bundled files of one text. `write` gives its Markdown, or else that describes landscape.
    pub fn folder(
        files: &[Self],
        writer: &TextWriter,
        write: impl Fn(&Original) -> Option<String> + Sync,
    ) -> Tree {
        let placebo = |file: &Self| {
            let text = match &file.placebo {
                Placebo::Copy(entry) => return Some((file.path.to_owned(), entry.clone())),
                Placebo::Inert(text) => text.clone(),
                Placebo::Written(original) => {
                    write(original).unwrap_or_else(|| writer.landscape(original))
                }
                Placebo::LeftOut => return None,
            };
            let path = writer.renaming.new_path(file.path)?;
            Some((path.to_owned(), Entry { mode: file.entry.mode, ..Entry::file(text) }))
        };
        files.par_iter().filter_map(placebo).collect::<Vec<_>>().into_iter().collect()
    }
}

/// The marker that turns a line of this file into a comment. A data file needs none.
fn comment(path: &str, entry: &Entry) -> &'static str {
    let first_line = entry.text().and_then(shebang).unwrap_or_default();
    match stem_and_extension(path).1.to_lowercase().as_str() {
        "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "tsx" | "go" | "rs" | "c" | "h" | "cpp"
        | "cs" | "java" | "kt" | "swift" => "// ",
        "lua" | "sql" | "hs" => "-- ",
        "bat" | "cmd" => ":: ",
        "yaml" | "yml" | "toml" | "ini" => "# ",
        _ if ["node", "deno", "bun"].iter().any(|runtime| first_line.ends_with(runtime)) => "// ",
        _ if skill::is_script(path, entry) => "# ",
        _ => "",
    }
}
