//! `directive`, `practice` and `reveal`: sentences that speak to the agent, in whatever words.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use crate::placebo::LintRule;
use crate::placebo::leaks::{Leak, PhraseList, SkillIndex};
use crate::placebo::passage::{Passage, Sentence};
use crate::placebo::words::Word;

/// Words after which a clause may still open with its verb.
const LEAD_INS: [&str; 12] = [
    "then", "first", "next", "finally", "just", "also", "now", "so", "only", "simply", "instead",
    "and",
];
/// Verbs that show that the word before them was a subject.
const AUXILIARIES: [&str; 12] =
    ["is", "are", "was", "were", "has", "have", "had", "can", "may", "will", "would", "could"];

struct Lists {
    verbs: HashSet<&'static str>,
    noun_verbs: HashSet<&'static str>,
    objects: HashSet<&'static str>,
    past: HashSet<&'static str>,
    endings: HashSet<&'static str>,
    openings: PhraseList,
    orders: PhraseList,
    work: PhraseList,
    judgement: PhraseList,
    conditions: PhraseList,
    reveals: PhraseList,
}

static LISTS: LazyLock<Lists> = LazyLock::new(|| {
    let section = |name: &str| {
        let mut sections = include_str!("../../../assets/placebo/lint/words.txt").split("\n[");
        sections
            .find_map(|section| section.strip_prefix(name)?.strip_prefix(']'))
            .expect("a section of words.txt")
    };
    let words = |name| {
        crate::placebo::words::listed(section(name))
            .map(|word| word.trim_end_matches(','))
            .collect()
    };
    Lists {
        verbs: words("verbs"),
        noun_verbs: words("noun-verbs"),
        objects: words("objects"),
        past: words("past"),
        endings: words("endings"),
        openings: PhraseList::new(section("openings")),
        orders: PhraseList::new(section("orders")),
        work: PhraseList::new(section("work")),
        judgement: PhraseList::new(section("judgement")),
        conditions: PhraseList::new(section("conditions")),
        reveals: PhraseList::new(section("reveals")),
    }
});

/// The different words of work among some terms.
pub fn work_words(terms: &[Word]) -> BTreeSet<&'static str> {
    LISTS.work.find(terms).map(|(word, _)| word).collect()
}

pub fn directive(passage: &Passage, sentence: &Sentence) -> Option<Leak<'static>> {
    let terms = passage.terms_of(sentence);
    // "must have been" guesses at the past.
    let is_order = |(_, span): &(_, std::ops::Range<usize>)| {
        !passage.text[span.end..].starts_with(" have been")
    };
    let korean = || {
        terms.iter().find(|term| {
            !term.word.is_ascii() && LISTS.endings.iter().any(|ending| term.word.ends_with(ending))
        })
    };
    let is_about_work = !work_words(terms).is_empty();
    let is_conditional = terms.first().is_some_and(|first| {
        ["if", "when", "whenever", "before", "unless"].contains(&&*first.word)
    });
    let opening = || {
        let clauses = terms.chunk_by(|a, b| {
            !passage.text[a.span.end..b.span.start]
                .contains([',', ';', ':', '|', '(', '—', '–', '.', '"', '“', '>'])
        });
        clauses.enumerate().find_map(|(index, clause)| {
            opening_order(passage, clause, index == usize::from(is_conditional), is_about_work)
        })
    };
    let span = LISTS
        .orders
        .find(terms)
        .find(is_order)
        .map(|(_, span)| span)
        .or_else(|| korean().or_else(opening).map(|term| term.span.clone()))?;
    let message =
        format!("gives an order (\"{}\"); a placebo only describes", &passage.text[span.clone()]);
    Some(Leak::new(LintRule::Directive, span, message))
}

