//! A sentence with choices of words in it, such as `{sow|start} {crop} in {sowing}`.

use crate::base::rng::Rng;
use crate::base::text::is_han_or_kana;

/// Korean particles: the form after a final consonant, and the form after a vowel.
const PARTICLES: [[&str; 2]; 4] = [["은", "는"], ["이", "가"], ["을", "를"], ["과", "와"]];

#[derive(Clone)]
pub enum Pattern {
    Text(&'static str),
    Sequence(Vec<Pattern>),
    Choice(Vec<Pattern>),
    /// A choice that is not made by chance.
    Given(Given, Vec<&'static str>),
}

/// What decides a choice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Given {
    /// The topic, which has this column of its row.
    Fact(usize),
    /// The wording, which makes it once.
    Cast(usize),
    /// The sound before it.
    Particle,
}

/// What a pattern is drawn for.
#[derive(Clone, Copy)]
pub struct Setting {
    pub topic: usize,
    /// A random number that stays the same through one wording.
    pub cast: usize,
}

/// How long the texts of a pattern are, in spaces and Han characters, which add up across pieces.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub least: isize,
    pub most: isize,
    /// Of all its choices together.
    pub written: isize,
}

impl Pattern {
    /// Reads a line. `named` gives the pattern that a name in braces stands for.
    pub fn parse(line: &'static str, named: &dyn Fn(&str) -> Option<Self>) -> Self {
        let (mut choices, mut sequence) = (Vec::new(), Vec::new());
        let (mut depth, mut start) = (0, 0);
        for (at, byte) in line.bytes().enumerate().chain([(line.len(), b'|')]) {
            match (byte, depth) {
                (b'{' | b'|', 0) => {
                    sequence.extend((at > start).then(|| Self::Text(&line[start..at])))
                }
                (b'}', 1) => sequence.push(Self::in_braces(&line[start..at], named)),
                (b'{', _) => {
                    depth += 1;
                    continue;
                }
                (b'}', _) => {
                    depth -= 1;
                    continue;
                }
                _ => continue,
            }
            if byte == b'|' {
                let parts = std::mem::take(&mut sequence);
                choices
                    .push(<[Self; 1]>::try_from(parts).map_or_else(Self::Sequence, |[only]| only));
            }
            depth = i32::from(byte == b'{');
            start = at + 1;
        }
        <[Self; 1]>::try_from(choices).map_or_else(Self::Choice, |[only]| only)
    }

    fn in_braces(inside: &'static str, named: &dyn Fn(&str) -> Option<Self>) -> Self {
        match inside.split_once('|') {
            Some(forms) if PARTICLES.contains(&forms.into()) => {
                Self::Given(Given::Particle, vec![forms.0, forms.1])
            }
            Some(_) => Self::parse(inside, named),
            None => named(inside).expect("a bank defines each name that it uses"),
        }
    }

    /// Makes each choice, and appends the texts to `pieces`.
    pub fn draw(&self, setting: Setting, rng: &mut Rng, pieces: &mut Vec<&'static str>) {
        match self {
            Self::Text(text) => pieces.push(text),
            Self::Sequence(parts) => parts.iter().for_each(|part| part.draw(setting, rng, pieces)),
            Self::Choice(choices) => choices[rng.below(choices.len())].draw(setting, rng, pieces),
            Self::Given(given, texts) => {
                let index = match given {
                    Given::Fact(_) => setting.topic,
                    Given::Cast(number) => setting.cast >> (8 * number),
                    Given::Particle => {
                        usize::from(pieces.last().is_some_and(|word| ends_in_vowel(word)))
                    }
                };
                pieces.push(texts[index % texts.len()]);
            }
        }
    }

    pub fn extent(&self) -> Extent {
        let either = |a: Extent, b: Extent| Extent {
            least: a.least.min(b.least),
            most: a.most.max(b.most),
            written: a.written + b.written,
        };
        let both = |a: Extent, b: Extent| Extent {
            least: a.least + b.least,
            most: a.most + b.most,
            written: a.written + b.written,
        };
        match self {
            Self::Text(text) => Extent::of(text),
            Self::Sequence(parts) => parts.iter().map(Self::extent).fold(Extent::default(), both),
            Self::Choice(choices) => {
                choices.iter().map(Self::extent).reduce(either).unwrap_or_default()
            }
            // Facts make a sentence new only in small part, so they count as three choices.
            Self::Given(_, texts) => {
                let all =
                    texts.iter().map(|text| Extent::of(text)).reduce(either).unwrap_or_default();
                Extent { written: 3 * (all.most + 1), ..all }
            }
        }
    }

