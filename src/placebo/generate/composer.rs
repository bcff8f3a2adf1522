//! Writes text of a given size from the bank: sentences, a title, or a line that stands for code.

use std::collections::{HashMap, VecDeque};

use crate::base::rng::Rng;
use crate::placebo::bank::{Kind, Phrase, Pools};
use crate::placebo::filler::Language;
use crate::placebo::length::Size;

/// How many phrases are compared for each place.
const CANDIDATES: usize = 24;
/// How many sentences must pass before a pattern may come again without cost.
const RECENT: usize = 24;
/// What a phrase's faults cost, on the scale of [`Size::miss`].
const REPEAT_COST: isize = 70;
const RECENT_COST: isize = 45;
const OTHER_KIND_COST: isize = 25;
/// The tokens of the brackets and backticks around a name in a sentence.
const BRACKET_TOKENS: isize = 2;
const SHORTEST_NAME: isize = 3;
/// A run of sentences with fewer words than this reads as choppy, so each missing word has a cost.
const FLUENT_WORDS: isize = 10;
const CHOPPY_COST: isize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Sentences,
    Title,
    Code,
}

/// A text, and the bank's phrases in it.
#[derive(Default)]
pub struct Composed<'a> {
    pub text: String,
    phrases: Vec<&'a Phrase>,
}

pub struct Composer<'a> {
    pools: &'a Pools<'a>,
    pub rng: Rng,
    /// The share of sentences that should be about attitude.
    attitude_percent: usize,
    /// The most tokens of a name within a sentence.
    pub longest_name: isize,
    /// How often each phrase stands in the file so far.
    uses: HashMap<&'a str, isize>,
    recent_patterns: VecDeque<usize>,
}

impl<'a> Composer<'a> {
    pub fn new(pools: &'a Pools<'a>, attitude_percent: usize, rng: Rng) -> Self {
        let (uses, recent_patterns) = Default::default();
        Self { pools, rng, attitude_percent, longest_name: 6, uses, recent_patterns }
    }

