//! The two placebos: `matched`, of the skill's size and shape, and `shuffled`, of its words.

mod composer;
mod draft;
mod generated;
mod header;
mod outline;
mod output;
mod renaming;
mod shuffle;
mod skeleton;
mod wording;

pub use generated::Generated;

use std::ops::Range;

use composer::Composer;
use draft::Draft;
use outline::Outliner;
use renaming::Renaming;
use skeleton::SkeletonReader;

use super::Context;
use super::bank::Pools;
use super::bundle::{Bundled, OwnFiles, bundled, steers_loading, stem_and_extension};
use super::filler::{Filler, Language};
use super::language;
use super::leaks::LeakDetector;
use super::length::{Length, Size, is_within};
use super::markup::Style;
use super::passage::Passage;
use crate::base::files::{Entry, Tree};
use crate::base::rng::Rng;
use crate::error::{Error, Result};
use crate::format::skill::{self, MAIN_FILE, Skill};
use crate::format::trial::SHUFFLED;

/// Fewer words than this are readable in any order.
const MIN_SHUFFLED_WORDS: usize = 30;
const MAX_TEXT_BYTES: usize = 32 << 20;
/// How often leaks are repaired and the length is corrected, since each can undo a little of the other.
const FINISHING_ROUNDS: usize = 3;
/// For each wording of `matched`, the share of its sentences that are about attitude, in percent.
const ATTITUDE: [usize; 8] = [50, 85, 15, 65, 35, 75, 25, 95];

struct Generator<'a> {
    skill: &'a Skill,
    context: &'a Context<'a>,
    detector: &'a LeakDetector,
    filler: &'a Filler<'a>,
    /// The sentences of a readable `matched`.
    pools: &'a Pools<'a>,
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
    match skill.plugin(context.agent)? {
        Some(plugin) => super::plugin::generate(&plugin, context),
        None => of_skill(skill, context),
    }
}

pub(super) fn of_skill(skill: &Skill, context: &Context) -> Result<Generated> {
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
    let pools = Pools::new(skill.text(), &detector.declared, context.seed);
    let mut renamed = skill.files().clone();
    renamed.retain(|path, _| !steers_loading(path));
    let renaming =
        Renaming::new(&renamed, &detector, &filler, Rng::new(context.seed, &["placebo", "names"]));
    let own_files = OwnFiles::new(renaming.new_paths(), skill.files());
    let generator = Generator {
        skill,
        context,
        detector: &detector,
        filler: &filler,
        pools: &pools,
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
                let texts = generator.both(&original);
                (new_path, texts.map(|text| Entry { mode: entry.mode, ..Entry::file(text) }))
            }
            (Bundled::Text { text, .. }, _) if steers_loading(path) => {
                let copy = Entry::file(generator.settings(text));
                (*path, [copy.clone(), copy])
            }
            (Bundled::Licence, _) => (*path, [(*entry).clone(), (*entry).clone()]),
            _ => {
                left_out.push(*path);
                continue;
            }
        };
        let [matched, shuffled] = entries;
        for (name, files) in &mut generated.texts {
            files.insert(
                new_path,
                if name.starts_with(SHUFFLED) { &shuffled } else { &matched }.clone(),
            );
        }
    }
    if !left_out.is_empty() {
        generated
            .warnings
            .push(format!("the placebos leave out what is not text: {}", left_out.join(", ")));
    }
    Ok(generated)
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
        let (text, style) = (self.skill.body(), Style::Markdown);
        let original = Original { path: MAIN_FILE, text, style, comment: "", target };
        let names = self.context.texts();
        let (mut is_shuffled, mut is_landscape, mut bodies) = (true, false, Vec::new());
        for (index, name) in names.iter().enumerate() {
            let body = if name.starts_with(SHUFFLED) {
                self.shuffled(&original, name).or_else(|| {
                    is_shuffled = false;
                    None
                })
            } else {
                self.readable(&original, index).or_else(|| {
                    is_landscape = true;
                    None
                })
            };
            bodies.push(body.unwrap_or_else(|| self.filled(&original, name)));
        }
        let line_end =
            if header.text.is_empty() || header.text.ends_with('\n') { "" } else { "\n" };
        let with_header = |body: String| {
            format!("{}{}{body}", header.text, if body.is_empty() { "" } else { line_end })
        };
        let texts: Vec<String> = bodies.into_iter().map(with_header).collect();

        let mut warnings = header.warnings;
        if is_landscape {
            let warning =
                "no readable text has the skill's length, so `matched` describes landscape";
            warnings.push(warning.to_owned());
        }
        if !is_shuffled {
            warnings.push(
                "the skill has too little prose for any order to hide it, so `shuffled` is a \
                second `matched`"
                    .to_owned(),
            );
        }
        if !language::has_filler(self.skill.body()) {
            warnings.push(
                "there is no filler in the skill's language, so `matched` is in English, which \
                may change the language of replies"
                    .to_owned(),
            );
        }
        if let Some(Length { words, tokens }) =
            texts.iter().map(|text| Length::of(text)).find(|length| !length.matches(whole))
        {
            warnings.push(format!(
                "a placebo has {words} words and {tokens} tokens, and could come no nearer to \
                the skill's {} and {}",
                whole.words, whole.tokens
            ));
        }
        let bom = if self.skill.frontmatter().has_bom { "\u{feff}" } else { "" };
        let folder = |text| Tree::from_iter([(MAIN_FILE, Entry::file(format!("{bom}{text}")))]);
        Generated {
            texts: names.into_iter().zip(texts.iter().map(folder)).collect(),
            kept_description: header.kept_description,
            warnings,
        }
    }

    /// A bundled text's `matched` and `shuffled`.
    fn both(&self, original: &Original) -> [String; 2] {
        if original.style == Style::Code {
            let comments = self.filled(original, "matched");
            return [comments.clone(), comments];
        }
        let or_filled =
            |text: Option<String>, arm| text.unwrap_or_else(|| self.filled(original, arm));
        [
            or_filled(self.readable(original, 0), "matched"),
            or_filled(self.shuffled(original, SHUFFLED), "shuffled"),
        ]
    }

    /// One wording from the bank, unless the length cannot be reached.
    fn readable(&self, original: &Original, wording: usize) -> Option<String> {
        let purpose = ["placebo", "wording", &wording.to_string(), original.path];
        let rng = Rng::new(self.context.seed, &purpose);
        let composer = Composer::new(self.pools, ATTITUDE[wording], rng);
        let reader =
            SkeletonReader { han: self.han, renaming: &self.renaming, path: original.path };
        let Length { words, tokens } = original.target;
        let target = Size {
            words: words.cast_signed(),
            tokens: tokens.cast_signed(),
            ..Size::of(original.text)
        };
        let leaks = |text: &str| self.leaks(text, original.style);
        wording::write(&reader.read(original.text), composer, target, leaks).filter(|text| {
            let own = Length::of(text);
            is_within(own.words, words, 4, 2) && is_within(own.tokens, tokens, 12, 6)
        })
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

    fn shuffled(&self, original: &Original, name: &str) -> Option<String> {
        let mut draft = self.draft(&[name, original.path]);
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
        let leaks = |text: &str| self.leaks(text, original.style);
        draft.fill();
        for _ in 0..FINISHING_ROUNDS {
            draft.settle(original.target);
            if !shuffle::repair(&mut draft, leaks) {
                break;
            }
        }
        draft.text()
    }

    fn leaks(&self, text: &str, style: Style) -> Vec<Range<usize>> {
        self.detector.leaks(&self.passage(text, style)).into_iter().map(|leak| leak.span).collect()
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
