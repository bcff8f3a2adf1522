//! Plain description of landscape and weather, of any length in words and nearly any in tokens.

mod grammar;
mod lexicon;

pub use lexicon::{Language, is_filler, is_hangul, words_used_in};

use std::collections::BTreeSet;
use std::sync::OnceLock;

use grammar::{Class, FillerWord, Grammar, RARITIES};

use super::length;
use super::words::{self, Mechanism};
use crate::base::rng::Rng;
use crate::error::{Error, Result};

pub struct Filler<'a> {
    used: BTreeSet<&'a str>,
    declared: &'a Mechanism,
    /// The stems of the skill's words. A pattern whose own wording has one is not used.
    stems: BTreeSet<String>,
    grammars: [OnceLock<Grammar>; 4],
    nouns: Class,
}

impl<'a> Filler<'a> {
    /// Filler without the words of `skill_text`, the declared terms or the `avoided` words.
    pub fn new(skill_text: &str, declared: &'a Mechanism, avoided: &'a [String]) -> Result<Self> {
        let mut used: BTreeSet<&str> = words_used_in(skill_text);
        used.extend(avoided.iter().map(String::as_str));
        let stems = words::of(skill_text)
            .into_iter()
            .filter(|term| term.is_content && term.word.is_ascii());
        let stems = stems.map(|term| term.stem.to_string()).collect();
        let english =
            Grammar::new(Language::English, &|text| may_use(text, &used, &stems, declared));
        let nouns = english.nouns.clone().ok_or_else(|| {
            Error::new("the skill uses every word that a placebo could be written in")
                .help("leave its word lists out with `exclude`")
        })?;
        let grammars = [english.into(), OnceLock::new(), OnceLock::new(), OnceLock::new()];
        Ok(Self { used, declared, stems, grammars, nouns })
    }

    fn grammar(&self, language: Language) -> &Grammar {
        let may_use = |text: &str| may_use(text, &self.used, &self.stems, self.declared);
        self.grammars[language as usize].get_or_init(|| Grammar::new(language, &may_use))
    }

    pub fn noun(&self, rng: &mut Rng) -> &'static str {
        self.nouns.draw(RARITIES / 3, rng).text
    }

    /// Exactly `words` words, of about `tokens` tokens.
    pub fn prose(
        &self,
        language: Language,
        mut words: usize,
        mut tokens: usize,
        rng: &mut Rng,
    ) -> String {
        let grammar = self.grammar(language);
        let (longest, mut text) = (grammar.longest(), String::new());
        while words > 0 {
            let shortest = longest.div_ceil(3);
            let most = longest.min(words.saturating_sub(shortest + 1)).max(shortest);
            let now =
                if words <= longest { words } else { shortest + rng.below(most - shortest + 1) };
            tokens = tokens.saturating_sub(self.clause(
                language,
                now,
                (tokens * now).div_ceil(words),
                &mut text,
                rng,
            ));
            words -= now;
            // Punctuation costs a token, which a text of only common words has none to spare for.
            let affordable = || {
                grammar.joins.iter().filter(|join| {
                    !language.has_spaces()
                        || join.tokens == join.words
                        || tokens > words + words / 8
                })
            };
            match affordable().nth(rng.below(affordable().count())) {
                Some(join) if join.words < words => {
                    text += join.text;
                    (words, tokens) = (words - join.words, tokens.saturating_sub(join.tokens));
                }
                _ if words > 0 => text.push(' '),
                _ => {}
            }
        }
        text
    }

    /// Appends the candidate nearest to `tokens`, and returns its tokens.
    fn clause(
        &self,
        language: Language,
        words: usize,
        tokens: usize,
        text: &mut String,
        rng: &mut Rng,
    ) -> usize {
        let grammar = self.grammar(language);
        let cost = |clause: &Vec<FillerWord>| clause.iter().map(|word| word.tokens).sum::<usize>();
        // Scripts without spaces vary more in their tokens, and so need more candidates.
        let draws = if language.has_spaces() { 1 } else { 3 };
        let candidates =
            (0..draws * (RARITIES + 1)).filter_map(|draw| grammar.clause(words, draw / draws, rng));
        let Some(clause) = candidates.min_by_key(|clause| cost(clause).abs_diff(tokens)) else {
            *text += &self.names(words, tokens, rng);
            return tokens.max(words);
        };
        let (mut spent, mut nouns_left) =
            (cost(&clause), clause.iter().filter(|word| word.is_noun).count());
        for word in &clause {
            // Where even rare words are too short, as beside Russian or Thai, nouns become compounds.
            if let Some(nouns) =
                grammar.nouns.as_ref().filter(|_| word.is_noun && language.has_spaces())
            {
                let goal = spent + tokens.saturating_sub(spent + words / 2) / nouns_left;
                while spent + 2 <= goal {
                    let first = nouns.draw(RARITIES / 2, rng);
                    text.extend([first.text, "-"]);
                    spent += first.tokens + 1;
                }
                nouns_left -= 1;
            }
            *text += word.text;
        }
        spent
    }

    /// `words` names such as `pond_ridge`, of about `tokens` tokens together.
    pub fn names(&self, words: usize, tokens: usize, rng: &mut Rng) -> String {
        let (mut names, mut spent) = (Vec::new(), 0);
        for number in 1..=words {
            let goal = tokens * number / words;
            let first = self.nouns.draw(if goal > spent + 1 { RARITIES / 2 } else { 0 }, rng);
            let mut name = first.text.to_owned();
            spent += first.tokens;
            while spent < goal {
                let candidates = (0..4)
                    .map(|_| self.nouns.draw(2, rng).text)
                    .map(|noun| (noun, length::tokens(&format!("_{noun}"))));
                let Some((noun, tokens)) =
                    candidates.into_iter().find(|(_, tokens)| spent + tokens <= goal)
                else {
                    break;
                };
                name.extend(["_", noun]);
                spent += tokens;
            }
            names.push(name);
        }
        names.join(" ")
    }
}

fn may_use(
    text: &str,
    used: &BTreeSet<&str>,
    stems: &BTreeSet<String>,
    declared: &Mechanism,
) -> bool {
    !used.contains(text)
        && declared.find(text).is_empty()
        && !words::of(text).iter().any(|term| term.is_content && stems.contains(&*term.stem))
}
