//! A task's scripts, made to run however they were saved.

use std::path::{Path, PathBuf};

use crate::base::files::{self, Entry, Mode, Tree};

/// The same files with each script executable, in UTF-8 and with `\n` line ends.
pub fn runnable(files: &Tree) -> Tree {
    let fix = |(path, entry): (&str, &Entry)| {
        let bytes = entry.bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&entry.bytes);
        let is_script =
            path.ends_with(".sh") || path.ends_with(".bash") || bytes.starts_with(b"#!");
        if !is_script || entry.mode == Mode::Link {
            return (path.to_owned(), entry.clone());
        }
        // In a script with Unix line ends, a carriage return was put there on purpose.
        let first_end = bytes.iter().find(|byte| matches!(byte, b'\r' | b'\n' | 0));
        let decoded = files::decode(bytes).ok().filter(|_| first_end != Some(&b'\n'));
        let bytes = decoded.as_ref().map_or(bytes, String::as_bytes).into();
        (path.to_owned(), Entry { bytes, mode: Mode::Executable })
    };
    files.iter().map(fix).collect()
}

/// The program that a script's first line names, and its arguments. Without one, bash or else sh.
pub fn interpreter(script: &[u8], is_in_image: bool) -> (PathBuf, Vec<String>) {
    let first_line = script.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let first_line = String::from_utf8_lossy(first_line);
    let mut words = first_line.strip_prefix("#!").unwrap_or_default().split_whitespace();
    let Some(program) = words.next().map(Path::new) else {
        if is_in_image {
            let either = r#"[ -x /bin/bash ] && exec /bin/bash "$0"; exec /bin/sh "$0""#;
            return ("/bin/sh".into(), vec!["-c".into(), either.into()]);
        }
        let bash = Path::new("/bin/bash");
        return (if bash.exists() { bash } else { Path::new("/bin/sh") }.to_owned(), Vec::new());
    };
    // `#!/bin/bash` and `#!/usr/bin/python3` are elsewhere on some systems.
    let elsewhere = || which::which(program.file_name()?).ok();
    let found = if is_in_image || program.exists() { None } else { elsewhere() };
    (found.unwrap_or_else(|| program.to_owned()), words.map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fixed(path: &str, bytes: &[u8]) -> Entry {
        runnable(&Tree::from_iter([(path, Entry::file(bytes))])).get(path).unwrap().clone()
    }

    #[test]
    fn a_script_saved_on_windows_becomes_a_plain_one() {
        let utf16: Vec<u8> =
            "\u{feff}#!/bin/sh\r\ntrue\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in
            ["\u{feff}#!/bin/sh\r\ntrue\r\n".as_bytes(), b"\xef\xbb\xbf#!/bin/sh\ntrue\n", &utf16]
        {
            let script = fixed("test.sh", saved);
            assert_eq!((script.text(), script.mode), (Some("#!/bin/sh\ntrue\n"), Mode::Executable));
        }
    }

    #[test]
    fn data_and_deliberate_carriage_returns_are_left_alone() {
        assert_eq!(fixed("expected.csv", b"a\r\n"), Entry::file("a\r\n"));
        assert_eq!(
            fixed("test.sh", b"#!/bin/sh\ngrep '\r' a\n").text(),
            Some("#!/bin/sh\ngrep '\r' a\n")
        );
    }
}
