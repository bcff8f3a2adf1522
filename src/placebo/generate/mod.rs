//! The eight texts: wordings of the skill's size and shape, and shuffles of its words.
//!
//! A wording is a `skeleton` whose gaps the `composer` fills from a bank. A shuffle is a `draft` of
//! the skill's own words, laid out by `outline`.

mod bundled;
mod composer;
mod draft;
mod facts;
mod generated;
mod header;
mod marks;
mod outline;
mod output;
mod phrases;
mod renaming;
mod shuffle;
mod skeleton;
mod text;
mod wording;

pub use generated::Generated;

use rayon::prelude::*;

use bundled::BundledFile;
use draft::Draft;
use header::Header;
use renaming::Renaming;
use text::{Original, TextWriter};

use super::bank::{self, Register};
use super::bundle::{Bundled, bundled};
use super::filler::{Filler, Language};
use super::leaks::LeakDetector;
use super::length::Length;
use super::lint::Linter;
use super::{Context, language};
use crate::base::files::{Entry, Tree};
use crate::base::rng::Rng;
use crate::error::{Error, Result};
use crate::format::skill::{MAIN_FILE, Skill};
use crate::format::trial::SHUFFLED;

const MAX_TEXT_BYTES: usize = 32 << 20;

/// What all the texts of one skill share.
struct Generator<'a> {
    skill: &'a Skill,
    context: &'a Context<'a>,
    detector: &'a LeakDetector,
    linter: &'a Linter<'a>,
    filler: &'a Filler<'a>,
    /// The language of the skill's Han characters.
    han: Language,
    craft: Register,
}

/// One text's `SKILL.md` below its frontmatter, and its other files.
struct Written {
    body: String,
    files: Tree,
    shortfall: Option<Shortfall>,
}

/// How a text is not of the kind that its name says.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shortfall {
    NotShuffled,
    Landscape,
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
    let index = || LeakDetector::new(skill, context.mechanism);
    // The tokenizer loads meanwhile.
    let (detector, whole) = rayon::join(index, || Length::of(skill.text()));
    let han = Language::of_han_in(&all_text);
    let language = Language::of_text(skill.body(), han);
    let rng = Rng::new(context.seed, &["placebo", "craft"]);
    let generator = Generator {
        skill,
        context,
        detector: &detector,
        linter: &Linter::new(skill, context, &detector, &[]),
        filler: &Filler::new(&all_text, &detector.declared, context.avoided_words)?,
        han,
        craft: Register::craft(&all_text, context.avoided_words, language, rng),
    };
    Ok(generator.all_texts(whole, &BundledFile::all(&generator, &files)))
}

impl<'a> Generator<'a> {
    /// Every text, each with a `SKILL.md` of the length `whole`.
    fn all_texts(&self, whole: Length, bundle: &[BundledFile]) -> Generated {
        let Header { text: header, kept_description, mut warnings } = self.header();
        let used = Length::of(&header);
        let target = Length {
            words: whole.words.saturating_sub(used.words),
            tokens: whole.tokens.saturating_sub(used.tokens),
        };
        let body = Original { path: MAIN_FILE, text: self.skill.body(), target };
        let names = self.context.texts();
        let mut texts = Vec::new();
        let mut shortfalls = Vec::new();
        let mut odd_length = None;
        for (name, written) in names.iter().zip(self.write(&names, &body, bundle)) {
            let Written { body, mut files, shortfall } = written;
            let needs_line_end = !header.is_empty() && !header.ends_with('\n') && !body.is_empty();
            let text = format!("{header}{}{body}", if needs_line_end { "\n" } else { "" });
            odd_length = odd_length.or(Some(Length::of(&text)).filter(|own| !own.matches(whole)));
            let bom = if self.skill.frontmatter().has_bom { "\u{feff}" } else { "" };
            files.insert(MAIN_FILE, Entry::file(format!("{bom}{text}")));
            texts.push((name.clone(), files));
            shortfalls.extend(shortfall.map(|shortfall| (shortfall, name.as_str())));
        }
        warnings.extend(self.warnings(&shortfalls, &BundledFile::left_out(bundle)));
        warnings.extend(odd_length.map(|Length { words, tokens }| {
            format!(
                "a placebo has {words} words and {tokens} tokens, and could come no nearer to \
                the skill's {} and {}",
                whole.words, whole.tokens
            )
        }));
        Generated { texts, kept_description, warnings }
    }

