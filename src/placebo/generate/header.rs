//! The placebos' frontmatter, which must get them loaded like the skill without giving its method away.

use std::ops::Range;

use super::Generator;
use super::draft::{Draft, Kind};
use crate::base::text::is_han_or_kana;
use crate::format::skill::{Field, Frontmatter, Syntax};
use crate::placebo::LintRule;
use crate::placebo::description::{self, Clause, DESCRIBING_KEYS};
use crate::placebo::filler::Language;
use crate::placebo::length;
use crate::placebo::passage::Passage;
use crate::placebo::words;

#[derive(Default)]
pub struct Header {
    pub text: String,
    pub kept_description: Option<String>,
    pub warnings: Vec<String>,
}

impl Generator<'_> {
    pub(super) fn header(&self) -> Header {
        let (frontmatter, mut header) = (self.skill.frontmatter(), Header::default());
        if self.context.trigger.is_some() && frontmatter.field("description").is_none() {
            header
                .warnings
                .push("`trigger` is not used, since the skill has no description".to_owned());
        }
        // From the last field up, so that the places of those before it hold.
        let mut text = self.skill.text()[..frontmatter.length].to_owned();
        for field in
            frontmatter.fields.iter().rev().filter(|field| !description::is_copied(&field.key))
        {
            let written = &self.skill.text()[field.written.clone()];
            if field.key == "hooks" {
                header.warnings.push(
                    "the placebos have no `hooks`, so the skill is tested as text and hooks \
                    together"
                        .to_owned(),
                );
            }
            let spellings = match field.key.as_str() {
                "hooks" => vec![String::new()],
                key if DESCRIBING_KEYS.contains(&key) => match self.describe(field, &mut header) {
                    same if same == field.value => continue,
                    value => spellings(&value, written),
                },
                _ => vec![
                    self.fill_yaml(field, written),
                    written.split_whitespace().next().map(|_| " \"".to_owned()).unwrap_or_default(),
                    String::new(),
                ],
            };
            let with = |spelling: &String| {
                format!("{}{spelling}{}", &text[..field.written.start], &text[field.written.end..])
            };
            let loads_alike = |candidate: &String| {
                let syntax = Frontmatter::parse(candidate, false).syntax;
                // Some agents repair what is not YAML, and `register` refuses a skill that its agent would not.
                syntax == frontmatter.syntax || syntax == Syntax::Valid
            };
            text =
                spellings.iter().map(with).find(loads_alike).unwrap_or_else(|| with(&spellings[0]));
        }
        // No agent shows a comment to the model, and one may hold anything.
        header.text = text.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect();
        header
    }

    /// The new value of a describing field: the study's `trigger`, or what says when to load the skill.
    fn describe(&self, field: &Field, header: &mut Header) -> String {
        let is_main = field.key == "description";
        let mut text = match self.context.trigger {
            Some(trigger) if is_main => trigger.split_whitespace().collect::<Vec<_>>().join(" "),
            Some(_) => String::new(),
            None => description::kept(&field.value),
        };
        let mut draft = self.draft(&["header", &field.key]);
        for Clause { span, .. } in description::clauses(&text).into_iter().rev() {
            let (clean, lost) =
                self.scrub(&text[span.clone()], self.context.description_rules(), &mut draft);
            text.replace_range(span, &clean);
            if !lost.is_empty() {
                header.warnings.push(format!(
                    "the placebos' description loses \"{}\", so they may be loaded more \
                    or less often than the skill; set `trigger` to word it yourself",
                    lost.join("\", \"")
                ));
            }
        }
        if is_main {
            header.kept_description =
                Some(text.trim().replace('\n', " ")).filter(|kept| !kept.is_empty());
        }
        text
    }

    /// A copy of a file that steers loading, with filler for the declared terms in its free text.
    pub(super) fn settings(&self, text: &str) -> String {
        let mut draft = self.draft(&["settings"]);
        let scrubbed = |line: &str| match line.split_once(": ") {
            Some((key, value)) if !matches!(value.trim(), "true" | "false") => {
                format!("{key}: {}", self.scrub(value, &[LintRule::Term], &mut draft).0)
            }
            _ => line.to_owned(),
        };
        text.split_inclusive('\n').map(scrubbed).collect()
    }

    /// A text with filler in place of each leak of these `rules`, and the words that it lost.
    fn scrub(&self, clause: &str, rules: &[LintRule], draft: &mut Draft) -> (String, Vec<String>) {
        const MAX_LOSSES: usize = 200;
        let (mut clause, mut lost) = (clause.to_owned(), Vec::new());
        for _ in 0..MAX_LOSSES {
            let passage = Passage::of_clause(&clause);
            let mut leaks = self.detector.leaks_in_trigger(&passage).into_iter();
            let Some(leak) = leaks.find(|leak| rules.contains(&leak.rule)) else { break };
            let span: Range<usize> = match leak.origin.filter(|_| leak.rule == LintRule::Sentence) {
                Some(origin) => {
                    let theirs = words::of(&origin.text);
                    let shared = passage
                        .terms
                        .iter()
                        .filter(|term| theirs.iter().any(|other| other.key == term.key));
                    shared
                        .max_by_key(|term| term.is_content)
                        .map_or(leak.span, |term| term.span.clone())
                }
                None => leak.span,
            };
            let words = &clause[span.clone()];
            let language =
                if words.starts_with(is_han_or_kana) { self.han } else { Language::of_word(words) };
            let filler = self.filler.prose(
                language,
                length::words(words),
                length::tokens(&format!(" {words}")),
                &mut draft.rng,
            );
            // A sentence reads better without a stock phrase than with landscape in its place.
            let is_spare = leak.rule == LintRule::Coaching && span.len() < clause.len() / 2;
            lost.push(words.to_owned());
            clause.replace_range(span, if is_spare { "" } else { &filler });
        }
        (clause, lost)
    }

    /// Free text filled line by line. Nested keys, list markers, switches and versions stay.
    fn fill_yaml(&self, field: &Field, written: &str) -> String {
        let mut draft = self.draft(&["header", &field.key]);
        let is_block = written.trim_start().starts_with(['|', '>']);
        for (index, line) in written.split('\n').enumerate() {
            let item = line.trim_start().trim_start_matches("- ");
            let key = item.split_once(':').filter(|(key, rest)| {
                index > 0
                    && !is_block
                    && !key.contains([' ', '"', '\''])
                    && (rest.is_empty() || rest.starts_with(' '))
            });
            let value = key.map_or(item, |(_, rest)| rest.trim_start());
            draft.push(Kind::Fixed, if index > 0 { "\n" } else { "" });
            draft.push(Kind::Fixed, &line[..line.len() - value.len()]);
            if !value.contains(char::is_alphabetic)
                || matches!(value.trim_end(), "true" | "false" | "null")
            {
                draft.push(Kind::Fixed, value);
            } else {
                let is_list = value.starts_with('[') && value.ends_with(']');
                let language = if value.contains(is_han_or_kana) {
                    self.han
                } else {
                    Language::of_word(value)
                };
                draft.push(Kind::Fixed, if is_list { "[" } else { "" });
                draft.push(Kind::Prose { language, is_capital: false }, value);
                draft.push(Kind::Fixed, if is_list { "]" } else { "" });
            }
        }
        draft.fill();
        draft.text()
    }
}

