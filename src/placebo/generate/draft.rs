//! A placebo file in the making: the skill's markup, and slots whose text is steered to a length.

use crate::base::rng::Rng;
use crate::placebo::filler::{Filler, Language};
use crate::placebo::length::{self, Length, is_within};

/// Stands where the skill has symbols and no word.
const MARK: &str = "·";
const SETTLING_ROUNDS: usize = 10;
/// From this round on, the skill's own words may give way to masks.
const LAST_RESORT_ROUND: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Markup and punctuation.
    Fixed,
    /// One of the skill's words in a shuffle, and the filler that would mask it.
    Own(Language),
    Prose {
        language: Language,
        is_capital: bool,
    },
    Names,
    Marks,
}

pub struct Slot {
    pub kind: Kind,
    pub words: usize,
    pub text: String,
}

impl Slot {
    pub fn is_filler(&self) -> bool {
        matches!(self.kind, Kind::Prose { .. } | Kind::Names)
    }

    /// The kind of filler that can stand here.
    fn masked(&self) -> Kind {
        match self.kind {
            Kind::Own(Language::English) => Kind::Names,
            Kind::Own(language) => Kind::Prose { language, is_capital: false },
            other => other,
        }
    }
}

pub struct Draft<'a> {
    pub slots: Vec<Slot>,
    pub rng: Rng,
    filler: &'a Filler<'a>,
}

impl<'a> Draft<'a> {
    pub fn new(filler: &'a Filler<'a>, rng: Rng) -> Self {
        Self { slots: Vec::new(), rng, filler }
    }

    /// Adds a slot, which holds the skill's `text` until [`Draft::fill`].
    pub fn push(&mut self, kind: Kind, text: &str) {
        match self.slots.last_mut() {
            _ if text.is_empty() => {}
            Some(last) if last.kind == kind && matches!(kind, Kind::Fixed | Kind::Marks) => {
                last.text += text
            }
            _ => self.slots.push(Slot { kind, words: length::words(text), text: text.to_owned() }),
        }
    }

    pub fn text(&self) -> String {
        self.slots.iter().map(|slot| slot.text.as_str()).collect()
    }

    /// Replaces the skill's text with filler, each slot making up for some of the error before it.
    pub fn fill(&mut self) {
        let mut error = 0;
        for index in 0..self.slots.len() {
            if matches!(self.slots[index].kind, Kind::Fixed | Kind::Own(_)) {
                continue;
            }
            let own = self.tokens_at(index, &self.slots[index].text);
            let reach = 1 + own / 2;
            self.slots[index].text = self.draw(index, own - error.clamp(-reach, reach));
            error += self.tokens_at(index, &self.slots[index].text) - own;
        }
    }

    /// Puts new filler of about the same length in a slot, also in place of one of the skill's words.
    pub fn mask(&mut self, index: usize) {
        let tokens = self.tokens_at(index, &self.slots[index].text);
        self.slots[index].text = self.draw(index, tokens);
        self.slots[index].kind = self.slots[index].masked();
    }

    /// Brings the text as near to `target` as its slots allow, and says whether it changed.
    pub fn settle(&mut self, target: Length) -> bool {
        let before = self.text();
        self.settle_words(target.words);
        self.settle_tokens(target);
        self.text() != before
    }

    fn settle_tokens(&mut self, target: Length) {
        for round in 0..SETTLING_ROUNDS {
            let tokens = length::tokens(&self.text());
            let is_tolerable = is_within(tokens, target.tokens, 3, 2);
            if is_within(tokens, target.tokens, 1, 1)
                || (is_tolerable && round >= LAST_RESORT_ROUND)
            {
                return;
            }
            self.steer(tokens as isize - target.tokens as isize, round);
        }
        // Only a text that is mostly symbols, or Han characters of many tokens each, is still short.
        let tokens = length::tokens(&self.text());
        if tokens < target.tokens && !is_within(tokens, target.tokens, 3, 2) {
            let marks = format!(" {MARK}").repeat(target.tokens - tokens);
            if let Some(slot) = self.slots.iter_mut().rfind(|slot| slot.kind != Kind::Fixed) {
                slot.text += &marks;
            } else {
                self.push(Kind::Marks, &marks);
            }
        }
    }

