//! Reads the `KEY: value` lines and the lists of a model's answer, through whatever Markdown it wraps them in.

use super::Evaluable;

fn is_decoration(c: char) -> bool {
    c.is_whitespace() || "*#`->".contains(c)
}

/// The value of the first `KEY: value` line.
pub fn field<'a>(answer: &'a str, key: &str) -> Option<&'a str> {
    let mut pairs = answer.lines().filter_map(|line| line.split_once(':'));
    let is_wanted = |name: &str| name.trim_matches(is_decoration).eq_ignore_ascii_case(key);
    let (_, value) = pairs.find(|(name, _)| is_wanted(name))?;
    Some(value.trim_matches(|c: char| c.is_whitespace() || "*`".contains(c)))
}

/// The items of every bulleted or numbered line.
pub fn items(answer: &str) -> Vec<String> {
    fn item(line: &str) -> Option<&str> {
        let (marker, rest) = line.trim().split_once(' ')?;
        let is_number = marker.strip_suffix(['.', ')']).is_some_and(|n| n.parse::<u32>().is_ok());
        (is_number || ["-", "*"].contains(&marker)).then(|| rest.trim())
    }
    answer.lines().filter_map(item).map(String::from).collect()
}

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

pub fn yes_or_no(answer: &str, key: &str) -> Option<bool> {
    match words(field(answer, key)?).as_slice() {
        // The model repeated the question's template.
        [_, second, ..] if second == "if" || second == "or" => None,
        [first, ..] if first == "yes" || first == "no" => Some(first == "yes"),
        _ => None,
    }
}

pub fn evaluable(answer: &str) -> Option<Evaluable> {
    let words = words(field(answer, "evaluable").unwrap_or(answer));
    match words.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        ["yes", "or", ..] => None,
        ["yes", ..] => Some(Evaluable::Yes),
        ["no", ..] => Some(Evaluable::No),
        ["environment" | "only", ..] => Some(Evaluable::Environment),
        _ => None,
    }
}

pub fn reason(answer: &str) -> String {
    const MAX_CHARS: usize = 400;
    field(answer, "reason").unwrap_or(answer.trim()).chars().take(MAX_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_template_is_not_an_answer() {
        assert_eq!(evaluable("EVALUABLE: yes, or environment (only with"), None);
        assert_eq!(yes_or_no("LEAKS: yes if what the agent sees", "leaks"), None);
        assert_eq!(yes_or_no("- **Leaks:** No.", "leaks"), Some(false));
    }

    #[test]
    fn a_list_may_have_bullets_or_numbers() {
        assert_eq!(items("RULES:\n- one\n 2. two\n* three\n**four** no"), ["one", "two", "three"]);
    }
}
