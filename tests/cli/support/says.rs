//! Assertions on what a command printed.

use assert_cmd::assert::Assert;

pub trait Says {
    /// Asserts that the output has these words, however its lines are wrapped.
    fn says(self, words: &str) -> Self;
    fn never_says(self, words: &str) -> Self;
}

fn unwrapped(done: &Assert) -> String {
    let output = done.get_output();
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat())
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

impl Says for Assert {
    #[track_caller]
    fn says(self, words: &str) -> Self {
        assert!(unwrapped(&self).contains(words), "no {words:?} in: {}", unwrapped(&self));
        self
    }

    #[track_caller]
    fn never_says(self, words: &str) -> Self {
        assert!(!unwrapped(&self).contains(words), "{words:?} in: {}", unwrapped(&self));
        self
    }
}
