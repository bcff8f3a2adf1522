//! Which clauses of a description say when to load the skill, and so stay in its placebos.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::markup::sentence_ends;
use crate::base::text::is_han_or_kana;

/// The keys whose text an agent reads to decide whether to load a skill.
pub const DESCRIBING_KEYS: [&str; 3] = ["description", "when_to_use", "when-to-use"];

/// Whether a key steers loading or permissions, or states terms of use, and so is copied.
pub fn is_copied(key: &str) -> bool {
    COPIED_KEYS.contains(&key)
}

const COPIED_KEYS: [&str; 29] = [
    "name",
    "allowed-tools",
    "disallowed-tools",
    "tools",
    "disable-model-invocation",
    "user-invocable",
    "model",
    "effort",
    "context",
    "agent",
    "shell",
    "paths",
    "globs",
    "alwaysApply",
    "applyTo",
    "inclusion",
    "license",
    // Mostly the keys of commands and subagents.
    "argument-hint",
    "arguments",
    "background",
    "color",
    "disallowedTools",
    "hide-from-slash-command-tool",
    "isolation",
    "maxTurns",
    "memory",
    "permissionMode",
    "skills",
    "version",
];

pub struct Clause {
    pub span: Range<usize>,
    pub is_kept: bool,
}

/// Splits a description into clauses. Those that say when to load it are kept, or else the first.
pub fn clauses(description: &str) -> Vec<Clause> {
    static LEADS_TO_A_LIST: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i-u:\b(when|whenever|if|for|on|to|says?|asks?|mentions?|includes?|including|like|as|triggers?|phrases|keywords|words))$|(?:时|场景|触发词?|場合)$",
        )
    });
    let (mut clauses, mut start) = (Vec::new(), 0);
    for end in sentence_ends(description).into_iter().chain([description.len()]) {
        let mut in_list = false;
        for span in split(description, start..end) {
            let text = &description[span.clone()];
            // "Use when editing — renaming or moving — to..." goes on with examples between its dashes.
            let is_aside = description[start..span.start].trim_end().ends_with('—')
                && description[span.end..end].trim_start().starts_with('—')
                && text.split([' ', ',']).next().is_some_and(|word| word.ends_with("ing"))
                && clauses.last().is_some_and(|last: &Clause| last.is_kept);
            let is_kept = in_list || is_aside || is_trigger(text);
            let next = description[span.end..end].trim_start();
            // What follows "Use when:" or "TRIGGER -" is the trigger itself.
            in_list |=
                is_kept && !next.starts_with(char::is_alphabetic) && LEADS_TO_A_LIST.is_match(text);
            clauses.push(Clause { span, is_kept });
        }
        start = end;
    }
    if !clauses.iter().any(|clause| clause.is_kept) {
        clauses.iter_mut().take(1).for_each(|first| first.is_kept = true);
    }
    clauses
}

/// A description without the clauses that do not say when to load the skill.
pub fn kept(description: &str) -> String {
    let clauses = clauses(description);
    if clauses.iter().all(|clause| clause.is_kept) {
        return description.to_owned();
    }
    let mut sentences = Vec::new();
    for run in clauses.chunk_by(|a, b| a.is_kept == b.is_kept).filter(|run| run[0].is_kept) {
        let text = description[run[0].span.start..run[run.len() - 1].span.end]
            .trim_end_matches([',', '，']);
        let stop = match text.chars().next_back() {
            _ if sentence_ends(&format!("{text} ")).last() == Some(&text.len()) => "",
            Some(last) if is_han_or_kana(last) => "。",
            _ => ".",
        };
        sentences.push(format!("{text}{stop}"));
    }
    sentences.join(" ")
}

/// What the placebos keep of a description, if that may state the skill's method too.
pub fn kept_in_doubt(description: &str) -> Option<String> {
    static MAY_STATE_A_METHOD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i-u:\b(always|never|must|by|so that|instead|rather|without|to)\b)|必须|务必|不要|必ず|반드시",
        )
    });
    let kept = kept(description);
    let is_plain_trigger = is_trigger(&kept) && !MAY_STATE_A_METHOD.is_match(&kept);
    (!is_plain_trigger && !kept.trim().is_empty()).then_some(kept)
}

