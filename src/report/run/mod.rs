//! One run in full.

use anstyle::{AnsiColor, Style};

use super::terminal::{STRONG, paint};
use crate::text::visible;

pub fn coloured_diff(diff: &str) -> String {
    let line = |line: &str| {
        let style = match line.as_bytes() {
            [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => STRONG,
            [b'+', ..] => AnsiColor::Green.on_default(),
            [b'-', ..] => AnsiColor::Red.on_default(),
            [b'@', ..] => AnsiColor::Cyan.on_default(),
            _ => Style::new(),
        };
        paint(style, line) + "\n"
    };
    visible(diff).lines().map(line).collect()
}