/// Ways to write `value` after a key's colon, starting with that of the skill's own, which was `written`.
fn spellings(value: &str, written: &str) -> Vec<String> {
    let quoted = format!(" {}", serde_json::Value::from(value));
    let plain = format!(" {}", value.replace('\n', " "));
    let opening = written.trim_start();
    let is_read_back = |spelling: &String| {
        Frontmatter::parse(&format!("---\nkey:{spelling}\n---\n"), false)
            .field("key")
            .is_some_and(|field| field.value.split_whitespace().eq(value.split_whitespace()))
    };
    let own = match opening.chars().next() {
        Some('|' | '>') => {
            let indicator = opening.split(|c: char| !"|>+-".contains(c)).next().unwrap_or_default();
            format!(" {indicator}\n  {}", value.replace('\n', "\n  "))
        }
        Some('"' | '\'') => quoted.clone(),
        _ => plain.clone(),
    };
    let mut spellings: Vec<String> =
        [own, plain.clone()].into_iter().filter(is_read_back).collect();
    spellings.push(quoted);
    // These break the YAML again, for a skill whose own fault lay in the text that was replaced.
    spellings.extend(
        opening
            .chars()
            .next()
            .filter(char::is_ascii_punctuation)
            .map(|mark| format!(" {mark}{}", plain.trim_start())),
    );
    spellings.push(format!(" \"{}", plain.trim_start().replace('"', "")));
    spellings
}
