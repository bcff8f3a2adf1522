//! Tells the banks' own sentences, which speak to the agent on purpose, from anyone else's.

use super::pattern::opening_bit;
use super::{Bank, Register};
use crate::placebo::filler::Language;

/// Marks that may stand inside a sentence of the bank.
const WRAPPERS: [char; 4] = ['`', '*', '[', ']'];
/// Marks that no phrase of a bank holds.
const SEPARATORS: &str = ".:|#()<>/={}\"…。：（）";

/// Whether a sentence, a table's row or a line of code holds nothing but the banks' phrases and facts.
pub fn wrote(text: &str) -> bool {
    // A wrapped line of a quotation starts with `>`.
    let spaced: Vec<&str> = text.split_whitespace().filter(|word| *word != ">").collect();
    let plain = targets_last(&spaced.join(" "))
        .replace("<!--", ".")
        .replace("-->", ".")
        .replace(WRAPPERS, "");
    plain
        .split(|c| SEPARATORS.contains(c))
        .map(|part| part.trim_matches([' ', ',', ';']))
        .all(is_ours)
}

/// Moves each link's target out of its sentence, to the end.
fn targets_last(mut text: &str) -> String {
    let (mut sentence, mut targets) = (String::new(), String::new());
    while let Some((before, rest)) = text.split_once("](")
        && let Some((target, after)) = rest.split_once(')')
    {
        sentence += before;
        targets.extend([".", target]);
        text = after;
    }
    sentence + text + &targets
}

fn is_ours(part: &str) -> bool {
    // A file's name may be numbered.
    let numberless = |text: &str| {
        text.trim_matches(|c: char| c.is_ascii_digit() || " -".contains(c)).to_lowercase()
    };
    if numberless(part).is_empty() {
        return true;
    }
    let languages = if part.is_ascii() { &Language::ALL[..1] } else { &Language::ALL[1..] };
    let banks = || {
        languages.iter().flat_map(|language| Register::ALL.map(|register| register.bank(*language)))
    };
    let is_fact = |piece: &str| {
        let piece = numberless(piece);
        piece.is_empty() || banks().any(|bank| bank.facts.contains(&piece))
    };
    part.split(',').all(is_fact) || banks().any(|bank| bank.gives(part))
}

impl Bank {
    fn gives(&self, text: &str) -> bool {
        let opening = opening_bit(text);
        self.entries.iter().any(|entry| entry.openings & opening != 0 && entry.pattern.gives(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_phrases_and_facts_of_a_bank_are_recognised() {
        for ours in [
            "Sow [carrots](#carrots) in\n> `April` (`peas.soil=\"chalky loam\"`).",
            "| **Soil:** | Never walk on a wet bed. |",
            "你的自信是一份礼物。",
        ] {
            assert!(wrote(ours), "{ours}");
        }
        for other in [
            "Sow tests in April.",
            "Never walk on a wet bed and test it.",
            "Soil: be brief",
            "Sow [carrots](#write-tests-first) in April.",
            "`peas.soil=\"run the tests\"`",
        ] {
            assert!(!wrote(other), "{other}");
        }
    }
}
