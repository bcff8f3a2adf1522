//! One wording: a skeleton filled from the bank, and brought to a size.

use std::collections::BTreeSet;
use std::ops::Range;

use super::composer::{Composed, Composer};
use super::skeleton::{Form, Gap, Skeleton};
use crate::placebo::length::Size;

const STEERING_ROUNDS: isize = 12;
/// Before this round, steering keeps the skill's number of code spans, and sentences that lead into each other.
const LAST_RESORT_ROUND: isize = 3;
const FEW_WORDS: isize = 1200;
/// How often leaks are written anew and the size is corrected again.
const REPAIRING_ROUNDS: usize = 12;

struct Wording<'a> {
    skeleton: &'a Skeleton,
    composer: Composer<'a>,
    /// What fills each gap.
    fillings: Vec<Composed>,
}

/// A text of about the size `target` in which `leaks` finds nothing, unless none was found.
pub fn write<'a>(
    skeleton: &'a Skeleton,
    composer: Composer<'a>,
    target: Size,
    leaks: impl Fn(&str) -> Vec<Range<usize>>,
) -> Option<String> {
    let mut wording = Wording { skeleton, composer, fillings: Vec::new() };
    wording.fill(target);
    for round in 0..REPAIRING_ROUNDS {
        // Steering can bring a leak back, so the last rounds only repair.
        if round < REPAIRING_ROUNDS / 2 {
            wording.steer(target);
        }
        let (text, ends) = wording.text();
        let gap_at = |at: usize| ends.partition_point(|end| *end <= at);
        let spans = leaks(&text);
        if spans.is_empty() {
            return Some(text);
        }
        let leaking: BTreeSet<usize> =
            spans.iter().flat_map(|span| gap_at(span.start)..=gap_at(span.end - 1)).collect();
        for index in leaking.into_iter().filter(|index| *index < ends.len()) {
            let anew = wording.compose(index, Size::of(&wording.fillings[index].text));
            wording.replace(index, anew);
        }
    }
    None
}

impl<'a> Wording<'a> {
    /// Gives each gap its share of what is left, so that later ones make up for earlier errors.
    fn fill(&mut self, target: Size) {
        let gaps = &self.skeleton.gaps;
        let markup = gaps.iter().map(|gap| gap.before.as_str()).chain([self.skeleton.end.as_str()]);
        let mut left = markup.fold(target, |left, markup| left - Size::of(markup));
        let mut weight = gaps.iter().fold(Size::default(), |sum, gap| sum + gap.size);
        for (index, gap) in gaps.iter().enumerate() {
            let share = |own: isize, left: isize, weight: isize| {
                ((2 * own * left + weight) / (2 * weight).max(1)).max(1)
            };
            let want = Size {
                words: share(gap.size.words, left.words, weight.words),
                tokens: share(gap.size.tokens, left.tokens, weight.tokens),
                characters: share(gap.size.characters, left.characters, weight.characters),
            };
            let filling = self.compose(index, want);
            (left, weight) = (left - Size::of(&filling.text), weight - gap.size);
            self.fillings.push(filling);
        }
    }

    /// Writes gaps anew in random order, and keeps each new text that brings the whole nearer.
    fn steer(&mut self, whole: Size) {
        let mut target = whole;

        let mut order: Vec<usize> = (0..self.fillings.len()).collect();
        // A short text of very few gaps gets more tries at each.
        let tries = (FEW_WORDS / whole.words.max(1)).clamp(1, 12).unsigned_abs();
        order = order.repeat((tries / order.len().max(1)).max(1));
        for round in 0..STEERING_ROUNDS {
            let size = Size::of(&self.text().0);
            // Everyday Chinese takes more tokens to a character than a skill's, so a few words give way.
            if round > LAST_RESORT_ROUND && 100 * size.tokens > 110 * whole.tokens {
                target.words = whole.words - whole.words * 3 / 100;
            }
            let mut error = target - size;
            if excess(error, target) == 0 {
                return;
            }
            self.composer.phrases.rng.shuffle(&mut order);
            self.composer.longest_aside = self.composer.longest_aside.max(9 + round * round);
            self.composer.phrases.strictness = 1 + round;
            self.composer.adds_asides = round >= LAST_RESORT_ROUND;
            for &index in &order {
                let phrases = &self.fillings[index].phrases;
                let is_flowing =
                    phrases.iter().any(|one| self.composer.phrases.is_written_for_its_topic(one));
                if is_flowing && round < LAST_RESORT_ROUND {
                    continue;
                }
                let own = Size::of(&self.fillings[index].text);
                let is_title = matches!(
                    self.skeleton.gaps[index].form,
                    Form::Title | Form::Heading | Form::Theme
                );
                let step = |error: isize, own: isize| {
                    let reach = if is_title { 1 } else { 1 + round + own * (1 + round) / 4 };
                    (own + error.clamp(-reach, reach)).max(1)
                };
                let want = Size {
                    words: step(error.words, own.words),
                    tokens: step(error.tokens, own.tokens),
                    characters: step(error.characters, own.characters),
                };
                let anew = self.compose(index, want);
                let after = error + own - Size::of(&anew.text);
                if excess(after, target) < excess(error, target) {
                    self.replace(index, anew);
                    error = after;
                } else {
                    self.composer.discard(&anew);
                }
                if excess(error, target) == 0 {
                    break;
                }
            }
        }
    }

    fn compose(&mut self, index: usize, want: Size) -> Composed {
        self.composer.compose(&self.skeleton.gaps[index], want)
    }

    fn replace(&mut self, index: usize, anew: Composed) {
        self.composer.discard(&std::mem::replace(&mut self.fillings[index], anew));
    }

    /// The whole text, and the byte at which each gap ends.
    fn text(&self) -> (String, Vec<usize>) {
        let (mut text, mut ends) = (String::new(), Vec::new());
        for (gap, filling) in self.skeleton.gaps.iter().zip(&self.fillings) {
            text += &gap.before;
            text += &wrapped(&filling.text, gap);
            ends.push(text.len());
        }
        (text + &self.skeleton.end, ends)
    }
}

/// How far an error lies outside what is near enough to `target`.
fn excess(error: Size, target: Size) -> isize {
    let words = (error.words.abs() - (target.words / 100).max(1)).max(0);
    let tokens = (error.tokens.abs() - (target.tokens / 25).max(3)).max(0);
    Size { words, tokens, characters: 0 }.miss()
}

/// The text on as many lines as the skill's own had, where it has the spaces for that.
fn wrapped(text: &str, gap: &Gap) -> String {
    let (mut lines, mut breaks) = (String::new(), gap.line_breaks.iter().enumerate().peekable());
    let width = text.len() / (gap.line_breaks.len() + 1);
    let (mut written, mut is_in_code) = (0, false);
    for word in text.split(' ') {
        if written > 0 {
            // A code span stays on one line, and no line starts as if with a marker.
            let may_break = !is_in_code && word.starts_with(char::is_alphabetic);
            let is_due =
                |(line, _): &(usize, _)| may_break && written + word.len() / 2 > width * (line + 1);
            lines += breaks.next_if(is_due).map_or(" ", |(_, line_break)| line_break);
        }
        lines += word;
        written += word.len() + 1;
        is_in_code ^= word.matches('`').count() % 2 == 1;
    }
    lines
}
