//! Reading a patch, which may come from anyone's pull request.

use super::{MODES, binary, name};
use crate::base::files::{self, Mode};
use crate::error::{Error, Result};

pub struct FilePatch<'a> {
    /// Stays inside the tree, and clear of `.git`.
    pub path: String,
    pub created: bool,
    pub deleted: bool,
    /// The file's mode afterwards, where the patch gives it.
    pub mode: Option<Mode>,
    pub body: Body<'a>,
}

pub enum Body<'a> {
    Hunks(Vec<Hunk<'a>>),
    /// The whole new file.
    Literal(Vec<u8>),
}

pub struct Hunk<'a> {
    /// How many lines of the old file come before it.
    pub start: usize,
    /// Each line's ` `, `-` or `+`, and its text with its end.
    pub lines: Vec<(u8, &'a [u8])>,
}

pub fn parse(patch: &[u8]) -> Result<Vec<FilePatch<'_>>> {
    let mut reader = Reader { rest: patch, line: 1 };
    let mut files = Vec::new();
    while !reader.rest.is_empty() {
        files.push(reader.file().map_err(|fault| {
            Error::new(format!("is not a valid patch: {fault}"))
                .line(reader.line)
                .help("restore it with `git restore`")
        })?);
    }
    Ok(files)
}

struct Reader<'a> {
    rest: &'a [u8],
    line: usize,
}

impl<'a> Reader<'a> {
    /// If the next line starts with `prefix`, takes it and returns the rest of it, with its end.
    fn take(&mut self, prefix: &str) -> Option<&'a [u8]> {
        let line = self.rest.split_inclusive(|byte| *byte == b'\n').next()?;
        let tail = line.strip_prefix(prefix.as_bytes())?;
        self.rest = &self.rest[line.len()..];
        self.line += 1;
        Some(tail)
    }

    fn mode(&mut self, prefix: &str) -> Result<Option<Mode>, &'static str> {
        let known = |digits: &[u8]| {
            MODES
                .iter()
                .find(|(_, known)| known.as_bytes() == digits.trim_ascii())
                .map(|(mode, _)| *mode)
        };
        self.take(prefix).map(|digits| known(digits).ok_or("a file's mode is unknown")).transpose()
    }

    fn file(&mut self) -> Result<FilePatch<'a>, &'static str> {
        let pair = self.take("diff --git ").ok_or("a `diff --git` line should stand here")?;
        let path = name::from_pair(without_end(pair))
            .ok_or("a `diff --git` line does not name one file")?;
        if !files::stays_inside(&path) {
            return Err("a path leads out of the workspace or into .git");
        }
        let created = self.mode("new file mode ")?;
        let deleted = self.mode("deleted file mode ")?.is_some();
        self.mode("old mode ")?;
        let changed = self.mode("new mode ")?;
        let is_link = self.take("index ").is_some_and(|ids| ids.ends_with(b" 120000\n"));
        let body = if self.take("GIT binary patch").is_some() {
            Body::Literal(self.literal().ok_or("a binary file's data is damaged")?)
        } else {
            self.take("--- ");
            self.take("+++ ");
            let mut hunks = Vec::new();
            while let Some(header) = self.take("@@ -") {
                hunks.push(self.hunk(header).ok_or("a hunk's lines do not match its `@@` line")?);
            }
            Body::Hunks(hunks)
        };
        let mode = created.or(changed).or(is_link.then_some(Mode::Link));
        Ok(FilePatch { path, created: created.is_some(), deleted, mode, body })
    }

    fn literal(&mut self) -> Option<Vec<u8>> {
        let size: usize = str::from_utf8(self.take("literal ")?).ok()?.trim().parse().ok()?;
        let lines: Vec<&[u8]> =
            std::iter::from_fn(|| self.take("").filter(|line| *line != b"\n")).collect();
        binary::read(&lines).filter(|bytes| bytes.len() == size)
    }

    fn hunk(&mut self, header: &[u8]) -> Option<Hunk<'a>> {
        let header = String::from_utf8_lossy(header);
        let (old, new) = header.split_once(" @@")?.0.split_once(" +")?;
        let ((first, mut old_left), (_, mut new_left)) = (span(old)?, span(new)?);
        let start = first.checked_sub(usize::from(old_left > 0))?;
        let mut lines = Vec::new();
        while old_left > 0 || new_left > 0 {
            let (&sign, mut text) =
                self.take("")?.split_first().filter(|(sign, _)| b" +-".contains(sign))?;
            old_left = old_left.checked_sub(usize::from(sign != b'+'))?;
            new_left = new_left.checked_sub(usize::from(sign != b'-'))?;
            if self.take("\\").is_some() {
                text = without_end(text);
            }
            lines.push((sign, text));
        }
        Some(Hunk { start, lines })
    }
}

fn without_end(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\n").unwrap_or(line)
}

/// `12,3` or `12`: a first line and a count.
fn span(text: &str) -> Option<(usize, usize)> {
    let (first, count) = text.split_once(',').unwrap_or((text, "1"));
    Some((first.parse().ok()?, count.parse().ok()?))
}
