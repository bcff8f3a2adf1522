//! Writes what fills one gap of a wording: sentences, a heading, a fact or code, with the skill's marks.

use super::facts;
use super::marks::{Mark, things_in};
use super::phrases::{Phrase, Phrases, Wanted, shortest_words};
use super::skeleton::{Form, Gap, Subject};
use crate::placebo::bank::{FACTS, Place, key};
use crate::placebo::filler::Language;
use crate::placebo::length::Size;

/// A code span of fewer tokens than this is one of the sentence's own words. A longer one is an aside.
const SHORTEST_ASIDE: isize = 5;
/// The tokens of the brackets and backticks around an aside.
const BRACKET_TOKENS: isize = 2;
/// A fact gives way to a sentence where so many more words are wanted.
const FACT_SLACK: isize = 8;

/// A text, and the bank's phrases in it.
#[derive(Default)]
pub struct Composed {
    pub text: String,
    pub phrases: Vec<Phrase>,
}

pub struct Composer<'a> {
    pub phrases: Phrases<'a>,
    /// The most tokens of an aside in code.
    pub longest_aside: isize,
    /// Whether a gap without a code span may get one, for a skill with more tokens than prose can have.
    pub adds_asides: bool,
    /// How many facts the asides have held. Each takes the next.
    facts_told: usize,
}

impl<'a> Composer<'a> {
    pub fn new(phrases: Phrases<'a>) -> Self {
        Self { phrases, longest_aside: 9, adds_asides: false, facts_told: 0 }
    }

    pub fn compose(&mut self, gap: &Gap, want: Size) -> Composed {
        let row = self.phrases.row(gap.subject.topic, gap.language);
        let label = self.phrases.bank(gap.language).labels[gap.subject.column];
        match gap.form {
            Form::Title => self.heading(gap, Place::Title, want),
            Form::Heading => self.heading(gap, Place::Heading, want),
            Form::Theme => self.heading(gap, Place::Theme, want),
            Form::Opening => self.prose(gap, Place::Opening, want),
            Form::Sentences => self.prose(gap, Place::Anywhere, want),
            Form::Label => self.fact(gap, label, want),
            Form::Fact if want.words > FACT_SLACK + shortest_words(gap.language) => {
                self.prose(gap, Place::Anywhere, want)
            }
            Form::Fact => self.fact(gap, row[gap.subject.column], want),
            Form::Span => self.code(gap, want),
            Form::CodeLine => self.code_line(gap, want),
            Form::Tag => Composed { text: key(row[0]), phrases: Vec::new() },
        }
    }

    /// Forgets a text that will not stand in the file, so that its phrases are free again.
    pub fn discard(&mut self, composed: &Composed) {
        composed.phrases.iter().for_each(|phrase| self.phrases.count(phrase, -1));
    }

    fn fact(&mut self, gap: &Gap, fact: &str, want: Size) -> Composed {
        if !self.phrases.is_harmless(fact) {
            return self.heading(gap, Place::Heading, want);
        }
        let (marks, asides) = self.asides(gap, want);
        Composed { text: self.marked(gap, &[fact], marks, asides, ""), phrases: Vec::new() }
    }

    fn heading(&mut self, gap: &Gap, place: Place, want: Size) -> Composed {
        let (marks, asides) = self.asides(gap, want);
        let subject = Subject { column: 0, ..gap.subject };
        let wanted = Wanted { place, language: gap.language, subject, size: less(want, &asides) };
        let phrase = self
            .phrases
            .choose(wanted)
            .or_else(|| self.phrases.choose(Wanted { place: Place::Heading, ..wanted }));
        let text = phrase.as_ref().map_or("…", |phrase| &phrase.text);
        Composed {
            text: self.marked(gap, &[text], marks, asides, ""),
            phrases: Vec::from_iter(phrase),
        }
    }

    fn prose(&mut self, gap: &Gap, first: Place, want: Size) -> Composed {
        let (marks, asides) = self.asides(gap, want);
        let phrases = self.sentences(gap, first, less(want, &asides));
        let texts: Vec<&str> = phrases.iter().map(|phrase| phrase.text.as_str()).collect();
        let texts = if texts.is_empty() { vec!["…"] } else { texts };
        Composed { text: self.marked(gap, &texts, marks, asides, full_stop(gap.language)), phrases }
    }

    fn sentences(&mut self, gap: &Gap, first: Place, size: Size) -> Vec<Phrase> {
        let mut wanted =
            Wanted { place: first, language: gap.language, subject: gap.subject, size };
        let mut phrases = Vec::new();
        while phrases.is_empty() || 2 * wanted.size.words > shortest_words(gap.language) {
            wanted.size.tokens -= 1;
            let anywhere = Wanted { place: Place::Anywhere, ..wanted };
            let Some(phrase) =
                self.phrases.choose(wanted).or_else(|| self.phrases.choose(anywhere))
            else {
                break;
            };
            let size = wanted.size - Size::of(&format!(" {}", phrase.text));
            wanted = Wanted { size, subject: Subject { column: 0, ..gap.subject }, ..anywhere };
            phrases.push(phrase);
        }
        phrases
    }

    fn code(&mut self, gap: &Gap, want: Size) -> Composed {
        let code = facts::code(&mut self.phrases, gap.subject, want, gap.form == Form::CodeLine);
        Composed { text: code.unwrap_or_else(|| "…".to_owned()), phrases: Vec::new() }
    }

