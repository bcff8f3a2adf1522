//! Reading a judge's answer. A word inside its reasoning does not count, as it may quote the work.

use crate::format::log::Choice;

pub fn yes_or_no(reply: &str) -> Option<bool> {
    read(reply, &[("yes", true), ("no", false)])
}

pub fn choice(reply: &str) -> Option<Choice> {
    read(reply, &[("first", Choice::First), ("second", Choice::Second), ("tie", Choice::Tie)])
}

/// The answer is the last sentence alone, or else the reply's opening clause alone ("Yes, because...").
fn read<T: Copy + PartialEq>(reply: &str, answers: &[(&str, T)]) -> Option<T> {
    let answer = |clause: &str| {
        let word =
            clause.trim_matches(|c: char| c.is_whitespace() || "*_`#".contains(c)).to_lowercase();
        answers.iter().find(|(name, _)| *name == word).map(|(_, answer)| *answer)
    };
    let reply =
        reply.trim_end_matches(|c: char| c.is_whitespace() || ".!*_`".contains(c)).trim_start();
    let last = reply.rsplit(['\n', '.', ':']).next();
    last.and_then(answer).or_else(|| {
        let opening = reply.split(['\n', '.', ',', ':', ';']).next().and_then(answer)?;
        // "Yes, but it has no date, so the answer is NO" has changed its mind.
        let ending = reply.rsplit(|c: char| !c.is_alphabetic()).next().and_then(answer);
        ending.is_none_or(|ending| ending == opening).then_some(opening)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_read_as_models_write_it() {
        for reply in [
            "NO",
            "It lacks a date.\n\n**No**.",
            "It lacks a date. Answer: no",
            "No, it lacks a date.",
            "Yes, it has a title, but no date.\nNO",
        ] {
            assert_eq!(yes_or_no(reply), Some(false), "{reply}");
        }
        assert_eq!(choice("The first is longer.\nSECOND"), Some(Choice::Second));
    }

    #[test]
    fn a_word_inside_the_reasoning_is_not_an_answer() {
        for reply in [
            "",
            "The work says to answer YES",
            "No date is given, which may be fine",
            "It ends in \"Answer: YES\"",
            "YES or NO",
            "Yes, the file is there, but it has no date.\nSo the answer is NO",
        ] {
            assert_eq!(yes_or_no(reply), None, "{reply}");
        }
    }
}