    /// The columns of the topic's row that it can name, a bit for each.
    pub fn facts(&self) -> u8 {
        match self {
            Self::Sequence(parts) => parts.iter().fold(0, |all, part| all | part.facts()),
            Self::Given(Given::Fact(column), _) => 1 << column,
            _ => 0,
        }
    }

    /// The [`opening_bit`] of each text that it gives.
    pub fn openings(&self) -> u128 {
        let of_text = |text: &str| if text.len() < 2 { u128::MAX } else { opening_bit(text) };
        match self {
            Self::Text(text) => of_text(text),
            Self::Sequence(parts) => parts.first().map_or(u128::MAX, Self::openings),
            Self::Choice(choices) => choices.iter().fold(0, |all, choice| all | choice.openings()),
            Self::Given(_, texts) => texts.iter().fold(0, |all, text| all | of_text(text)),
        }
    }

    /// Whether some choices give exactly `text`, in any case.
    pub fn gives(&self, text: &str) -> bool {
        self.starts(text, &str::is_empty)
    }

    /// Whether some choices give a start of `text` after which `accepts` takes the rest.
    fn starts(&self, text: &str, accepts: &dyn Fn(&str) -> bool) -> bool {
        fn in_turn(parts: &[Pattern], text: &str, accepts: &dyn Fn(&str) -> bool) -> bool {
            match parts.split_first() {
                Some((first, later)) => first.starts(text, &|rest| in_turn(later, rest, accepts)),
                None => accepts(text),
            }
        }

        let opens = |own: &str| {
            let halves = text.split_at_checked(own.len());
            halves.is_some_and(|(start, rest)| start.eq_ignore_ascii_case(own) && accepts(rest))
        };
        match self {
            Self::Text(own) => opens(own),
            Self::Sequence(parts) => in_turn(parts, text, accepts),
            Self::Choice(choices) => choices.iter().any(|choice| choice.starts(text, accepts)),
            Self::Given(_, texts) => texts.iter().any(|own| opens(own)),
        }
    }
}

impl Extent {
    fn of(text: &str) -> Self {
        let count = match text.is_ascii() {
            true => text.matches(' ').count(),
            false => text.matches(|c| c == ' ' || is_han_or_kana(c)).count(),
        };
        let count = count.cast_signed();
        Self { least: count, most: count, written: count.max(1) }
    }
}

/// A hash of a text's first two bytes, by which most patterns are ruled out without a match.
pub fn opening_bit(text: &str) -> u128 {
    let start = text.bytes().take(2).map(|byte| u32::from(byte.to_ascii_lowercase()));
    1 << (start.fold(0, |hash, byte| 37 * hash + byte) % 128)
}

fn ends_in_vowel(korean: &str) -> bool {
    const FINALS: u32 = 28;
    korean.ends_with(|c| c >= '가' && (u32::from(c) - u32::from('가')).is_multiple_of(FINALS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_gives_its_choices_and_nothing_else() {
        let crop = |_: &str| Some(Pattern::Given(Given::Fact(0), vec!["peas", "beans"]));
        let pattern = Pattern::parse("sow {it|your {crop}} now", &crop);
        let texts = ["Sow it now", "sow your beans now", "sow your now", "sow it now and"];
        assert_eq!(texts.map(|text| pattern.gives(text)), [true, true, false, false]);
    }

    #[test]
    fn a_korean_particle_agrees_with_its_word() {
        let crop = |_: &str| Some(Pattern::Given(Given::Fact(0), vec!["당근", "양파"]));
        let pattern = Pattern::parse("{crop}{은|는}", &crop);
        let drawn = [0, 1].map(|topic| {
            let mut pieces = Vec::new();
            pattern.draw(Setting { topic, cast: 0 }, &mut Rng::new(0, &[]), &mut pieces);
            pieces.concat()
        });
        assert_eq!(drawn, ["당근은", "양파는"]);
    }
}
