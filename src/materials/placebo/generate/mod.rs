//! The two placebos: `matched`, of the skill's size and shape, and `shuffled`, of its words.

mod draft;
mod header;
mod outline;
mod output;
mod renaming;
mod shuffle;

use draft::Draft;
use outline::Outliner;
use renaming::Renaming;

use super::Context;
use super::bundle::{Bundled, OwnFiles, bundled, stem_and_extension};
use super::filler::{Filler, Language};
use super::language;
use super::leaks::LeakDetector;
use super::length::Length;
use super::markup::Style;
use super::passage::Passage;
use crate::base::files::{Entry, Tree};
use crate::base::rng::Rng;
use crate::error::{Error, Result};
use crate::format::skill::{self, MAIN_FILE, Skill};
use crate::format::study::Version;

/// Fewer words than this are readable in any order.
const MIN_SHUFFLED_WORDS: usize = 30;
const MAX_TEXT_BYTES: usize = 32 << 20;
/// How often leaks are repaired and the length is corrected, since each can undo a little of the other.
const FINISHING_ROUNDS: usize = 3;

pub struct Generated {
    pub matched: Tree,
    pub shuffled: Tree,
    /// What both placebos keep of the skill's description.
    pub kept_description: Option<String>,
    pub warnings: Vec<String>,
}

struct Generator<'a> {
    skill: &'a Skill,
    context: &'a Context<'a>,
    detector: &'a LeakDetector,
    filler: &'a Filler<'a>,
    han: Language,
    renaming: Renaming,
    own_files: OwnFiles,
}

/// A text of the skill, and the length that its placebo should have.
struct Original<'a> {
    path: &'a str,
    text: &'a str,
    style: Style,
    /// What starts each line of a file in [`Style::Code`].
    comment: &'a str,
    target: Length,
}

/// Makes a skill's placebos. Their bytes depend only on the skill and the context.
pub fn generate(skill: &Skill, context: &Context) -> Result<Generated> {
    let (Version::V1 | Version::V2) = context.version;
    let files: Vec<_> = bundled(skill.files())
        .map(|(path, entry)| (path, entry, Bundled::of(path, entry)))
        .collect();
    let mut all_text = skill.text().to_owned();
    for (_, _, file) in &files {
        if let Bundled::Text { text, .. } = file {
            all_text.extend(["\n", text]);
        }
    }
    if all_text.len() > MAX_TEXT_BYTES {
        return Err(Error::new("the skill holds more than the limit of 32 MiB of text")
            .help("leave its data files out with `exclude`"));
    }
    let detector = LeakDetector::new(skill, context.mechanism);
    let filler = Filler::new(&all_text, &detector.declared, context.avoided_words)?;
    let renaming = Renaming::new(
        skill.files(),
        &detector,
        &filler,
        Rng::new(context.seed, &["placebo", "names"]),
    );
    let own_files = OwnFiles::new(renaming.new_paths(), skill.files());
    let generator = Generator {
        skill,
        context,
        detector: &detector,
        filler: &filler,
        han: Language::of_han_in(&all_text),
        renaming,
        own_files,
    };

    let mut generated = generator.main_files();
    let mut left_out = Vec::new();
    for (path, entry, file) in &files {
        let (new_path, entries) = match (file, generator.renaming.new_path(path)) {
            (Bundled::Text { text, style }, Some(new_path)) => {
                let original = Original {
                    path,
                    text,
                    style: *style,
                    comment: comment(path, entry),
                    target: Length::of(text),
                };
                (
                    new_path,
                    generator
                        .both(&original)
                        .0
                        .map(|text| Entry { mode: entry.mode, ..Entry::file(text) }),
                )
            }
            (Bundled::Licence, _) => (*path, [(*entry).clone(), (*entry).clone()]),
            _ => {
                left_out.push(*path);
                continue;
            }
        };
        let [matched, shuffled] = entries;
        generated.matched.insert(new_path, matched);
        generated.shuffled.insert(new_path, shuffled);
    }
    if !left_out.is_empty() {
        generated
            .warnings
            .push(format!("the placebos leave out what is not text: {}", left_out.join(", ")));
    }
    Ok(generated)
}

impl Generated {
    /// Warns that scripts have no placebo. Call it where the skill is installed with its files.
    pub fn warn_of_scripts(&mut self, skill: &Skill) {
        let warning =
            "the placebos' scripts do nothing, so the skill is tested as text and tools together";
        self.warnings.extend(skill.has_scripts().then(|| warning.to_owned()));
    }
}

