//! Errors that name the place, the fault and the way out, and the exit codes they end in.

use std::fmt;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// The skill was admitted, or all is well.
    Fine = 0,
    /// The skill was rejected, or a check failed.
    Failed = 1,
    /// The input or the usage was wrong.
    BadInput = 2,
    /// The study is not finished.
    Incomplete = 3,
}

impl Exit {
    pub fn fine_if(all_is_well: bool) -> Self {
        if all_is_well { Self::Fine } else { Self::Failed }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    pub path: Option<PathBuf>,
    pub line: Option<usize>,
    pub help: Option<String>,
    pub exit: Exit,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), path: None, line: None, help: None, exit: Exit::BadInput }
    }

    /// Names the file, unless a caller nearer the fault already has.
    pub fn at(mut self, path: impl AsRef<Path>) -> Self {
        self.path.get_or_insert_with(|| path.as_ref().to_owned());
        self
    }

    /// Names the line, counted from 1.
    pub fn line(mut self, line: impl Into<Option<usize>>) -> Self {
        self.line = self.line.or(line.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn exit(mut self, exit: Exit) -> Self {
        self.exit = exit;
        self
    }
}

/// The values of all the results, or one error that lists every fault. `things` names what they are.
pub fn all_or_every_fault<T>(
    results: impl Iterator<Item = Result<T>>,
    things: &str,
) -> Result<Vec<T>> {
    let (mut values, mut faults) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(fault) => faults.push(fault),
        }
    }
    let line = |fault: &Error| {
        let help = fault.help.as_ref().map(|help| format!("\n    help: {help}"));
        format!("\n  {fault}{}", help.unwrap_or_default())
    };
    match &faults[..] {
        [] => Ok(values),
        [only] => Err(only.clone()),
        [first, ..] => {
            let lines: String = faults.iter().map(line).collect();
            Err(Error::new(format!("{} {things} are refused:{lines}", faults.len()))
                .exit(first.exit))
        }
    }
}

/// `path:line: message`, without the help.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(path) = &self.path {
            write!(f, "{}: ", Location(shown(path).display(), self.line))?;
        }
        f.write_str(&self.message)
    }
}

/// A file and perhaps a line of it, shown as `path:line`.
pub struct Location<P>(pub P, pub Option<usize>);

impl<P: fmt::Display> fmt::Display for Location<P> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)?;
        self.1.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

impl std::error::Error for Error {}

/// A path as the user would type it from the current folder.
pub fn shown(path: &Path) -> &Path {
    match std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok()) {
        Some(relative) if relative.as_os_str().is_empty() => Path::new("."),
        Some(relative) => relative,
        None => path,
    }
}

/// Gives an I/O error the action and the path where it happened.
pub trait IoContext<T> {
    /// `action` completes "cannot ...", as in `cannot("read", path)`.
    fn cannot(self, action: &str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> IoContext<T> for std::io::Result<T> {
    fn cannot(self, action: &str, path: impl AsRef<Path>) -> Result<T> {
        use std::io::ErrorKind::*;
        self.map_err(|cause| {
            let error = Error::new(format!("cannot {action}: {cause}")).at(path);
            match cause.kind() {
                NotFound => error.help("check the path's spelling"),
                PermissionDenied | ReadOnlyFilesystem => error.help("check the permissions"),
                StorageFull | QuotaExceeded => error
                    .help("free some disk space, then repeat the command")
                    .exit(Exit::Incomplete),
                _ => error,
            }
        })
    }
}