    pub fn compose(&mut self, form: Form, language: Language, want: Size) -> Composed<'a> {
        let titles = &self.pools.of(language).titles;
        let fits_a_title = titles.last().is_some_and(|longest| want.words <= longest.size.words);
        let reads_as_prose = want.words >= 6 && 2 * want.tokens <= 3 * want.words;
        match form {
            Form::Title if fits_a_title => {
                let phrases = Vec::from_iter(self.choose(titles, want, isize::MAX));
                Composed { text: phrases.iter().map(|title| capitalised(title)).collect(), phrases }
            }
            Form::Title => {
                let mut composed = self.sentences(language, want);
                composed.text.pop();
                composed
            }
            Form::Code if language == Language::English && !reads_as_prose => {
                Composed { text: self.code(want), phrases: Vec::new() }
            }
            Form::Code => {
                let comment = self.sentences(language, want);
                Composed { text: format!("# {}", comment.text), ..comment }
            }
            Form::Sentences => self.sentences(language, want),
        }
    }

    /// Forgets a text that will not stand in the file, so that its phrases are free again.
    pub fn discard(&mut self, composed: &Composed<'a>) {
        for phrase in &composed.phrases {
            *self.uses.entry(&phrase.text).or_default() -= 1;
        }
    }

    fn sentences(&mut self, language: Language, mut left: Size) -> Composed<'a> {
        let pool = self.pools.of(language);
        let (space, stop) = if language.has_spaces() { (" ", ".") } else { ("", "。") };
        let shortest = pool.sentences.get(pool.sentences.len() / 20).map_or(1, |at| at.size.words);
        let mut composed = Composed::default();
        while composed.phrases.is_empty() || 2 * left.words > shortest {
            // Plain sentences have too few tokens to a word for text that was full of code.
            let plain_percent = if language == Language::Korean { 300 } else { 135 };
            let spare = left.tokens - plain_percent * left.words / 100 - BRACKET_TOKENS;
            let has_name = left.words > 4 && spare >= SHORTEST_NAME.max(left.words / 8);
            let room =
                Size { words: left.words - isize::from(has_name), tokens: left.tokens - 1, ..left };
            let is_label = composed.phrases.is_empty() && room.words < shortest;
            let from = if is_label { &pool.titles } else { &pool.sentences };
            let Some(phrase) = self.choose(from, room, shortest) else { break };
            let mut sentence = format!("{space}{}", capitalised(phrase));
            if has_name {
                sentence +=
                    &format!(" (`{}`)", self.names(1, spare.min(self.longest_name)).concat());
            }
            sentence += stop;
            left = left - Size::of(&sentence);
            composed.text += &sentence;
            composed.phrases.push(phrase);
        }
        composed.text = composed.text.trim_start().to_owned();
        composed
    }

    /// The best of a few phrases to start a text of size `want`. It may leave `shortest` words or
    /// more for another.
    fn choose(&mut self, phrases: &'a [Phrase], want: Size, shortest: isize) -> Option<&'a Phrase> {
        let up_to = |words: isize| phrases.partition_point(|phrase| phrase.size.words <= words);
        let ending = up_to(want.words - 1).saturating_sub(CANDIDATES / 4)
            ..phrases.len().min(up_to(want.words) + CANDIDATES / 4);
        let opening = 0..up_to(want.words.saturating_sub(shortest));
        let is_attitude = self.rng.below(100) < self.attitude_percent;
        let unwanted = if is_attitude { Kind::Routine } else { Kind::Attitude };
        let can_end = up_to(want.words - 1) < phrases.len();
        let mut candidates = Vec::new();
        for draw in 0..CANDIDATES {
            let ends = opening.is_empty() || (can_end && draw % 3 > 0);
            let range = if ends { &ending } else { &opening };
            candidates.extend(phrases.get(range.start + self.rng.below(range.len())));
        }
        let cost = |phrase: &&Phrase| {
            let goes_on = want.words - phrase.size.words >= shortest;
            let due = if goes_on { want.share(phrase.size.words) } else { want };
            (due - phrase.size).miss()
                + CHOPPY_COST * isize::from(goes_on) * (FLUENT_WORDS - phrase.size.words).max(0)
                + REPEAT_COST * self.uses.get(phrase.text.as_str()).unwrap_or(&0)
                + RECENT_COST * isize::from(self.recent_patterns.contains(&phrase.pattern))
                + OTHER_KIND_COST * isize::from(phrase.kind == unwanted)
        };
        let best = candidates.into_iter().min_by_key(cost)?;
        *self.uses.entry(&best.text).or_default() += 1;
        self.recent_patterns.push_front(best.pattern);
        self.recent_patterns.truncate(RECENT);
        Some(best)
    }

    /// A line such as `calm_spirit = warm_regard`.
    fn code(&mut self, want: Size) -> String {
        let count = want.words.max(1);
        let has_commas = want.tokens > 2 * count;
        let marks = if has_commas { count - 1 } else { (count - 1).min(1) };
        let mut names = self.names(count, want.tokens - marks);
        match names.remove(0) {
            only if names.is_empty() => only,
            first => format!("{first} = {}", names.join(if has_commas { ", " } else { " " })),
        }
    }

    /// `count` names of about `tokens` tokens in all.
    fn names(&mut self, count: isize, tokens: isize) -> Vec<String> {
        let words = &self.pools.names;
        let mut draw = || words.get(self.rng.below(words.len())).copied().unwrap_or(("0", 2));
        let mut names: Vec<String> = (0..count).map(|_| draw().0.to_owned()).collect();
        let (mut spent, mut turn) = (count, 0);
        while spent < tokens {
            let (word, cost) = draw();
            if spent + cost <= tokens {
                names[turn] += &format!("_{word}");
                turn = (turn + 1) % names.len();
            }
            spent += cost;
        }
        names
    }
}

fn capitalised(phrase: &Phrase) -> String {
    let mut text = phrase.text.clone();
    text.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    text
}
