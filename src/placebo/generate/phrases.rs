//! Chooses a wording's next sentence or heading: on its topic, of a fitting length, and not said before.

use std::collections::{HashMap, VecDeque};

use super::skeleton::Subject;
use crate::base::rng::Rng;
use crate::placebo::bank::{Bank, Entry, Place, Register, Row, Setting};
use crate::placebo::filler::Language;
use crate::placebo::length::{self, Size};
use crate::placebo::lint::Linter;

/// How many entries are drawn from for each place, and how many of their texts are then measured.
const ENTRIES_TRIED: usize = 8;
const TEXTS_MEASURED: usize = 3;
/// How many more entries are tried where every text of those would leak.
const TRIES: usize = 4;
/// How many phrases must pass before an entry may come again without cost.
const RECENT: usize = 30;
/// Shorter pieces, in bytes, are too common for a reader to notice that they return.
const NOTICEABLE: usize = 9;

// What speaks for and against a phrase, on the scale of `Size::miss`.
const CHANCE: u64 = 48;
const USED_COST: isize = 120;
const RECENT_COST: isize = 70;
const REPEAT_COST: isize = 200;
const LEAK_COST: isize = 150;
const CHOPPY_COST: isize = 6;
const ON_TOPIC_GAIN: isize = 25;
const WRITTEN_FOR_IT_GAIN: isize = 70;
const GOES_ON_GAIN: isize = 130;

/// A text of the bank, in lower case and without a full stop.
pub struct Phrase {
    pub text: String,
    /// Its language, and its number in that language's bank.
    entry: (Language, usize),
    pieces: Vec<&'static str>,
}

/// The place that a phrase is wanted for.
#[derive(Clone, Copy)]
pub struct Wanted {
    /// [`Place::Anywhere`] takes the topic's own sentences too.
    pub place: Place,
    pub language: Language,
    pub subject: Subject,
    /// What is left of the gap. A sentence may leave part of it to another.
    pub size: Size,
}

pub struct Phrases<'a> {
    register: Register,
    linter: &'a Linter<'a>,
    pub rng: Rng,
    /// How much the right length counts against all else. Steering raises it.
    pub strictness: isize,
    /// The bank's topics, in the order in which the wording takes them.
    topics: Vec<usize>,
    cast: usize,
    /// How often each entry, text and piece of text stands in the file so far.
    entry_uses: [Vec<isize>; 4],
    text_uses: HashMap<String, isize>,
    piece_uses: HashMap<&'static str, isize>,
    recent: VecDeque<(Language, usize)>,
    harmless: HashMap<String, bool>,
}

impl<'a> Phrases<'a> {
    /// For a file that is mostly in `language`. `cast` is the same for all the files of one wording.
    pub fn new(
        register: Register,
        language: Language,
        linter: &'a Linter<'a>,
        cast: usize,
        mut rng: Rng,
    ) -> Self {
        let all = 0..register.bank(language).topics.len();
        let is_harmless = |topic: &usize| {
            let name = |language| register.bank(language).topic(*topic)[0];
            linter.is_harmless(name(Language::English))
                && (language == Language::English || linter.is_harmless(name(language)))
        };
        let mut topics: Vec<usize> = all.clone().filter(is_harmless).collect();
        if topics.is_empty() {
            topics = all.collect();
        }
        rng.shuffle(&mut topics);
        let (entry_uses, text_uses, piece_uses, recent, harmless) = Default::default();
        Self {
            register,
            linter,
            rng,
            strictness: 1,
            topics,
            cast,
            entry_uses,
            text_uses,
            piece_uses,
            recent,
            harmless,
        }
    }