/// The word with which a clause opens as an order.
fn opening_order<'a>(
    passage: &Passage,
    clause: &'a [Word],
    is_first: bool,
    is_about_work: bool,
) -> Option<&'a Word> {
    let skipped = clause
        .iter()
        .take_while(|term| {
            LEAD_INS.contains(&&*term.word)
                || term.word.len() > 6 && term.word.ends_with("ly") && !is_verb(term)
        })
        .count();
    let [verb, rest @ ..] = &clause[skipped..] else { return None };
    let next = rest.first()?;
    // After "and" or a comma, a verb may share the subject of the clause before it.
    let stands_alone = is_about_work || (is_first && &*clause[0].word != "and");
    if LISTS
        .openings
        .find(&clause[skipped..])
        .next()
        .is_some_and(|(_, span)| span.start == verb.span.start)
    {
        return (stands_alone || is_verb(next)).then_some(verb);
    }
    let gap = &passage.text[verb.span.end..next.span.start];
    if gap == "-" || &*next.word == "of" || AUXILIARIES.contains(&&*next.word) {
        return None;
    }
    // In "Round the bend, the river widens", the subject is still to come.
    let precedes_subject =
        rest.last().is_some_and(|last| passage.text[last.span.end..].starts_with(", the "));
    let has_object =
        (LISTS.objects.contains(&*next.word) || next.word.ends_with("ly") || gap.contains('`'))
            && !precedes_subject;
    let has_own_verb = rest
        .iter()
        .take(5)
        .take_while(|term| !["that", "which", "when", "if", "until", "as"].contains(&&*term.word))
        .any(|term| AUXILIARIES.contains(&&*term.word) || is_past(term));
    let is_order = if LISTS.verbs.contains(&*verb.word) {
        stands_alone
    } else if LISTS.noun_verbs.contains(&*verb.word) {
        (has_object && stands_alone)
            || (is_first
                && is_about_work
                && !has_own_verb
                && rest.len() >= 2
                && !work_words(rest).is_empty())
    } else {
        let is_bare = verb.is_content
            && verb.word.bytes().all(|byte| byte.is_ascii_lowercase())
            && !["s", "ed", "ing"].iter().any(|end| verb.word.ends_with(end));
        is_first
            && is_bare
            && is_about_work
            && !has_own_verb
            && ["the", "a", "an", "every", "each", "all", "any"].contains(&&*next.word)
    };
    is_order.then_some(verb)
}

fn is_verb(term: &Word) -> bool {
    LISTS.verbs.contains(&*term.word) || LISTS.noun_verbs.contains(&*term.word)
}

fn is_past(term: &Word) -> bool {
    LISTS.past.contains(&*term.word)
        || (term.word.len() > 4 && term.word.ends_with("ed") && !term.word.ends_with("eed"))
}

pub fn practice(
    passage: &Passage,
    sentence: &Sentence,
    source: &SkillIndex,
) -> Option<Leak<'static>> {
    let terms = passage.terms_of(sentence);
    let work = work_words(terms);
    let topic = work.first()?;
    let is_borrowed = |term: &&Word| term.is_content && term.weight == 2 && source.has(term);
    let borrowed: BTreeSet<u64> = terms.iter().filter(is_borrowed).map(|term| term.key).collect();
    let is_history = tells_history(terms);
    // One word of work may be in its other sense, so a mere condition needs more evidence than praise.
    let is_on_topic = work.len() >= 2 || borrowed.len() >= 2;
    let condition = || LISTS.conditions.find(terms).next().filter(|_| is_on_topic && !is_history);
    let judgement = LISTS.judgement.find(terms).next().filter(|_| is_on_topic || !is_history);
    if let Some((_, span)) = judgement.or_else(condition) {
        let message = format!(
            "recommends a way of working: \"{topic}\" with \"{}\"",
            &passage.text[span.clone()]
        );
        return Some(Leak::new(LintRule::Practice, span, message));
    }
    // To say how the skill's kind of work is done is to recommend it, even with no word of praise.
    let is_custom = !is_history && work.len() + borrowed.len() >= 3;
    let message = || {
        format!("describes a way of working: {}", Vec::from_iter(work.iter().copied()).join(", "))
    };
    is_custom.then(|| Leak::new(LintRule::Practice, sentence.span.clone(), message()))
}

/// Whether a sentence is about the past, as "Programs travelled on tape" is and "inputs are checked" is not.
fn tells_history(terms: &[Word]) -> bool {
    let is_present = |term: &Word| ["is", "are", "be", "get", "gets"].contains(&&*term.word);
    let is_dated = |pair: &[Word]| {
        &*pair[0].word == "in"
            && pair[1].word.parse().is_ok_and(|year: u32| (1000..2100).contains(&year))
    };
    terms.iter().any(|term| LISTS.past.contains(&*term.word))
        || terms.windows(2).any(is_dated)
        || (terms.iter().skip(1).any(is_past) && !terms.iter().any(is_present))
}

pub fn reveal(passage: &Passage, sentence: &Sentence) -> Option<Leak<'static>> {
    let (phrase, span) = LISTS.reveals.find(passage.terms_of(sentence)).next()?;
    Some(Leak::new(
        LintRule::Reveal,
        span,
        format!(
            "\"{phrase}\" speaks of the text itself, which can tell the agent that it is a control"
        ),
    ))
}