/// Whether a clause says when to load a skill, or when not to.
pub fn is_trigger(clause: &str) -> bool {
    static TRIGGER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i-u:\b(use[ds]?|useful|invoked?|activate[ds]?|apply|applies|load|skip)",
            r"(\s+(this|it|the|skill|only|also|always|proactively|automatically))*",
            r"\s+(when|whenever|if|for|on|in|before|after|during|while|any\s?time)\b",
            r"|\b(auto-)?trigger(s|ed)?\b|^\s*(when|whenever)\b|\bwhen(ever)? (the |a )?users?\b)",
            r"|时[，,]?(使用|调用|启用|激活)|時(使用|調用)|适用|適用|用于|触发|(とき|時|場合|際)に?(使用|使う|利用)|(때|경우에?|시) ?(사용|활성)",
        ))
    });
    TRIGGER.is_match(clause)
}

/// The clauses of one sentence, without what separates them. Brackets and quotes are not split.
fn split(text: &str, sentence: Range<usize>) -> Vec<Range<usize>> {
    static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?<whole>\([^()]{0,400}\)|"[^"]{0,200}"|`[^`]{0,200}`)|[:;](?:\s|$)|[：；—]+|\s(?:--?|–)\s|(?<purpose>(?i-u:\s(?:to (?:avoid|prevent|ensure|reduce)|(?:and|then|but) (?:always|never))\b|,\s(?:always|never)\b))"#,
        )
    });
    let separators = SEPARATOR
        .captures_iter(&text[sentence.clone()])
        .filter(|found| found.name("whole").is_none());
    let cuts = separators.map(|found| {
        let range = found.get_match().range();
        let end = if found.name("purpose").is_some() { range.start } else { range.end };
        sentence.start + range.start..sentence.start + end
    });
    let (mut spans, mut start) = (Vec::new(), sentence.start);
    for cut in cuts.chain(std::iter::once(sentence.end..sentence.end)) {
        let clause = text[start..cut.start].trim_start();
        if clause.contains(char::is_alphanumeric) {
            let first = cut.start - clause.len();
            spans.push(first..first + clause.trim_end().len());
        }
        start = cut.end;
    }
    spans
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(description: &str) -> Vec<&str> {
        clauses(description)
            .into_iter()
            .filter(|clause| clause.is_kept)
            .map(|clause| &description[clause.span])
            .collect()
    }

    #[test]
    fn a_trigger_is_kept_without_its_purpose_or_method() {
        assert_eq!(
            kept("Wraps lines. Use when editing prose to avoid long diffs: wrap at 80."),
            ["Use when editing prose"]
        );
        assert_eq!(kept("Use when merging - always rebase first"), ["Use when merging"]);
        assert_eq!(kept("先写测试。修复缺陷时使用。"), ["修复缺陷时使用。"]);
    }

    #[test]
    fn what_is_kept_reads_as_sentences() {
        for (description, expected) in [
            ("Wraps lines. Use when editing prose: wrap at 80.", "Use when editing prose."),
            ("Use when merging, and always rebase first.", "Use when merging."),
            (
                "Use for notes. Be strict. Also use for minutes",
                "Use for notes. Also use for minutes.",
            ),
            ("Use when merging", "Use when merging"),
        ] {
            assert_eq!(super::kept(description), expected);
        }
    }

    #[test]
    fn only_a_plain_trigger_leaves_no_doubt() {
        assert_eq!(kept_in_doubt("Wraps lines. Use when editing prose."), None);
        for description in
            ["Wraps every line at 80.", "Always wrap at 80 when the user edits prose."]
        {
            assert_eq!(kept_in_doubt(description).as_deref(), Some(description));
        }
    }

    #[test]
    fn a_list_after_a_trigger_belongs_to_it() {
        assert_eq!(
            kept("Sorts imports. Use when: imports change; a file is new. Be strict."),
            ["Use when", "imports change", "a file is new."]
        );
    }

    #[test]
    fn without_a_trigger_the_first_clause_is_kept() {
        assert_eq!(
            kept("Release notes (short; dated): group them by kind."),
            ["Release notes (short; dated)"]
        );
    }
}