    pub fn bank(&self, language: Language) -> &'static Bank {
        self.register.bank(language)
    }

    /// The name and facts of the wording's topic with this number.
    pub fn row(&self, topic: usize, language: Language) -> &'static Row {
        self.bank(language).topic(self.setting(topic).topic)
    }

    fn setting(&self, topic: usize) -> Setting {
        Setting { topic: self.topics[topic % self.topics.len()], cast: self.cast }
    }

    /// Whether a text neither echoes the skill nor holds a forbidden word.
    pub fn is_harmless(&mut self, text: &str) -> bool {
        if let Some(known) = self.harmless.get(text) {
            return *known;
        }
        let is_harmless = self.linter.is_harmless(text);
        self.harmless.insert(text.to_owned(), is_harmless);
        is_harmless
    }

    /// The best harmless phrase for a place, which is then counted as used.
    pub fn choose(&mut self, wanted: Wanted) -> Option<Phrase> {
        let ranked = self.ranked(wanted);
        for entries in ranked.chunks(ENTRIES_TRIED).take(TRIES) {
            for phrase in self.drawn(entries, wanted) {
                if self.is_harmless(&phrase.text) {
                    self.count(&phrase, 1);
                    if wanted.is_sentence() {
                        self.recent.push_front(phrase.entry);
                        self.recent.truncate(RECENT);
                    }
                    return Some(phrase);
                }
            }
        }
        None
    }

    /// Adds `change` to the uses of a phrase. One that is taken out of the file is free again.
    pub fn count(&mut self, phrase: &Phrase, change: isize) {
        let (language, number) = phrase.entry;
        self.entry_uses[language as usize][number] += change;
        *self.text_uses.entry(phrase.text.clone()).or_default() += change;
        for piece in phrase.pieces.iter().filter(|piece| piece.len() >= NOTICEABLE) {
            *self.piece_uses.entry(piece).or_default() += change;
        }
    }

    /// Whether a phrase leads into the next, so that neither should be taken out alone.
    pub fn is_written_for_its_topic(&self, phrase: &Phrase) -> bool {
        let (language, number) = phrase.entry;
        matches!(self.bank(language).entries[number].place, Place::About { .. })
    }

    /// The cost and number of each entry that could stand in a place, the cheapest first.
    fn ranked(&mut self, wanted: Wanted) -> Vec<(isize, usize)> {
        let Wanted { language, size, .. } = wanted;
        let entries = &self.bank(language).entries;
        self.entry_uses[language as usize].resize(entries.len(), 0);
        let mut is_recent = vec![false; entries.len()];
        for (_, number) in self.recent.iter().filter(|(own, _)| *own == language) {
            is_recent[*number] = true;
        }
        let (mut chance, mut ranked) = (self.rng.next_u64(), Vec::new());
        for (number, entry) in entries.iter().enumerate() {
            let Some(gain) = self.gain(entry, number, wanted) else { continue };
            chance = chance.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let too_long = (entry.fewest_words - size.words).max(0);
            let too_short =
                if wanted.is_sentence() { 0 } else { (size.words - entry.most_words).max(0) };
            // A heading is new with each topic.
            let variety = if wanted.is_sentence() { entry.variety } else { 4 * entry.variety };
            let cost = Size { words: self.strictness * (too_long + too_short), ..Size::default() }
                .miss()
                + wanted.choppiness(entry.most_words)
                + USED_COST * self.entry_uses[language as usize][number] / variety
                + RECENT_COST * isize::from(is_recent[number])
                + ((chance >> 33) % CHANCE) as isize;
            ranked.push((cost - gain, number));
        }
        ranked.sort_unstable();
        ranked
    }

    /// How well an entry suits the subject of a place, unless it may not stand there.
    fn gain(&self, entry: &Entry, number: usize, wanted: Wanted) -> Option<isize> {
        let Wanted { place, language, subject, .. } = wanted;
        match entry.place {
            Place::About { topic, goes_on } if place == Place::Anywhere => {
                let follows = self.recent.front() == Some(&(language, number.wrapping_sub(1)));
                let gain = match () {
                    () if topic != self.setting(subject.topic).topic => return None,
                    () if follows => GOES_ON_GAIN,
                    () if goes_on => return None,
                    () if self.is_next_in_order(language, number) => WRITTEN_FOR_IT_GAIN,
                    () => ON_TOPIC_GAIN,
                };
                Some(if subject.column == 0 { gain } else { 0 })
            }
            Place::Theme if place == Place::Heading => Some(0),
            own if own == place => Some(match entry.columns & (1 << subject.column) {
                0 => 0,
                _ if subject.column > 0 || place == Place::Heading => GOES_ON_GAIN,
                _ => ON_TOPIC_GAIN,
            }),
            _ => None,
        }
    }

    /// Whether a sentence about a topic is its first, or comes after one that was used.
    fn is_next_in_order(&self, language: Language, number: usize) -> bool {
        let entries = &self.bank(language).entries;
        let topic = |number: usize| match entries.get(number)?.place {
            Place::About { topic, .. } => Some(topic),
            _ => None,
        };
        let before = number.wrapping_sub(1);
        topic(before) != topic(number) || self.entry_uses[language as usize][before] > 0
    }

    /// Texts of these entries, the best first.
    fn drawn(&mut self, entries: &[(isize, usize)], wanted: Wanted) -> Vec<Phrase> {
        let (bank, setting) = (self.bank(wanted.language), self.setting(wanted.subject.topic));
        let mut drawn = Vec::new();
        for &(entry_cost, number) in entries {
            let entry = &bank.entries[number];
            let draws = if matches!(wanted.place, Place::Title | Place::Opening | Place::Theme) {
                6
            } else {
                2
            };
            for _ in 0..entry.variety.min(draws) {
                let mut pieces = Vec::new();
                entry.pattern.draw(setting, &mut self.rng, &mut pieces);
                let phrase =
                    Phrase { text: pieces.concat(), entry: (wanted.language, number), pieces };
                let words = length::words(&phrase.text).cast_signed();
                let off = wanted.due(words).words - words;
                let cost = entry_cost
                    + wanted.choppiness(words)
                    + self.staleness(&phrase)
                    + Size { words: self.strictness * off, ..Size::default() }.miss();
                drawn.push((cost, phrase));
            }
        }
        drawn.sort_by_key(|(cost, _)| *cost);
        // Tokens are dear to count, so they only choose among the best.
        let best = drawn.len().min(TEXTS_MEASURED * self.strictness.unsigned_abs());
        drawn[..best].sort_by_cached_key(|(cost, phrase)| {
            let size = Size::of(&format!(" {}", phrase.text));
            cost + self.strictness * Size { words: 0, ..wanted.due(size.words) - size }.miss() / 2
        });
        drawn.into_iter().map(|(_, phrase)| phrase).collect()
    }

    /// How much of a phrase the reader has met already.
    fn staleness(&self, phrase: &Phrase) -> isize {
        let bytes =
            |piece: &&str| piece.len().cast_signed() * self.piece_uses.get(piece).unwrap_or(&0);
        let met: isize =
            phrase.pieces.iter().filter(|piece| piece.len() >= NOTICEABLE).map(bytes).sum();
        USED_COST * met / phrase.text.len().max(1).cast_signed()
            + REPEAT_COST * self.text_uses.get(&phrase.text).unwrap_or(&0)
            + LEAK_COST * isize::from(self.harmless.get(&phrase.text) == Some(&false))
    }
}

impl Wanted {
    fn is_sentence(self) -> bool {
        matches!(self.place, Place::Opening | Place::Anywhere)
    }

    /// What it costs that a short phrase reads as choppy where there is room for more.
    fn choppiness(self, words: isize) -> isize {
        let fluent =
            shortest_words(self.language) * if self.place == Place::Opening { 4 } else { 2 };
        CHOPPY_COST * (self.size.words.min(fluent) - words).max(0)
    }

    /// The size that a phrase of so many words should have: its share if another can follow it, else all.
    fn due(self, words: isize) -> Size {
        let goes_on =
            self.is_sentence() && self.size.words - words >= shortest_words(self.language);
        if goes_on { self.size.share(words) } else { self.size }
    }
}

/// The words of the shortest sentence that a bank has many of.
pub fn shortest_words(language: Language) -> isize {
    match language {
        Language::English => 4,
        Language::Korean => 3,
        Language::Chinese => 6,
        Language::Japanese => 10,
    }
}