    /// Settings, or a comment where the skill's line has as few tokens as prose.
    fn code_line(&mut self, gap: &Gap, want: Size) -> Composed {
        let reads_as_prose = want.words >= 4 && 3 * want.tokens <= 5 * want.words;
        let mut composed = if gap.language == Language::English && !reads_as_prose {
            self.code(gap, want)
        } else {
            let phrases = self.sentences(gap, Place::Anywhere, want);
            let texts: Vec<&str> = phrases.iter().map(|phrase| phrase.text.as_str()).collect();
            let comment = self.marked(gap, &texts, Vec::new(), Vec::new(), full_stop(gap.language));
            Composed { text: format!("# {comment}"), phrases }
        };
        for mark in &gap.marks {
            if let Mark::Path(path) = mark {
                composed.text.extend([" # ", path]);
            }
        }
        composed
    }

    /// Splits a gap's marks into those for the sentences' own words, and asides that take up the
    /// tokens which prose of this length would leave over.
    fn asides<'g>(&mut self, gap: &'g Gap, want: Size) -> (Vec<&'g Mark>, Vec<String>) {
        let (paths, mut marks): (Vec<&Mark>, Vec<&Mark>) =
            gap.marks.iter().partition(|mark| matches!(mark, Mark::Path(_)));
        let mut asides: Vec<String> = paths.iter().map(|path| path.around("", "")).collect();
        let rest = less(want, &asides);
        let mut spare =
            rest.tokens - tokens_of_prose(gap.language, rest.words) - 2 * marks.len().cast_signed();
        let spans = marks.iter().filter(|mark| ***mark == Mark::Code).count();
        let extra = if self.adds_asides && gap.form != Form::Label {
            rest.words / 8 + isize::from(rest.words > 3)
        } else {
            0
        };
        for _ in 0..spans + extra.unsigned_abs() {
            let size =
                Size { words: 1, tokens: (spare + 1).min(self.longest_aside), characters: 0 };
            let subject = Subject { column: 1 + self.facts_told % FACTS, ..gap.subject };
            if size.tokens < SHORTEST_ASIDE {
                break;
            }
            let Some(code) = facts::code(&mut self.phrases, subject, size, false) else { continue };
            spare -= Size::of(&code).tokens;
            self.facts_told += code.matches('"').count().max(2) / 2;
            asides.push(format!("`{code}`"));
            marks.iter().position(|mark| **mark == Mark::Code).map(|index| marks.remove(index));
        }
        (marks, asides)
    }

    /// Joins the texts, each with a capital and a `stop`, and deals the marks and asides over them.
    fn marked(
        &mut self,
        gap: &Gap,
        texts: &[&str],
        marks: Vec<&Mark>,
        mut asides: Vec<String>,
        stop: &str,
    ) -> String {
        let row = self.phrases.row(gap.subject.topic, gap.language);
        let anchor = key(row[0]);
        let mut sentences: Vec<String> = texts.iter().map(|text| capitalised(text)).collect();
        let mut things = Vec::new();
        for (number, sentence) in sentences.iter().enumerate().filter(|_| !marks.is_empty()) {
            let mut own = things_in(sentence, row);
            if own.is_empty() && stop.is_empty() {
                own.push(0..sentence.len());
            }
            things.extend(own.into_iter().enumerate().map(|(rank, span)| (rank, number, span)));
        }
        things.sort_by_key(|(rank, number, _)| (*rank, *number));
        things.truncate(marks.len());
        for (index, mark) in
            marks.iter().enumerate().skip(things.len()).filter(|(_, mark)| ***mark != Mark::Bold)
        {
            let mut facts = row.iter().cycle().skip(index).take(row.len());
            asides.extend(
                facts
                    .find(|fact| self.phrases.is_harmless(fact))
                    .map(|fact| mark.around(fact, &anchor)),
            );
        }
        let mut placed: Vec<_> = things.into_iter().zip(marks).collect();
        placed.sort_by_key(|((_, _, span), _)| std::cmp::Reverse(span.start));
        for ((_, number, span), mark) in placed {
            let marked = mark.around(&sentences[number][span.clone()], &anchor);
            sentences[number].replace_range(span, &marked);
        }
        let (opening, closing, space) =
            if gap.language.has_spaces() { (" (", ")", " ") } else { ("（", "）", "") };
        let count = sentences.len();
        for (number, sentence) in sentences.iter_mut().enumerate() {
            let own: Vec<&str> =
                asides.iter().skip(number).step_by(count).map(String::as_str).collect();
            if !own.is_empty() {
                sentence.extend([opening, &own.join(", "), closing]);
            }
            *sentence += stop;
        }
        sentences.join(space)
    }
}

/// What is left of `want` beside the asides.
fn less(want: Size, asides: &[String]) -> Size {
    let brackets = Size { tokens: BRACKET_TOKENS - 1, ..Size::default() };
    asides.iter().fold(want, |left, aside| left - Size::of(aside) - brackets)
}

/// About how many tokens the banks' sentences take for so many words.
fn tokens_of_prose(language: Language, words: isize) -> isize {
    let percent = match language {
        Language::English => 128,
        Language::Chinese => 95,
        Language::Japanese => 85,
        Language::Korean => 250,
    };
    percent * words / 100
}

fn full_stop(language: Language) -> &'static str {
    if language.has_spaces() { "." } else { "。" }
}

fn capitalised(text: &str) -> String {
    let mut text = text.to_owned();
    text.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    text
}