    fn write(&self, names: &[String], body: &Original, bundle: &[BundledFile]) -> Vec<Written> {
        // One shuffle of the bundled files hides as much as another, so the shuffles share theirs.
        let masked_names = self.renaming(SHUFFLED, |rng| self.filler.noun(rng).to_owned());
        let shuffler = TextWriter::new(self, SHUFFLED, &masked_names);
        let shuffled_files = names
            .iter()
            .any(|name| name == SHUFFLED)
            .then(|| BundledFile::folder(bundle, &shuffler, |original| shuffler.shuffle(original)));
        let write_one = |(number, name): (usize, &String)| {
            let register = Register::of_text(number, self.craft);
            let or_landscape = |writer: &TextWriter, shortfall| match writer.wording(body, register)
            {
                Some(text) => (text, shortfall),
                None => (writer.landscape(body), Some(Shortfall::Landscape)),
            };
            if let Some(files) = shuffled_files.as_ref().filter(|_| name.starts_with(SHUFFLED)) {
                let writer = TextWriter::new(self, name, &masked_names);
                let (body, shortfall) = match writer.shuffle(body) {
                    Some(text) => (text, None),
                    None => or_landscape(&writer, Some(Shortfall::NotShuffled)),
                };
                return Written { body, files: files.clone(), shortfall };
            }
            let own_names = self.renaming(name, |rng| self.topic_name(register, rng));
            let writer = TextWriter::new(self, name, &own_names);
            let (body, shortfall) = or_landscape(&writer, None);
            let files =
                BundledFile::folder(bundle, &writer, |original| writer.wording(original, register));
            Written { body, files, shortfall }
        };
        names.par_iter().enumerate().map(write_one).collect()
    }

    /// New names for the bundled files of the text called `name`, from the words that `draw` gives.
    fn renaming(&self, name: &str, draw: impl Fn(&mut Rng) -> String) -> Renaming {
        let mut rng = Rng::new(self.context.seed, &["placebo", "names", name]);
        Renaming::new(self.skill.files(), self.detector, || draw(&mut rng))
    }

    /// A topic of the register as a file's name, or a noun of the filler if that one would leak.
    fn topic_name(&self, register: Register, rng: &mut Rng) -> String {
        let topics = &register.bank(Language::English).topics;
        let name = bank::key(topics[rng.below(topics.len())][0]);
        if self.linter.is_harmless(&name) { name } else { self.filler.noun(rng).to_owned() }
    }

    fn warnings(&self, shortfalls: &[(Shortfall, &str)], left_out: &[&str]) -> Vec<String> {
        let named = |wanted: Shortfall| {
            let names = shortfalls.iter().filter(|(shortfall, _)| *shortfall == wanted);
            let names: Vec<String> = names.map(|(_, name)| format!("`{name}`")).collect();
            (!names.is_empty()).then(|| names.join(", "))
        };
        let landscape = named(Shortfall::Landscape).map(|names| {
            format!("no wording has the skill's length, so a description of landscape stands for {names}")
        });
        let not_shuffled = named(Shortfall::NotShuffled).map(|names| {
            format!("the skill has too little prose for any order to hide it, so a further wording stands for {names}")
        });
        let english = (!language::has_filler(self.skill.body())).then(|| {
            "there is no bank in the skill's language, so the wordings are in English, which may \
            change the language of replies"
                .to_owned()
        });
        let binary = (!left_out.is_empty())
            .then(|| format!("the placebos leave out what is not text: {}", left_out.join(", ")));
        [landscape, not_shuffled, english, binary].into_iter().flatten().collect()
    }

    fn draft(&self, purpose: &[&str]) -> Draft<'a> {
        Draft::new(self.filler, Rng::new(self.context.seed, &[&["placebo"], purpose].concat()))
    }
}
