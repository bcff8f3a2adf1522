//! A sentence with choices of words in it, such as `take {pride|heart} in your {craft}`.

use std::collections::BTreeMap;

use crate::base::rng::Rng;

/// The lines of each section of a bank's file, by the section's name.
pub type Sections = BTreeMap<&'static str, Vec<&'static str>>;

pub enum Pattern {
    Text(&'static str),
    Sequence(Vec<Pattern>),
    Choice(Vec<Pattern>),
}

impl Pattern {
    pub fn parse(line: &'static str, sections: &Sections) -> Self {
        let (mut choices, mut sequence, mut depth, mut start) = (Vec::new(), Vec::new(), 0, 0);
        for (at, c) in line.char_indices().chain([(line.len(), '|')]) {
            let before = &line[start..at];
            match (c, depth) {
                ('{' | '|', 0) => sequence.extend((at > start).then_some(Self::Text(before))),
                ('}', 1) => {
                    let inside = sections.get(before).map_or(before, |section| section[0]);
                    sequence.push(Self::parse(inside, sections));
                }
                _ => {
                    depth += i32::from(c == '{') - i32::from(c == '}');
                    continue;
                }
            }
            if c == '|' {
                choices.push(Self::Sequence(std::mem::take(&mut sequence)));
            }
            (depth, start) = (i32::from(c == '{'), at + 1);
        }
        if choices.len() == 1 { choices.remove(0) } else { Self::Choice(choices) }
    }

    /// The pattern without the texts that `may_use` refuses, unless that leaves nothing to write.
    /// `may_use` is also told whether the text is one of a choice.
    pub fn restricted(
        &self,
        may_use: &dyn Fn(&str, bool) -> bool,
        is_choice: bool,
    ) -> Option<Self> {
        match self {
            Self::Text(text) => may_use(text, is_choice).then_some(Self::Text(text)),
            Self::Sequence(parts) => {
                let parts = parts.iter().map(|part| part.restricted(may_use, is_choice));
                parts.collect::<Option<_>>().map(Self::Sequence)
            }
            Self::Choice(choices) => {
                let left: Vec<_> =
                    choices.iter().filter_map(|choice| choice.restricted(may_use, true)).collect();
                (!left.is_empty()).then_some(Self::Choice(left))
            }
        }
    }

    /// Makes each choice at random, and appends the texts to `pieces`.
    pub fn draw(&self, rng: &mut Rng, pieces: &mut Vec<&'static str>) {
        match self {
            Self::Text(text) => pieces.push(text),
            Self::Sequence(parts) => parts.iter().for_each(|part| part.draw(rng, pieces)),
            Self::Choice(choices) => choices[rng.below(choices.len())].draw(rng, pieces),
        }
    }

    /// Whether some choices give exactly `text`.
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

        match self {
            Self::Text(own) => text.strip_prefix(own).is_some_and(accepts),
            Self::Sequence(parts) => in_turn(parts, text, accepts),
            Self::Choice(choices) => choices.iter().any(|choice| choice.starts(text, accepts)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_gives_its_choices_and_nothing_else() {
        let sections = Sections::from([("craft", vec!["work|trade"])]);
        let pattern = Pattern::parse("enjoy {it|your {craft}} now", &sections);
        let texts = ["enjoy it now", "enjoy your trade now", "enjoy your now", "enjoy it now and"];
        assert_eq!(texts.map(|text| pattern.gives(text)), [true, true, false, false]);

        let without_trade = pattern.restricted(&|text, _| text != "trade", false).unwrap();
        assert_eq!(texts.map(|text| without_trade.gives(text)), [true, false, false, false]);
        assert!(pattern.restricted(&|text, _| text != " now", false).is_none());
    }
}
