//! Whether an agent's message ends by asking the user something.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use regex::Regex;

/// Requests for an answer or for approval that have no question mark.
const REQUESTS: &[&str] = &[
    r"please (confirm|approve|clarify|choose|pick|select|specify|advise|answer|reply|tell me)",
    r"(let me know|tell me) (which|what|whether|how|where|who|your|when)\b",
    r"(awaiting|wait(ing)? for|need|once I have|pending) your (\w+ )?(approval|confirmation|go-ahead|answers?|reply|input|decision|sign-off|ok)\b",
    r"(once|after|if|when) you (approve|confirm|agree|sign off|give the go-ahead)",
    r"\b(confirm|approve|let me know|tell me|say|reply|type|review)\b.{0,120}\b(and|then|so) I('ll|’ll| will| can)\b",
    r"\b(confirm|approve|let me know|tell me|say|reply|type|review)\b.{0,120}\b(before (I|we)|to (proceed|continue))\b",
];

/// A paragraph, a heading or a whole list, without its markup and code.
#[derive(Default)]
struct Passage {
    text: String,
    is_list: bool,
}

/// Looks at the last two paragraphs and the lists among them, since a question is often followed
/// by its options and a recommendation.
pub fn ends_by_asking(message: &str) -> bool {
    static REQUEST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"(?i)[?？؟]([\s)]|$)|？|{}", REQUESTS.join("|")))
            .expect("valid patterns")
    });
    let mut paragraphs = 0;
    let passages = passages(message);
    let mut closing = passages.iter().rev().take_while(|passage| {
        let is_closing = paragraphs < 2;
        paragraphs += usize::from(!passage.is_list);
        is_closing
    });
    closing.any(|passage| REQUEST.is_match(&passage.text))
}

fn passages(message: &str) -> Vec<Passage> {
    let (mut passages, mut depth, mut in_code) = (Vec::<Passage>::new(), 0, false);
    for event in Parser::new(message) {
        match &event {
            Event::Start(tag) => {
                in_code = matches!(tag, Tag::CodeBlock(_));
                let is_list = matches!(tag, Tag::List(_));
                passages.extend((depth == 0).then(|| Passage { is_list, ..Passage::default() }));
                depth += 1;
            }
            Event::End(_) => (depth, in_code) = (depth - 1, false),
            _ => {}
        }
        let Some(passage) = passages.last_mut() else { continue };
        match &event {
            Event::Text(text) if !in_code => passage.text += text,
            Event::Code(_) | Event::SoftBreak | Event::HardBreak => passage.text.push(' '),
            Event::End(TagEnd::Item | TagEnd::Paragraph) => passage.text.push('\n'),
            _ => {}
        }
    }
    passages
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_or_a_request_for_approval_asks() {
        for message in [
            "Before I start: which landowner was present?\r\n",
            "**Does this design look right?**",
            "Which store do you want?\n\n1. SQLite\n2. Postgres\n\nI recommend the first.",
            "Two things are open:\n\n- Is the API public?\n- Who calls it (and how often)?",
            "Should I use `argparse`? That is my default.",
            "The plan is in PLAN.md. Please confirm, and I will begin.",
            "Spec written. Review it and let me know if you want changes before we start.",
            "Reply \"go\" to proceed.",
            "Here is the plan.\n\nAwaiting your approval.",
            "Let me know which option you prefer.",
            "需要我继续吗？",
        ] {
            assert!(ends_by_asking(message), "{message}");
        }
    }

    #[test]
    fn a_report_does_not_ask() {
        for message in [
            "",
            "Done. Let me know if you need anything else.",
            "Use this:\n\n```sql\nSELECT * FROM a WHERE id = ?\n```",
            "The pattern is now `colou?`, and the page is https://example.com/?q=1.",
            "Why did it fail?\n\nThe path was wrong.\n\nI fixed it, and the tests pass.",
            "I confirmed that the tests pass.",
        ] {
            assert!(!ends_by_asking(message), "{message}");
        }
    }
}
