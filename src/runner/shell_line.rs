//! Reads a shell line, without running it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// Words after which the next one is run too.
const RUNNERS: &str = ". ! { if then else elif do while until command env exec nice nohup source \
    stdbuf time timeout sh bash dash zsh python pypy node deno bun tsx npx uv poetry run ruby perl \
    php lua java Rscript";

pub struct Invoked {
    /// Where it is written, with its quotes.
    pub span: Range<usize>,
    pub word: String,
}

/// A comment, a redirection, an operator (group 1) or a word (group 2).
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let word = r#"(?:[^\s'"\\;&|()<>`]|\\.|'[^']*'|"(?:[^"\\]|\\(?s:.))*")+"#;
    Regex::new(&format!(r"#.*|\\\n|\d*[<>]+&?\s*{word}|(&&|\|\||[;&|(`\n])|({word})"))
        .expect("a valid pattern")
});

/// The pipelines of a line, each after the operator that leads to it. The first has none.
pub fn pipelines(line: &str) -> Vec<(&str, &str)> {
    let operators = TOKEN.captures_iter(line).filter_map(|token| token.get(1));
    let mut found = Vec::new();
    let mut before = 0..0;
    for operator in operators.filter(|it| matches!(it.as_str(), "&&" | "||" | ";" | "\n")) {
        found.push((&line[before.clone()], &line[before.end..operator.start()]));
        before = operator.range();
    }
    found.push((&line[before.clone()], &line[before.end..]));
    found
}

/// The programs and scripts that a line runs, as opposed to the files that it only names.
pub fn invoked(line: &str) -> Vec<Invoked> {
    let (mut found, mut is_run) = (Vec::new(), true);
    for token in TOKEN.captures_iter(line) {
        is_run |= token.get(1).is_some();
        let Some(written) = token.get(2).filter(|_| is_run) else { continue };
        let word = shlex::split(written.as_str()).and_then(|mut words| words.pop());
        let word = word.unwrap_or_default();
        let is_setting = word.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
        let is_duration = word.trim_end_matches(['s', 'm', 'h']).parse::<f64>().is_ok();
        if !is_setting && !is_duration && !word.starts_with('-') {
            let name = word.rsplit('/').next().unwrap_or_default();
            let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
            is_run = RUNNERS.split(' ').any(|runner| runner == name || runner == unversioned);
            found.push(Invoked { span: written.range(), word });
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn words(line: &str) -> Vec<String> {
        invoked(line).into_iter().map(|invoked| invoked.word).collect()
    }

    #[test]
    fn a_script_is_found_behind_settings_and_interpreters() {
        let line = "A=1 timeout 5m python3.12 -u 'my agent.py' notes.py 2>&1 | ./tidy.sh";
        assert_eq!(words(line), ["timeout", "python3.12", "my agent.py", "./tidy.sh"]);
    }

    #[test]
    fn a_file_that_is_only_read_or_written_is_not_run() {
        assert_eq!(words("cat /c/test.sh > a.py; sh < b.sh # ./c.sh"), ["cat", "sh"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_span_lies_in_the_line(line in "[a-cé '\"\\\\;&|()<>`#=\n$./-]{0,40}") {
            prop_assert!(invoked(&line).into_iter().all(|word| line.get(word.span).is_some()));
        }
    }
}