impl<'a> Generator<'a> {
    /// Both placebos, so far with only their `SKILL.md`.
    fn main_files(&self) -> Generated {
        let header = self.header();
        let (whole, used) = (Length::of(self.skill.text()), Length::of(&header.text));
        let target = Length {
            words: whole.words.saturating_sub(used.words),
            tokens: whole.tokens.saturating_sub(used.tokens),
        };
        let (bodies, is_shuffled) = self.both(&Original {
            path: MAIN_FILE,
            text: self.skill.body(),
            style: Style::Markdown,
            comment: "",
            target,
        });
        let line_end =
            if header.text.is_empty() || header.text.ends_with('\n') { "" } else { "\n" };
        let texts = bodies.map(|body| {
            format!("{}{}{body}", header.text, if body.is_empty() { "" } else { line_end })
        });

        let mut warnings = header.warnings;
        if !is_shuffled {
            warnings.push("the skill has too little prose for any order to hide it, so `shuffled` is a second `matched`".to_owned());
        }
        if !language::has_filler(self.skill.body()) {
            warnings.push("there is no filler in the skill's language, so `matched` is in English, which may change the language of replies".to_owned());
        }
        if let Some(Length { words, tokens }) =
            texts.iter().map(|text| Length::of(text)).find(|length| !length.matches(whole))
        {
            warnings.push(format!("a placebo has {words} words and {tokens} tokens, and could come no nearer to the skill's {} and {}", whole.words, whole.tokens));
        }
        let bom = if self.skill.frontmatter().has_bom { "\u{feff}" } else { "" };
        let [matched, shuffled] =
            texts.map(|text| Tree::from_iter([(MAIN_FILE, Entry::file(format!("{bom}{text}")))]));
        Generated { matched, shuffled, kept_description: header.kept_description, warnings }
    }

    /// A text's `matched` and `shuffled`, and whether the second really is a shuffle.
    fn both(&self, original: &Original) -> ([String; 2], bool) {
        let matched = self.filled(original, "matched");
        if original.style == Style::Code {
            return ([matched.clone(), matched], false);
        }
        match self.shuffled(original) {
            Some(shuffled) => ([matched, shuffled], true),
            None => ([matched, self.filled(original, "shuffled")], false),
        }
    }

    fn filled(&self, original: &Original, arm: &str) -> String {
        let mut draft = self.draft(&[arm, original.path]);
        match original.style {
            Style::Markdown => {
                self.outliner(&mut draft, original.path, false).markdown(original.text)
            }
            Style::Code => self
                .outliner(&mut draft, original.path, false)
                .code(original.text, original.comment),
        }
        self.finish(draft, original)
    }

    fn shuffled(&self, original: &Original) -> Option<String> {
        let mut draft = self.draft(&["shuffled", original.path]);
        self.outliner(&mut draft, original.path, true).markdown(original.text);
        if shuffle::own_words(&draft) < MIN_SHUFFLED_WORDS {
            return None;
        }
        shuffle::deal(&mut draft);
        // A text of very few different words keeps its pairs in any order.
        Some(self.finish(draft, original))
            .filter(|text| self.detector.source.is_shuffled_in(&self.passage(text, original.style)))
    }

    fn finish(&self, mut draft: Draft, original: &Original) -> String {
        let leaks = |text: &str| {
            self.detector
                .leaks(&self.passage(text, original.style))
                .into_iter()
                .map(|leak| leak.span)
                .collect()
        };
        draft.fill();
        for _ in 0..FINISHING_ROUNDS {
            draft.settle(original.target);
            if !shuffle::repair(&mut draft, leaks) {
                break;
            }
        }
        draft.text()
    }

    fn passage(&self, text: &str, style: Style) -> Passage {
        Passage::new(text, style, &self.own_files.mentions(text))
    }

    fn draft(&self, purpose: &[&str]) -> Draft<'a> {
        Draft::new(self.filler, Rng::new(self.context.seed, &[&["placebo"], purpose].concat()))
    }

    fn outliner<'o>(
        &'o self,
        draft: &'o mut Draft<'a>,
        path: &'o str,
        keeps_words: bool,
    ) -> Outliner<'o, 'a> {
        Outliner {
            draft,
            keeps_words,
            han: self.han,
            declared: &self.detector.declared,
            renaming: &self.renaming,
            path,
        }
    }
}

/// The marker that turns a line of this file into a comment. A data file needs none.
fn comment(path: &str, entry: &Entry) -> &'static str {
    let first_line = entry.text().and_then(super::passage::shebang).unwrap_or_default();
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
