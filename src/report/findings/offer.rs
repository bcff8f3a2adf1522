//! The comments that the gate's summary offers a maintainer, ready to paste.

use super::github::{code, plain};
use crate::base::text::count;
use crate::study::prepare::{DRAFTED_TASKS, FEWEST_OWN_EVALS};
use crate::study::test::{Offer, OfferedTasks};

pub fn lines(offer: &Offer) -> Vec<String> {
    let Some(path) = comment_word(&offer.path) else { return Vec::new() };
    let comment = |command| code(&format!("/sugarpill {command} {} {path}", offer.commit));
    let test = match &offer.tasks {
        Ok(tasks) => vec![
            format!("\nA maintainer can have it tested on {}:\n", plain(&in_words(tasks))),
            comment("test"),
        ],
        Err(why) => vec![format!("\nA comment cannot test it yet: {}.", plain(&why.message))],
    };
    let waive = ["\nTo let it in untested:\n".to_owned(), comment("waive") + " REASON"];
    test.into_iter().chain(waive).collect()
}

fn in_words(tasks: &OfferedTasks) -> String {
    match tasks {
        OfferedTasks::OfLastClaim(suite) => format!("`{suite}`, the tasks of its last study"),
        OfferedTasks::Suite(suite) => format!("the collection's suite `{suite}`"),
        OfferedTasks::OwnEvals(number) if *number < FEWEST_OWN_EVALS => format!(
            "its own {}, and up to {} drafted from its description",
            count(*number, "eval"),
            count(DRAFTED_TASKS - number, "task")
        ),
        OfferedTasks::OwnEvals(number) => format!("its own {}", count(*number, "eval")),
        OfferedTasks::Drafted => {
            format!("up to {DRAFTED_TASKS} tasks drafted from its description")
        }
    }
}

/// A path as one word of a comment. The contributor chose it, so it must not be able to add a flag.
fn comment_word(path: &str) -> Option<String> {
    let can_be_quoted =
        !path.is_empty() && !path.contains(|c: char| c == '"' || c == '`' || c.is_control());
    let has_space = path.contains(char::is_whitespace);
    can_be_quoted.then(|| if has_space { format!("\"{path}\"") } else { path.to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_one_word_or_is_not_offered() {
        assert_eq!(comment_word("skills/it's").unwrap(), "skills/it's");
        assert_eq!(comment_word("a --run env").unwrap(), "\"a --run env\"");
        for path in ["", "a\" --run \"env", "a\nb"] {
            assert_eq!(comment_word(path), None);
        }
    }
}