    /// Draws slots again, keeping each draw that lessens the `error` in tokens.
    fn steer(&mut self, mut error: isize, round: usize) {
        let may_change = |slot: &Slot| {
            slot.is_filler() || (round >= LAST_RESORT_ROUND && matches!(slot.kind, Kind::Own(_)))
        };
        let mut order: Vec<usize> =
            (0..self.slots.len()).filter(|index| may_change(&self.slots[*index])).collect();
        self.rng.shuffle(&mut order);
        order.sort_by_key(|index| !self.slots[*index].is_filler());
        for index in order {
            if error == 0 {
                return;
            }
            let own = self.tokens_at(index, &self.slots[index].text);
            let reach = 2 + own / 2 + round as isize / 2;
            let text = self.draw(index, own - error.clamp(-reach, reach));
            let after = error + self.tokens_at(index, &text) - own;
            if after.abs() < error.abs() {
                let slot = &mut self.slots[index];
                (slot.kind, slot.text, error) = (slot.masked(), text, after);
            }
        }
    }

    /// Brings the number of words to `target`. It is off only after a new description, or where slots join.
    fn settle_words(&mut self, target: usize) {
        let mut words = length::words(&self.text());
        if words < target && self.elastic_slots().is_empty() {
            self.push(Kind::Fixed, "\n");
            self.push(Kind::Names, "name");
            self.mask(self.slots.len() - 1);
            self.push(Kind::Fixed, "\n");
            words += 1;
        }
        let mut order = self.elastic_slots();
        order.sort_by_key(|index| std::cmp::Reverse(self.slots[*index].words));
        for (done, index) in order.iter().enumerate() {
            let change = words.abs_diff(target).div_ceil(order.len() - done);
            let old = self.slots[*index].words;
            let new = if words < target { old + change } else { old.saturating_sub(change).max(1) };
            if new != old {
                let tokens =
                    self.tokens_at(*index, &self.slots[*index].text) + new as isize - old as isize;
                self.slots[*index].words = new;
                self.slots[*index].text = self.draw(*index, tokens);
                words = (words + new).saturating_sub(old);
            }
        }
        for index in (1..self.slots.len()).rev() {
            let [before, slot] = &mut self.slots[index - 1..=index] else { continue };
            let is_spare = match slot.kind {
                Kind::Own(language) if !language.has_spaces() => true,
                kind => kind != Kind::Fixed && before.kind == Kind::Fixed && before.text == " ",
            };
            if is_spare && slot.words > 0 && words >= target + slot.words {
                before.text.truncate(before.text.trim_end_matches(' ').len());
                words -= slot.words;
                *slot = Slot { kind: Kind::Fixed, words: 0, text: String::new() };
            }
        }
    }

    /// The slots that can have any number of words. A link's target cannot.
    fn elastic_slots(&self) -> Vec<usize> {
        let is_target = |index: usize| index > 0 && self.slots[index - 1].text.ends_with("](");
        (0..self.slots.len())
            .filter(|index| self.slots[*index].is_filler() && !is_target(*index))
            .collect()
    }

    fn draw(&mut self, index: usize, tokens: isize) -> String {
        let (slot, tokens) = (&self.slots[index], tokens.max(0).unsigned_abs());
        match slot.masked() {
            Kind::Prose { language, is_capital } => {
                let mut text = self.filler.prose(language, slot.words, tokens, &mut self.rng);
                if let Some(first) = text.get_mut(..1).filter(|_| is_capital) {
                    first.make_ascii_uppercase();
                }
                text
            }
            Kind::Names => self.filler.names(slot.words, tokens, &mut self.rng),
            _ => MARK.to_owned(),
        }
    }

    /// The tokens of `text` in a slot. A space before a word is part of its first token.
    fn tokens_at(&self, index: usize, text: &str) -> isize {
        let follows_space = index > 0 && self.slots[index - 1].text.ends_with(' ');
        (if follows_space { length::tokens(&format!(" {text}")) } else { length::tokens(text) })
            as isize
    }
}
